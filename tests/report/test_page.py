"""The HTML report: what it holds, and how it looks in a browser."""

import html
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest

import bnscore as bn

from support.naive import AWKWARD_NAMES, with_warnings
from support.tables import awkward_frame, read_unguessed, textbook


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )


@pytest.mark.parametrize(
    "line",
    [
        "learn awkward.csv",
        "score awkward.csv '\"<b>y</b>\" -> node'",
        "compare awkward.csv '\"<b>y</b>\" -> node'",
        "compare awkward.csv '\"<b>y</b>\" -> node' '[node]'",
        "edges awkward.csv",
        "regress numbers.csv --target '<b>y</b>'",
        "regress numbers.csv --target '<b>y</b>' --columns '$a_1$' --degree 0-3",
    ],
)
def test_reports_in_a_browser(browser, run, tmp_path, line):
    awkward_frame().replace("<=5", "NA").to_csv("awkward.csv", index=False)
    numbers = np.random.default_rng(0).normal(size=(30, len(AWKWARD_NAMES)))
    pd.DataFrame(numbers, columns=AWKWARD_NAMES).to_csv("numbers.csv", index=False)
    run(f"{line} --report report.html")

    page, problems, address = (
        browser.new_page(viewport={"width": 360, "height": 740}),
        [],
        (tmp_path / "report.html").as_uri(),
    )
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url != address and problems.append(request.url))
    page.goto(address)
    shown = page.text_content("body")
    assert not problems and page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("figure svg").count() and not page.locator("b, script").count()
    assert all(
        name in shown for name in (["<b>y</b>", "$a_1$"] if "degree" in line else AWKWARD_NAMES)
    )
    assert bn.__version__ in shown and ("may mean missing" in shown) == ("awkward" in line)
    page.close()


def test_a_report_from_python_holds_what_repeats_it(write, tmp_path):
    path = write("Title\nx;y;n\n" + "0,5;a;2\n1,5;b;3\n2,5;?;1\n" * 4)
    frame, said = with_warnings(read_unguessed, path, na="?", missing="drop")
    data = textbook(bn.discretize(frame, {"x": [1.25]}), weights="n")
    found = bn.learn_graph(data, score=bn.BDeu(3), forbidden="x -> y", start="y -> x", seed=7)
    for result in (
        found,
        bn.compare_models({"m": found}),
        bn.fit_network(data, found, prior=bn.BDeu(3)),
    ):
        bn.write_report(pickle.loads(pickle.dumps(result)), tmp_path / "report.html")
        page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
        needed = [*said, bn.__version__, "<dt>na</dt><dd>?", "drop", "1.25", "<dt>weights", "ess=3"]
        needed += ["x -> y", "DAG('y -> x')", "seed"] * (not isinstance(result, bn.Network))
        assert len(said) == 2 and [part for part in needed if part not in page] == []


def test_a_report_on_measurements_alone_says_nothing_of_bdeu(tmp_path):
    data = textbook(bn.load_dataset("longley")[["GNP", "UNEMP"]], continuous=["GNP", "UNEMP"])
    assert bn.learn_graph(data).summary().settings["prior"] == "bge"
    bn.write_report(bn.compare_scores(data, {"a": [], "b": "GNP -> UNEMP"}), tmp_path / "r.html")
    assert "equivalent sample size" not in (tmp_path / "r.html").read_text()


def test_a_report_holds_the_answer_that_was_asked_for(run, tmp_path):
    run("edges coronary.csv --query Pressure --do Smoking=yes --report e.html")
    assert "P(Pressure | do(Smoking = yes)), averaged" in (tmp_path / "e.html").read_text()
    run("regress curve.csv --target t --predict curve.csv --report r.html --json")
    assert "Predictions of t, with 95% intervals" in (tmp_path / "r.html").read_text()


def test_a_report_leads_with_the_graph_lists_each_edge_once_and_ends_with_the_search(tmp_path):
    rows = bn.load_dataset("penguins")[["species", "sex", "body_mass_g"]].dropna()
    bn.write_report(bn.learn_graph(rows), tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    parts = ["<svg", "P(edge)", "The fit", "The sample", "Assumptions", "How it was found"]
    assert sorted(parts, key=page.index) == parts
    assert page.count(">from</th>") == 1 and ">strength</th>" in page
