"""Prior knowledge in each of its spellings, against the edges that it should leave open."""

import itertools

import numpy as np
import pytest

import bnscore as bn
from bnscore.formats.constraint_files import knowledge_of
from bnscore.graph.constraints import Constraints

NAMES = ["Age", "M. Work", "Sex", "gene_1", "gene_2", "y*"]
EVERY = set(itertools.permutations(NAMES, 2))
GENES, GIVEN = {"gene_1", "gene_2"}, {"Age", "Sex"}


def open_edges(max_parents=None, required=(), forbidden=(), tiers=(), allowed=None, file=None):
    knowledge = knowledge_of(max_parents, required, forbidden, tiers, allowed, file)
    limits = Constraints.build(NAMES, knowledge)
    needed = {(NAMES[a], NAMES[b]) for b, own in enumerate(limits.required) for a in own}
    return {(NAMES[a], NAMES[b]) for b, a in np.argwhere(limits.allowed)}, needed


def test_wildcards():
    assert open_edges(forbidden="GENE_* -> gene_*")[0] == EVERY - set(itertools.permutations(GENES))
    assert open_edges(required="Age -> *")[1] == {(a, b) for a, b in EVERY if a == "Age"}
    assert open_edges(allowed="y* -> *e*_*")[0] == {("y*", gene) for gene in GENES}
    level = {"Age": 0, "gene_1": 2, "gene_2": 2}
    assert open_edges(tiers=[["Age"], ["*"], ["gene*"]])[0] == {
        (a, b) for a, b in EVERY if level.get(a, 1) <= level.get(b, 1)
    }


@pytest.mark.parametrize(
    "text",
    [
        "# ours\nclosed tier: Sex, Age\n\ntier: gene_*  # both\nRequired: gene_1 -> M. Work\n"
        'forbidden: "y*" -> Age; y* -> Sex',
        "\ufeffCLOSED_TIER = sex,age,\r\ntier:gene_1 , gene_2\r\nrequired: m.work <- gene_1\r\n"
        "forbidden: y* -> Age\r\nforbidden: y* -> Sex\r\n",
        "/knowledge\naddtemporal\n\n2  gene_*\n1* Sex\tAge\n// note\nforbiddirect\ny* Age\ny* Sex\n"
        'requiredirect\ngene_1 "M. Work"\n',
        "/knowledge comma\naddtemporal\n0* Sex, Age\n1 gene_1, gene_2\nforbiddengroup\ny*\nAge, "
        "Sex\nrequiredgroup\ngene_1\nM. Work\n",
    ],
)
def test_files_of_constraints(text, write):
    shut = {(a, b) for a, b in EVERY if b in GIVEN and a != "M. Work"} | {("M. Work", "gene_1")}
    assert open_edges(file=write(text, "known.txt")) == (EVERY - shut, {("gene_1", "M. Work")})


def banned(names, **arguments):
    limits = Constraints.build(names, knowledge_of(**arguments))
    return {(names[a], names[b]) for b, a in np.argwhere(~limits.allowed) if a != b}


def test_a_name_may_start_with_a_hash(write):
    path = write("#mine\n/knowledge\nforbiddirect\n# a note\n#kids A\nA #kids", "known.txt")
    assert banned(["#kids", "A"], constraints=path) == {("#kids", "A"), ("A", "#kids")}
    path = write('/knowledge comma\nforbiddirect\n"# kids", A\n# kids, B', "known.txt")
    with pytest.warns(bn.BnscoreWarning, match="line 4.*taken for a comment"):
        assert banned(["# kids", "A", "B"], constraints=path) == {("# kids", "A")}
    path = write('tier: "a # b" # first\ntier: a', "known.txt")
    assert banned(["a", "a # b"], constraints=path) == {("a", "a # b")}


@pytest.mark.parametrize("heading", ["tierstructure", "tierstructure twice"])
def test_each_tier_structure_is_an_order_by_itself(write, heading):
    path = write(f"/knowledge\n{heading}\n0 A\n1 B\n{heading}\n0 C\n1 D", "known.txt")
    assert banned(list("ABCD"), constraints=path) == {("B", "A"), ("D", "C")}


def test_a_pattern_is_taken_as_it_is_spelled_if_it_can_be():
    with pytest.warns(bn.BnscoreWarning, match="leaves out 'X2'"):
        assert banned(["X2", "Y", "x1"], forbidden="x* -> Y") == {("x1", "Y")}


@pytest.mark.parametrize("name", ["blood.pressure", "blood.p*"])
def test_tetrad_writes_a_full_stop_for_a_space(write, name):
    path = write(f"/knowledge\nforbiddirect\n{name} A", "known.txt")
    assert banned(["A", "blood pressure"], constraints=path) == {("blood pressure", "A")}


def test_the_least_limit_on_parents_holds(write):
    path = write("max_parents: 1\nmax_parents: 3", "known.txt")
    assert knowledge_of(constraints=path).max_parents == 1


def test_tiers_as_text():
    assert banned(list("ABC"), tiers="A,B; C") == {("C", "A"), ("C", "B")}


def test_a_tier_that_leads_only_to_the_next(write):
    found, _ = open_edges(file=write("addtemporal\n1- Age\n2 Sex\n3 gene_1", "known.txt"))
    assert ("Age", "Sex") in found and ("Sex", "gene_1") in found and ("Age", "gene_1") not in found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Age -> Sex", "line 1: Start each line"),
        ("\nrequired: Age Sex", "line 2: Write edges"),
        ("max_parents: two", "whole number"),
        ("forbidden: rna_* -> Age", "'rna_\\*', which no column fits"),
        ("closed tier: Age, Sex\nrequired: Age -> Sex", "Age -> Sex runs .* required"),
        ("tier: gene_*\ntier: *ene_1", "'gene_1' is in two tiers"),
        ("required: gene* -> gene*", "cycle"),
        ("/knowledge\nforbiddirect\nM. Work Age", "line 3: .*Quote"),
        ("/knowledge\naddtemporal\nAge Sex", "line 3: A tier starts"),
        ("/knowledge\nforbiddengroup\nAge\nrequiredirect", "second line"),
    ],
)
def test_faults_are_named(text, message, write):
    with pytest.raises(bn.BnscoreError, match=message):
        open_edges(file=write(text, "known.txt"))
