"""Every example runs, and says what the page says that it does."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shutil

import pytest

import bnscore as bn

from support.paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def write_study_file(block, folder):
    """A block that opens with `# study.toml` is that file; `# Add to study.toml` extends it."""
    if heading := re.match(r"# (Add to )?(\w+\.toml)\n", block):
        path = folder / heading[2]
        path.write_text((path.read_text("utf-8") if heading[1] else "") + block, "utf-8")


def check_commands(block, run):
    for line, quoted in re.findall(r"^\$ bnscore (.*)\n((?:(?!\$).*\n)*)", block, re.MULTILINE):
        printed = " ".join(run(line).output.split())
        assert all(" ".join(part.split()) in printed for part in quoted.split("...")), printed


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page, run_plain, tmp_path):
    shutil.copytree(ROOT / "datasets", tmp_path / "datasets")
    text = page.read_text("utf-8")
    for language, block in re.findall(r"```(toml|console)\n(.*?)```", text, re.DOTALL):
        if language == "toml":
            write_study_file(block, tmp_path)
        else:
            check_commands(block, run_plain)
    session = doctest.DocTestParser().get_doctest(
        "".join(blocks(page, "pycon")), {}, page.name, None, 0
    )
    assert not doctest.DocTestRunner(optionflags=FLAGS).run(session).failed
    for link, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (link, anchor)


def labels(svg):
    return sorted(re.findall(r">([^<>]+)</text>", svg))


def test_the_readmes_first_command_draws_its_figure(run_plain, tmp_path):
    shutil.copytree(ROOT / "datasets", tmp_path / "datasets")
    line = blocks(PAGES[0], "sh")[0].rpartition("bin/bnscore")[2]
    assert "--" not in line and "Learned 5 edges" in run_plain(line).output
    run_plain(re.search(r"bnscore (learn .* -o titanic.svg)", PAGES[0].read_text("utf-8"))[1])
    shown, drawn = ROOT / "docs/titanic.svg", tmp_path / "titanic.svg"
    assert labels(shown.read_text("utf-8")) == labels(drawn.read_text("utf-8"))


def test_the_manuals_figure_is_current():
    drawn = bn.edge_posterior(bn.load_dataset("coronary")).plot().render("svg").decode()
    assert labels((ROOT / "docs/coronary.svg").read_text("utf-8")) == labels(drawn)


def test_docstrings():
    modules = [
        importlib.import_module(m.name) for m in pkgutil.walk_packages(bn.__path__, "bnscore.")
    ]
    examples = [
        found
        for module in modules
        for found in doctest.DocTestFinder().find(module, extraglobs={"bn": bn})
    ]
    runner = doctest.DocTestRunner(optionflags=FLAGS)
    outcomes = [runner.run(found) for found in examples if found.examples]
    assert sum(outcome.attempted for outcome in outcomes) > 20
    assert not any(outcome.failed for outcome in outcomes)


def test_the_api_page_names_everything_public():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in [*bn.__all__, *bn.interop.__all__] if f"`{name}" not in page] == []


@pytest.mark.parametrize(
    ("script", "says", "figures"),
    [
        ("first_graph", "favours 'learned'", 0),
        ("alarm", "edges from the truth", 5),
        ("evidence_regression", "degree 4, 0.22 ahead of 3", 7),
        ("occam", "Expected log Bayes factors", 2),
    ],
)
def test_examples(script, says, figures, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / f"examples/{script}.py"))
    assert says in capsys.readouterr().out and len(list(tmp_path.glob("figures/*"))) == figures
