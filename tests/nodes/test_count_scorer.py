"""The compiled counting against its plain twin."""

import numpy as np
import pandas as pd
import pytest

import bnscore as bn
from bnscore.core.jit import Stopgap
from bnscore.core.running.monitor import Monitor
from bnscore.dataset import as_dataset
from bnscore.formats.constraint_files import knowledge_of
from bnscore.graph.constraints import Constraints
from bnscore.nodes.form import FormScorer, ScoringJob
from bnscore.nodes.table.count_scorer import CountScorer
from bnscore.nodes.table.counting.bit_operations import add_row
from bnscore.nodes.table.counting.buffers import PADDING
from bnscore.nodes.table.counting.counter import Counter
from bnscore.nodes.table.counting.packing import pack
from bnscore.nodes.table.table_form import TABLE
from bnscore.scores.registry import as_score

from support.naive import SCORES, random_constraints, random_frame, with_warnings
from support.tables import textbook


@pytest.fixture(autouse=True)
def no_stopgap(monkeypatch):
    """Test the kernels, whatever the cache holds."""
    monkeypatch.setattr(Stopgap, "takes", lambda *_: False)


def table(kind, random):
    frame = random_frame(random, 7, 400, most_states=5)
    if kind == "weighted":
        return textbook(frame.assign(n=random.integers(1, 10**6, 400)), weights="n")
    if kind == "fractional":
        return textbook(frame.assign(n=random.gamma(1, size=400)), weights="n")
    if kind == "odd":  # a constant, a column that spans words, and one too wide for lanes
        frame = frame.assign(B="x", C=random.integers(0, 70, 400), D=np.arange(400) % 300)
    return with_warnings(textbook, frame)[0]


def twins(data, score, **constraints):
    encoded = as_dataset(data).encoded
    limits = Constraints.build(encoded.names, knowledge_of(**constraints))
    job = ScoringJob(encoded, as_score(score).criterion, limits, Monitor(1), is_small=False)
    return CountScorer(TABLE, job), FormScorer(TABLE, job)


@pytest.mark.parametrize("kind", ["plain", "weighted", "fractional", "odd"])
@pytest.mark.parametrize("score", [*SCORES, bn.Laplace(bn.K2()), bn.BDeu(50)])
def test_neighbours_and_parent_sets(kind, score):
    random = np.random.default_rng(0)
    data = table(kind, random)
    fast, plain = twins(data, score)
    picks = (random.permutation(7).tolist() for _ in range(14))
    families = [(pick[0], tuple(sorted(pick[1 : 1 + k % 7]))) for k, pick in enumerate(picks)]
    np.testing.assert_allclose(fast.neighbours(families), plain.neighbours(families), 1e-11, 1e-9)
    masks = [
        np.array([m for m in range(child, 128, 5) if not m >> child & 1]) for child in range(7)
    ]
    for ours, expected in zip(fast.parent_sets(masks), plain.parent_sets(masks), strict=True):
        np.testing.assert_allclose(ours, expected, 1e-11, 1e-9)


def test_near_families_share_one_row_of_counts():
    data = table("plain", np.random.default_rng(1))
    fast, plain = twins(data, "bdeu", required="B -> A", forbidden="G -> A", max_parents=3)
    near = [(0, (1, 2, added)) for added in (3, 4, 5)]
    assert fast.scores_of(near) == pytest.approx(plain.scores_of(near), abs=1e-9)
    assert fast.work == pytest.approx(fast.neighbours_cost(0, (1, 2)))
    others = [(0, (1,)), (0, (1, 3)), (0, (1, 2, 3, 4)), (0, (1, 2, 3, 5)), (3, ()), (3, (6,))]
    assert fast.scores_of(others) == pytest.approx(plain.scores_of(others), abs=1e-9)


@pytest.mark.parametrize("weights", ["none", "heavy", "fractional"])
def test_counts_do_not_depend_on_the_families_before(weights):
    """A walk that mostly adds one parent, so that the child's last family serves as a margin."""
    random = np.random.default_rng(4)
    sizes = [2, 3, 2, 1, 4, 2, 3, 2, 2, 5, 40]
    frame = pd.DataFrame(random.integers(0, sizes, (8000, 11)), columns=list("ABCDEFGHIJK"))
    frame["B"] = np.minimum(frame["B"], frame["A"] + frame["C"])  # leaves some cells empty
    n = {"none": 1, "heavy": random.integers(1, 400, 8000), "fractional": random.random(8000) + 0.5}
    data = with_warnings(textbook, frame.assign(n=n[weights]), weights="n")[0].encoded
    lanes = [np.ones(data.n_rows)]
    lanes += [data.codes[v] == state for v, size in enumerate(sizes) for state in range(1, size)]
    counter = Counter(data)
    parents = {child: set() for child in range(3)}
    for child in random.integers(0, 3, 90).tolist():
        toggled = set(random.integers(0, 11, random.choice([0, 1, 1, 1, 2])).tolist()) - {child}
        parents[child] = parents[child] ^ toggled if len(parents[child]) < 4 else toggled
        family = [*sorted(parents[child]), child]
        _, counted = counter.count_families(np.array([[PADDING, *family]]))
        cells = np.ravel_multi_index(data.codes[family], np.take(sizes, family))
        listed = counted.cells[: counted.starts[1]]
        assert set(cells) <= set(listed)
        expected = [np.bincount(cells, data.row_weights * lane, listed[-1] + 1) for lane in lanes]
        found = counted.counts[: len(listed), : len(lanes)]
        np.testing.assert_array_equal(found, np.transpose(expected)[listed])


@pytest.mark.parametrize("seed", range(5))
def test_constraints_bar_the_same_neighbours(seed):
    random = np.random.default_rng(seed)
    data = table("plain", random)
    fast, plain = twins(data, "bic", **random_constraints(random, data.variables))
    families = list(enumerate(fast.constraints.required))
    np.testing.assert_allclose(fast.neighbours(families), plain.neighbours(families), 1e-11)


@pytest.mark.parametrize("kind", ["plain", "repeated", "uneven"])
@pytest.mark.parametrize("score", [*SCORES, bn.Laplace(bn.K2())])
def test_numpy_gives_the_bits_and_the_work_of_the_kernels(kind, score, monkeypatch):
    random = np.random.default_rng(2)
    frame = random_frame(random, 7, 200, most_states=4)
    constraints = random_constraints(random, frame.columns) if kind == "plain" else {}
    if kind == "uneven":
        frame = frame.assign(B="x", C=random.integers(0, 40, 200))
    counts = random.integers(0, 5000 if kind == "repeated" else 3, 200)
    data = with_warnings(lambda: textbook(frame.assign(n=counts), weights="n"))[0]
    picks = (random.permutation(7).tolist() for _ in range(7))
    families = [(pick[0], tuple(sorted(pick[1 : 1 + k]))) for k, pick in enumerate(picks)]
    kernels = twins(data, score, **constraints)[0]
    expected = kernels.neighbours(families)

    monkeypatch.setattr(Stopgap, "takes", lambda *_: True)
    monkeypatch.delattr("bnscore.nodes.table.count_scorer.Counter")
    twin = twins(data, score, **constraints)[0]
    np.testing.assert_array_equal(twin.neighbours(families), expected)
    assert twin.work == kernels.work


@pytest.mark.parametrize("n_tasks", [20, 10**9], ids=["in part", "wholly"])
def test_a_search_is_the_same_whenever_the_kernels_take_over(n_tasks, monkeypatch):
    frame = random_frame(np.random.default_rng(3), 10, 200)
    frame["copy"] = frame["A"]  # for ties

    def outcome():
        found = bn.learn_graph(frame, search="order", effort=0.05)
        return found.graph, found.score

    expected = with_warnings(outcome)[0]
    answers = iter(range(n_tasks))
    monkeypatch.setattr(Stopgap, "takes", lambda *_: next(answers, None) is not None)
    assert with_warnings(outcome)[0] == expected


def test_a_table_past_64_bits_falls_back():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (30, 72)))
    fast, plain = twins(frame, "bdeu")
    family = [(71, tuple(range(70)))]
    np.testing.assert_allclose(fast.neighbours(family), plain.neighbours(family), 1e-11)


def test_packed_bits_count_each_pair_of_states():
    data = table("weighted", np.random.default_rng(1)).encoded
    packed = pack(data, data.n_samples)
    lanes = [np.ones(400, int)]
    lanes += [
        codes == state
        for codes, r in zip(data.codes, data.sizes, strict=True)
        for state in range(1, r)
    ]
    expected = np.array(lanes) * data.weights @ np.transpose(lanes)
    shared = np.bitwise_count(packed.lane_masks[:, None] & packed.lane_masks) << packed.mask_shifts
    assert (shared.sum(axis=2) == expected).all()
    rows = np.unpackbits(
        packed.row_bits.view(np.uint8), axis=1, count=len(lanes), bitorder="little"
    )
    assert (rows.T * packed.weights.astype(int) @ rows == expected).all()
    assert len(rows) == len(np.unique(data.codes.T, axis=0))


@pytest.mark.parametrize("seed", range(len(SCORES)))
def test_a_small_job_finds_what_the_kernels_would(seed, monkeypatch):
    random = np.random.default_rng(seed)
    frame = random_frame(random, 6, 300)
    options = {
        "score": SCORES[seed],
        **(random_constraints(random, frame.columns) if seed % 2 else {}),
    }

    def outcomes():
        found = [bn.learn_graph(frame, search=s, **options) for s in ("auto", "hc", "tabu")]
        return [f.graph for f in found], bn.edge_posterior(
            frame, **options | {"score": "bic"}
        ).matrix

    graphs, matrix = outcomes()
    monkeypatch.setattr("bnscore.structure.problem.SMALL_JOB", 0)
    compiled_graphs, compiled_matrix = outcomes()
    assert graphs == compiled_graphs
    np.testing.assert_allclose(matrix, compiled_matrix, atol=1e-9)


def test_the_plain_way_to_add_a_row_takes_a_table_of_counters():
    counters = np.zeros((2, 32))
    add_row(counters, 32, np.array([[0b101]], np.uint32), 0, 0.5)
    assert np.argwhere(counters).tolist() == [[1, 0], [1, 2]] and counters.sum() == 1
