"""No change moves a seeded result unawares, or takes away what a release offered."""

import pytest
from pytest import approx

import bnscore as bn

from support import pinned

RELEASES = {commit: pinned.stored(f"interface-{commit}") for commit in ("42b5d55", "ea90301")}
RESULTS = pinned.stored("results")
SAVED_NETWORKS = sorted((pinned.SAMPLES / "saved-ea90301").glob("network*"))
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
        assert set(flags) <= set(offered[command])


@pytest.mark.parametrize("commit", RELEASES)
def test_released_names_and_signatures(commit):
    for name, released in RELEASES[commit]["names"].items():
        offered = pinned.signature_of(name)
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
