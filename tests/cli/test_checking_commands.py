"""The commands that judge given graphs: `compare`, `explain` and `validate`."""

import json

from pytest import approx

import bnscore as bn

from support.output import parsed


def test_compare(run, coronary):
    one = parsed(run("compare coronary.csv 'Smoking -> Pressure' --ess 10 --json"))
    assert one["exact"] == approx(
        bn.score_graph(coronary, "Smoking -> Pressure", score=bn.BDeu(10)).score
    )
    several = parsed(run("compare coronary.csv '[Family]' 'Smoking -> M. Work' --json"))
    assert several["agree"] and several["table"][0]["graph"] == "Smoking -> M. Work"


def test_explain(run, tmp_path):
    line = "explain coronary.csv 'Smoking -> Pressure' --against 'Family -> Smoking'"
    said = json.loads(run(f"{line} --json -o why.svg --report why.html").stdout)
    assert said["moves"][0]["to"] == "P. Work" and len(said["against"]) == 2
    assert f">Δ {said['strengths'][0]['loss']:.1f}<" in (tmp_path / "why.svg").read_text()


def test_validate(run):
    line = "validate titanic.csv 'Sex -> Survived' --score bic --weights Freq --target survived"
    said = json.loads(run(f"{line} --folds 3 --json -o held.svg --report held.html").stdout)
    assert said["best"] == "learned by bic"
    assert said["table"][1]["accuracy"] == approx((344 + 1364) / 2201)
