"""What a picture of a graph shows: signs, widths, bands, a focus, labels and its legend."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bnscore as bn
from bnscore.plot.edge_labels import place_labels
from bnscore.plot.graph_bands import Bands
from bnscore.plot.graph_layout import lay_out
from bnscore.plot.graph_marks import Pen, Stroke

from support.tables import textbook


@pytest.fixture
def drawing_of(monkeypatch):
    monkeypatch.setattr("bnscore.plot.graph_figures.paint", lambda drawing: drawing)
    return lambda result, **options: result.plot("graph", **options)


@pytest.fixture(scope="module")
def chain():
    a, e, f = np.random.default_rng(0).normal(size=(3, 300))
    frame = pd.DataFrame({"a": a, "b": 2 * a + e, "c": f - (2 * a + e) / 4})
    return textbook(frame, continuous=list("abc"))


def test_every_result_with_data_shows_signs_and_its_tiers(chain, drawing_of):
    tiers = "a; *; c"
    found = bn.learn_graph(chain, tiers=tiers)
    in_tiers = [
        found,
        bn.edge_posterior(chain, tiers=tiers),
        bn.bootstrap_edges(chain, tiers=tiers, resamples=3),
        bn.explain_graph(chain, found, tiers=tiers),
    ]
    others = [bn.fit_network(chain, found), bn.compare_scores(chain, found.graph)]
    for result in in_tiers + others:
        rising, falling = sorted(drawing_of(result).strokes)
        assert (rising.label[0], falling.label[0]) == ("+", "−")
        sizes = [float(stroke.label[1:5]) for stroke in (rising, falling)]
        assert sizes == pytest.approx([2 / 5**0.5, (5 / 21) ** 0.5], abs=0.05)
        assert rising.pen.width > falling.pen.width
    for result in in_tiers:
        assert list(drawing_of(result).bands.members.values()) == [["a"], ["b"], ["c"]]
    assert not any(stroke.label for stroke in drawing_of(found.graph).strokes)


def test_a_surer_edge_is_never_fainter(coronary, drawing_of):
    edges = bn.edge_posterior(coronary)
    adjacency = edges.matrix + edges.matrix.T
    strokes = drawing_of(edges, threshold=0.02).strokes
    sure = [stroke.pen for stroke in strokes if adjacency.loc[stroke.edge] > 0.99]
    rest = [stroke for stroke in strokes if adjacency.loc[stroke.edge] < 0.98]
    widths = [stroke.pen.width for stroke in sorted(rest, key=lambda s: adjacency.loc[s.edge])]
    assert len(widths) > 1 and widths == sorted(widths)
    assert all(pen.width > widths[-1] and pen.dashes == "-" for pen in sure) and sure


def test_a_legend_lists_only_what_is_drawn(chain, drawing_of):
    def legend(result, **options):
        return [key.meaning for key in drawing_of(result, **options).keys]

    graph = bn.DAG("A -> B")
    assert legend(graph) == legend(graph.cpdag()) == ["reversible"]
    assert legend(graph, against=graph) == ["in both"]
    edges = bn.edge_posterior(chain, tiers="a; b; c")
    assert legend(edges, focus="a") == ["rise together", "direction imposed by constraints"]


def test_a_sign_names_the_state_that_it_speaks_of(coronary, drawing_of):
    drawing = drawing_of(bn.score_graph(coronary, "Smoking -> Pressure"))
    above = (coronary["Pressure"] == ">140").groupby(coronary["Smoking"], observed=True).mean()
    assert above["yes"] < above["no"] and drawing.strokes[0].sign == "−"
    assert drawing.states == {"Smoking": "yes", "Pressure": ">140"}


def test_a_focus_is_the_markov_blanket(drawing_of):
    graph = bn.DAG("A -> B -> C -> D -> E; F -> D; G -> F; B -> F")
    drawing = drawing_of(graph, focus="c")
    assert set(drawing.nodes) == {"C", *graph.markov_blanket("C")}
    assert {"".join(stroke.edge) for stroke in drawing.strokes} == {"BC", "CD", "FD", "BF"}
    assert drawing_of(bn.DAG([(0, 1)], range(600)), focus="1").nodes == ["0", "1"]
    with pytest.raises(bn.BnscoreError, match="The focus is 'Z'"):
        graph.plot(focus="Z")


def test_focus_from_the_command_line(run, tmp_path):
    run("convert 'A -> B -> C' g.svg --focus A")
    run("score coronary.csv 'Smoking -> Pressure' -o s.svg --focus Smoking")
    assert ">C<" not in (tmp_path / "g.svg").read_text()
    assert "Family" not in (tmp_path / "s.svg").read_text()
    assert "--focus is for a figure" in run("learn coronary.csv --focus Family", code=2).output
    assert "'Family'?" in run("edges coronary.csv -o e.svg --focus Famly", code=2).output


@pytest.mark.parametrize("direction", ["down", "right"])
def test_bands_hold_their_nodes_in_order_whatever_the_edges(direction):
    many = [f"m{k}" for k in range(20)]
    nodes = ["a", "b", "z", "free", *many]
    edges = [("a", "b"), ("b", "m1"), ("m1", "m2"), ("a", "z"), ("free", "a")]
    bands = Bands.of_tiers([["a", "b"], many, ["z"]], nodes)._replace(direction=direction)
    layout = lay_out(dict.fromkeys(nodes, (40, 20)), edges, [None] * len(edges), bands)
    axis = 1 if direction == "down" else 0
    assert [band.label for band in layout.bands] == ["Tier 1", "Tier 2", "Tier 3", "No tier"]
    for label, low, high in layout.bands:
        inside = {name for name in nodes if low < layout.centres[name][axis] < high}
        assert inside == set(bands.members[label])
    ascending = layout.bands[::-1] if direction == "down" else layout.bands
    assert all(first.high < second.low for first, second in pairwise(ascending))
    for (tail, head), route in zip(edges, layout.routes, strict=True):
        assert np.hypot(*(route.curve[0] - layout.centres[tail])) < 25
        assert np.hypot(*(route.tip - layout.centres[head])) < 25


def test_a_label_lies_on_its_edge_and_on_no_other_or_is_left_out():
    edges = [(a, b) for a in "abcd" for b in "wxyz"]
    boxes = dict.fromkeys("abcdwxyz", (30, 20))
    sizes = [(26, 11)] * len(edges)
    layout = lay_out(boxes, edges, sizes)
    strokes = [Stroke(edge, Pen("", "black"), None, "0.5") for edge in edges]
    places = place_labels(layout, boxes, sizes, strokes)
    assert 0 < sum(place.fits_label for place in places.values()) < len(edges)
    for number, place in places.items():
        touched = [(abs(r.trace() - place.at) < (13, 5.5)).all(axis=1).any() for r in layout.routes]
        assert not place.fits_label or np.flatnonzero(touched).tolist() == [number]


def names_in(axes):
    return {text.get_text(): np.array(text.get_position()) for text in axes.texts}


def test_a_graph_shrinks_to_the_users_axes_under_their_names(chain):
    found = bn.learn_graph(chain)
    figure = Figure((4, 1.5))
    left, right = figure.subplots(1, 2)
    assert found.plot(ax=left, labels={"A": "Age"}, groups={"early": ["a", "b"]}) is figure
    assert bn.score_graph(chain, found).comparison.plot(ax=right) is figure
    figure.draw_without_rendering()
    assert {"Age", "b", "c", "early"} <= names_in(left).keys() and right.get_legend()
    boxes = [text.get_window_extent() for text in left.texts if text.get_text() in "bc"]
    assert not boxes[0].overlaps(boxes[1]) and left.texts[0].get_fontsize() < 6
    with pytest.raises(bn.BnscoreError, match="several panels"):
        bn.check_graph(chain, found).plot(ax=left)
    with pytest.raises(bn.BnscoreError, match="groups names 'x'"):
        found.plot(groups={"late": "x"})


def test_a_graph_takes_the_positions_of_another():
    first, second = bn.DAG("A -> B -> C; A -> D"), bn.DAG("C -> A; D -> B; B -> E")
    there, here = (names_in(f.axes[0]) for f in (first.plot(), second.plot(layout=first)))
    for name in "BCD":
        assert here[name] - here["A"] == pytest.approx(there[name] - there["A"], abs=0.1)
    assert here["E"][1] < min(here[name][1] for name in "ABCD")


def test_a_dense_graph_fits_a_page_and_shows_its_clusters():
    random = np.random.default_rng(0)
    factors = random.normal(size=(500, 3)).repeat(8, axis=1)
    names = [f"{letter}{k}" for letter in "xyz" for k in range(8)]
    data = textbook(
        pd.DataFrame(factors + random.normal(size=(500, 24)), columns=names), continuous=names
    )
    edges = [(a, b) for a, b in combinations(names, 2) if a[0] == b[0] or a[1] == b[1]]
    picture = bn.score_graph(data, edges).plot()
    assert picture.get_figwidth() < 7.5
    lengths = {edge: np.hypot(*np.subtract(*map(picture.centres.get, edge))) for edge in edges}
    within, between = (
        [d for (a, b), d in lengths.items() if (a[0] == b[0]) is same] for same in (True, False)
    )
    assert np.mean(within) < 0.7 * np.mean(between)
    picture.draw_without_rendering()
    boxes = [text.get_window_extent() for text in picture.axes[0].texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes[:-10], 2))
