"""Rows in partitions, here or on a cluster's workers, give what one table in one process gives."""

import json
import os
import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn
from bnscore.data.cluster import cluster_moments
from bnscore.data.cluster.distributed_table import DistributedTable
from bnscore.nodes.table import cluster_scorer

from support.naive import random_frame, with_warnings
from support.tables import take_samples_of, textbook, weak_and_strong

distributed = pytest.importorskip("distributed")
dask_frames = pytest.importorskip("dask.dataframe")

# Sorted, so that each partition lacks some states.
FRAME = (
    random_frame(np.random.default_rng(1), 28, 3000, density=0.12).astype(str).sort_values("V003")
)


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "parts").mkdir()
    FRAME[:1000].to_csv(folder / "a.csv", index=False)
    FRAME[1000:1200].iloc[:, ::-1].to_csv(folder / "b.csv.gz", index=False, sep=";")
    FRAME[1200:].to_parquet(folder / "c.parquet")
    FRAME[:0].to_csv(folder / "empty.csv", index=False)
    (folder / "_SUCCESS").touch()
    return folder


def spread(frame, client, **options):
    return textbook(dask_frames.from_pandas(frame, 5, sort=False), scheduler=client, **options)


def test_partitions_without_a_cluster(folder):
    expected = bn.learn_graph(FRAME, search="hc")
    for parts in (folder, dask_frames.from_pandas(FRAME, 3)):
        found = bn.learn_graph(parts, search="hc", score="bic")
        assert (found.graph, found.score) == (expected.graph, expected.score)


def test_on_a_cluster(client, folder, run):
    data = textbook(folder, scheduler=client)
    assert (data.states, data.n_samples) == (textbook(FRAME).states, 3000)
    found, expected = (bn.learn_graph(d, effort=0.3) for d in (data, FRAME))
    assert (found.graph, found.trace, found.search) == (expected.graph, expected.trace, "order")
    assert str(pickle.loads(pickle.dumps(found))) == str(expected)
    assert bn.compare_models({1: found, 2: bn.score_graph(FRAME, [])}).best == 1
    assert str(bn.compare_scores(data, found.graph)) == str(bn.compare_scores(FRAME, found.graph))
    there, here = (bn.fit_network(d, found.graph).tables for d in (data, FRAME))
    assert all(table.equals(here[name]) for name, table in there.items())
    printed = run("score parts V001->V002 --json --scheduler", client.scheduler.address).stdout
    assert json.loads(printed)["log_evidence"] == approx(bn.score_graph(FRAME, "V001->V002").score)

    narrow = FRAME.iloc[:, :11].assign(n=np.arange(3000) * 10**4)
    for frame in (narrow, narrow.iloc[:, 7:]):
        both = spread(frame, client, weights="n"), textbook(frame, weights="n")
        found, expected = (bn.learn_graph(d, score="bdeu") for d in both)
        assert (found.graph, found.score, found.optimal) == (expected.graph, expected.score, True)


def mixed_frame(n=600):
    """Sorted, so that the first partitions show one `group`, and a `dose` that never varies."""
    random = np.random.default_rng(2)
    group = np.sort(random.integers(3, size=n))
    dose = np.where(group == 0, 0, random.integers(40, size=n)).astype(float)
    x = random.normal(size=n)
    return pd.DataFrame(
        {
            "group": np.array([*"abc"])[group],
            "site": (group + (random.random(n) < 0.3)) % 3,
            "dose": dose,
            "x": x,
            "far": 1e9 + group * x + random.normal(size=n),
            "cost": np.exp(x + 0.05 * dose + random.normal(size=n)),
        }
    )


MIXED = mixed_frame()
MEASURED = ["cost", "dose", "far", "x"]


def test_measurements_in_partitions_without_a_cluster(tmp_path, run):
    (folder := tmp_path / "parts").mkdir()
    for number, rows in enumerate([MIXED[:1], MIXED[1:150], MIXED[150:]]):
        rows.to_csv(folder / f"{number}.csv", index=False)
    MIXED.to_csv(tmp_path / "whole.csv", index=False)
    found, expected = (
        json.loads(run(f"learn {path} --continuous auto --log auto --json").stdout)
        for path in ("parts", "whole.csv")
    )
    assert (found["edges"], found["log_evidence"]) == (expected["edges"], expected["log_evidence"])


def test_auto_judges_a_column_by_all_its_partitions():
    frame = pd.DataFrame({"steps": np.arange(60) // 3, "code": [*map(str, range(59)), "none"]})
    frame.loc[40:58, "code"] = "other"
    data, said = with_warnings(
        lambda: textbook(dask_frames.from_pandas(frame, 3), continuous="auto")
    )
    assert data.continuous == ("steps",) and len(data.states["code"]) == 42
    assert sum("as continuous" in message for message in said) == 1
    with pytest.raises(bn.BnscoreError, match="'steps' never varies"):
        textbook(dask_frames.from_pandas(frame.assign(steps=1), 3), continuous="steps")


@pytest.mark.filterwarnings("ignore::bnscore.BnscoreWarning")
@pytest.mark.parametrize(("columns", "score"), [(MEASURED, "bge"), (list(MIXED), "bic")])
def test_measurements_on_a_cluster(client, columns, score, monkeypatch):
    gather = DistributedTable.gathered

    def gather_only_labels(table):
        assert not table.values
        return gather(table)

    monkeypatch.setattr(DistributedTable, "gathered", gather_only_labels)
    take_samples_of(monkeypatch, 100)
    options = {"continuous": "auto", "log": ["cost", "dose"]}
    both = spread(MIXED[columns], client, **options), textbook(MIXED[columns], **options)
    found, expected = (bn.learn_graph(data, score=score) for data in both)
    assert found.graph == expected.graph and found.score == approx(expected.score, abs=1e-7)
    assert bn.compare_models({1: found, 2: bn.score_graph(both[1], [], score=score)}).best == 1
    assert str(bn.compare_scores(both[0], found.graph)) == str(
        bn.compare_scores(both[1], found.graph)
    )
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
    there, here = (bn.fit_network(data, found.graph) for data in both)
    assert there.ranges == here.ranges
    assert there.sample(5, seed=0)[MEASURED].to_numpy() == approx(
        here.sample(5, seed=0)[MEASURED].to_numpy(), rel=1e-6
    )
    there, here = (bn.edge_posterior(data).matrix.to_numpy() for data in both)
    assert there == approx(here, abs=1e-8)


@pytest.mark.filterwarnings("ignore::bnscore.BnscoreWarning")
def test_pooled_moments_keep_their_digits(client, monkeypatch):
    monkeypatch.setattr(cluster_moments, "FEW_NUMBERS", 0)  # as for a grouping too large to cache
    frame = MIXED.assign(n=1 + np.arange(len(MIXED)) % 3)
    data = spread(frame, client, continuous=MEASURED, weights="n")
    expected = 0.0
    for _, rows in frame.loc[frame.index.repeat(frame.n)].groupby("site"):
        _, (squares,), *_ = np.polyfit(rows.x, rows.far - 1e9, 1, full=True)
        expected -= len(rows) / 2 * (np.log(2 * np.pi * squares / len(rows)) + 1)
    assert data.family("far", ["x", "site"]).log_likelihood == approx(expected, abs=1e-8)
    assert "no variation in 'dose'" in data.family("dose", ["group"]).fault


@pytest.mark.filterwarnings("ignore::bnscore.BnscoreWarning")
def test_what_needs_the_measured_rows_fetches_them_or_says_why_not(client, run, tmp_path):
    options = {"continuous": MEASURED, "log": "cost"}
    data, whole = spread(MIXED, client, **options), textbook(MIXED, **options)
    assert data.encoded.gathered().fingerprint == whole.encoded.fingerprint
    checked = bn.check_graph(data, "x -> cost")
    assert not checked.passed and "serial correlation is not" in " ".join(str(checked).split())
    with pytest.raises(bn.BnscoreError, match="needs the rows in one process"):
        data.encoded.column("x")
    with pytest.warns(bn.BnscoreWarning, match="collinear"):
        spread(MIXED.assign(y=2 * MIXED.x), client, continuous=[*MEASURED, "y"])
    with pytest.raises(bn.BnscoreError, match="takes no Dataset.log='auto'"):
        spread(MIXED[-20:], client, continuous=MEASURED, log="auto")
    MIXED.assign(x=[-999, *MIXED.x[1:]])[["x", "far"]].to_csv(tmp_path / "rows.csv", index=False)
    said = run("learn rows.csv --continuous x,far --scheduler", client.scheduler.address).stderr
    assert "'-999.0' in 'x'" in said and "The model does not fit" in said


@pytest.mark.skipif(os.name != "posix", reason="kills a process")
def test_a_worker_may_die_on_the_way(client, monkeypatch):
    data, trips, add_up = spread(FRAME, client), [], cluster_scorer._added_up

    def add_up_and_kill(*arguments):
        trips.append(None)
        if len(trips) == 5:
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
        return add_up(*arguments)

    monkeypatch.setattr(cluster_scorer, "_added_up", add_up_and_kill)
    found, expected = (bn.learn_graph(d, search="hc") for d in (data, FRAME))
    assert len(trips) > 5 and (found.graph, found.score) == (expected.graph, expected.score)


def test_what_partitions_cannot_do_is_refused_by_name(client, folder, run):
    learn = f"learn parts --scheduler {client.scheduler.address}"
    assert "--ordered" in run(f"{learn} --ordered V001", code=2).stderr
    assert "--missing drop" in run(f"{learn} --missing drop", code=2).stderr
    for where in ({}, {"scheduler": client}):
        for content, message in {
            FRAME[:9].drop(columns="V007").to_csv(index=False): "differ in the columns 'V007'",
            FRAME[:9]
            .assign(V007=[*"aaaa", "", *"aaaa"])
            .to_csv(index=False): "d.csv, line 6, column 'V007'",
        }.items():
            (folder / "d.csv").write_text(content)
            with pytest.raises(bn.BnscoreError, match=message):
                textbook(folder, **where)
        (folder / "d.csv").write_text("Title\n" + FRAME[:99].assign(V007="S0").to_csv(index=False))
        said = " ".join(with_warnings(textbook, folder, **where)[1])
        assert "left out the title" in said and "letter case" in said


@pytest.mark.parametrize("n_sampled", [1000, 5000], ids=["long", "short"])
def test_a_plain_run_on_a_cluster_is_that_of_one_process(client, n_sampled, monkeypatch):
    frame = weak_and_strong(6000).drop(columns="count").assign(id=range(6000))
    take_samples_of(monkeypatch, n_sampled)
    if n_sampled < 3000:
        monkeypatch.setattr(DistributedTable, "gathered", None)
    parts = dask_frames.from_pandas(frame, 5, sort=False)
    found, said = with_warnings(lambda: bn.learn_graph(bn.Dataset(parts, scheduler=client)))
    expected, _ = with_warnings(bn.learn_graph, frame)
    assert (found.graph, found.score) == (expected.graph, approx(expected.score, abs=1e-6))
    assert "left out 'id'" in said[0] and "faint" in found.graph.parents("y")
    saved = pickle.loads(pickle.dumps(found))
    assert str(saved) == str(expected) and saved.log_likelihood == approx(expected.log_likelihood)
    there, here = (r.fit.network(r.traits.prior).predict(frame[:3], "y") for r in (saved, expected))
    assert there.mean == approx(here.mean)


LOCAL = {
    "threads_per_worker": 1,
    "host": "127.0.0.1",
    "dashboard_address": None,
    "processes": False,
    "protocol": "tcp",
}


def test_a_cluster_may_start_empty_and_may_not_be_closed(coronary, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("bnscore.core.running.cluster.PATIENCE", 0.2)
    expected = bn.bootstrap_edges(coronary, resamples=6).matrix
    with distributed.LocalCluster(n_workers=0, **LOCAL) as cluster, cluster.get_client() as client:
        threading.Timer(1.5, cluster.adapt, kwargs={"maximum": 1, "interval": "100ms"}).start()
        with pytest.warns(bn.BnscoreWarning, match="no workers"):
            assert bn.bootstrap_edges(coronary, resamples=6, scheduler=client).matrix.equals(
                expected
            )
        threading.Timer(1, client.close).start()
        for _ in ("during the run", "before it"):
            with pytest.raises(bn.BnscoreError, match="client is closed"):
                bn.bootstrap_edges(coronary, resamples=3000, scheduler=client)


def test_a_named_index_is_a_column_on_a_cluster(client):
    import dask.dataframe

    frame = pd.DataFrame({"ward": list("aabbcc") * 5, "ill": list("xy") * 15}).set_index("ward")
    parts = dask.dataframe.from_pandas(frame, npartitions=2)
    assert bn.Dataset(parts, scheduler=client).variables == ("ill", "ward")
