"""No change moves a seeded result unawares, or takes away what a release offered."""

import re

import pytest
from pytest import approx

import bnscore as bn

from support import pinned
from support.output import parsed

RELEASES = {
    commit: pinned.stored(f"interface-{commit}") for commit in ("42b5d55", "ea90301", "dff11dc")
}
UNDOCUMENTED_FLAGS = {"--degrees"}
RESULTS = pinned.stored("results")
SAVED_NETWORKS = sorted((pinned.SAMPLES / "saved-ea90301").glob("network*"))
PENGUINS = (
    "penguins.csv --na NA --missing drop --continuous auto "
    "--columns species,sex,body_mass_g,bill_depth_mm"
)
VERSION_3 = pinned.SAMPLES / "saved-dff11dc"
SAVED_GRAPHS = sorted((pinned.SAMPLES / "saved-ea90301").glob("graph*"))


@pytest.mark.parametrize("case", pinned.SEARCHES)
def test_seeded_searches(case):
    expected = pinned.stored("searches")[case]
    assert pinned.search_outcome(case) == expected | {"score": approx(expected["score"], abs=1e-7)}


@pytest.mark.parametrize(
    ("kind", "job"),
    [(kind, job) for kind in RESULTS for job in RESULTS[kind] if RESULTS[kind][job]],
)
def test_seeded_results(kind, job):
    expected, found = RESULTS[kind][job], pinned.seeded_result(kind, job)
    # EM stops near its peak, so what rests on it has fewer digits.
    precision = 1e-4 if "gaps" in kind or kind == "hidden" else 1e-8
    for path, value in expected.items():
        wanted = approx(value, precision, precision) if isinstance(value, float) else value
        assert found[path] == wanted, path


@pytest.mark.parametrize("command", pinned.COMMANDS)
def test_released_json_keys(command):
    offered = set(pinned.json_keys(command))
    for release in RELEASES.values():
        assert set(release["json"].get(command, ())) <= offered


@pytest.mark.parametrize("commit", RELEASES)
def test_released_flags(commit):
    offered = pinned.flags()
    for command, flags in RELEASES[commit]["flags"].items():
        assert set(flags) - UNDOCUMENTED_FLAGS <= set(offered[command])


def _without_moved_defaults(parameters):
    """These now depend on `auto`. The seeded results show that they are as released without it."""
    return [
        re.sub(r"^(\*(score|model|missing|lags)=).*", r"\1", parameter) for parameter in parameters
    ]


@pytest.mark.parametrize("commit", RELEASES)
def test_released_names_and_signatures(commit):
    for name, released in RELEASES[commit]["names"].items():
        offered, released = map(_without_moved_defaults, (pinned.signature_of(name), released))
        positional = [parameter for parameter in released if not parameter.startswith("*")]
        assert offered[: len(positional)] == positional, name
        assert set(released) <= set(offered), name
        assert all("=" in new for new in set(offered) - set(released)), name


@pytest.mark.parametrize("path", SAVED_GRAPHS, ids=lambda path: path.name)
def test_a_saved_graph_opens(path):
    alone = [] if path.suffix == ".csv" else ["moon"]  # a list of edges has no place for it
    assert bn.read_graph(path) == bn.DAG("rain -> wet; hose -> wet; wet -> slip", alone)


@pytest.mark.parametrize("path", SAVED_NETWORKS, ids=lambda path: path.name)
def test_a_saved_network_opens(path):
    """It was fitted to the titanic, where 45 of 109 children were girls and 28 of those lived."""
    network = bn.read_network(path)
    answer = network.query("Survived", given={"Sex": "Female", "Age": "Child"})
    assert answer["Yes"] == approx((28 + 1 / 8) / (45 + 1 / 4))
    assert network.query("Age")["Child"] == approx((109 + 1 / 2) / (2201 + 1))


def test_a_file_of_each_format_is_kept():
    assert (len(SAVED_GRAPHS), len(SAVED_NETWORKS)) == (9, 6)


def test_saved_regressions_open():
    network = bn.read_network(VERSION_3 / "regressions-network.json")
    bird = {"species": "Adelie", "year": 2007, "bill_depth_mm": 18.7, "body_mass_g": 3750}
    assert network.predict_proba(bird, "sex")["male"][0] == approx(0.689289549640154)


def test_a_saved_series_opens():
    network = bn.read_network(VERSION_3 / "series-network.json")
    ahead = network.forecast(bn.load_dataset("macrodata"), 1)
    assert ahead["mean"].tolist() == approx([13087.297243152416, 9.629603033137458])


@pytest.mark.parametrize(
    ("table", "graph", "score"),
    [
        ("coronary.csv --score bic", "tables", -6717.265),
        ("coronary.csv --score bic", "scored", -7066.269),
        (f"{PENGUINS} --score bic", "lines", -3429.068),
        (f"{PENGUINS},year --score evidence", "regressions", -3782.903),
    ],
)
def test_a_saved_graph_is_fitted_as_it_was_scored(table, graph, score, run_plain):
    found = parsed(run_plain(f"score {table} --json", VERSION_3 / f"{graph}-graph.json"))
    assert found["log_evidence"] == approx(score, abs=1e-3)


def test_a_saved_study_opens(run_plain):
    found = parsed(run_plain("score --json", VERSION_3 / "study.toml", "species -> body_mass_g"))
    assert found["log_evidence"] == approx(-7103.176, abs=1e-3)  # the model "auto" has gained forms
