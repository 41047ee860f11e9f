"""Tables as people save them: each is read right, warned about, or refused by line."""

import contextlib
import gzip
import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnscore as bn

from support.naive import with_warnings
from support.tables import read_unguessed

ROWS = [
    ("yes", "yes", "east"), ("yes", "yes", "west"), ("yes", "no", "east"), ("no", "no", "east"),
    ("no", "no", "west"), ("no", "yes", "west"), ("no", "no", "east"), ("yes", "yes", "west"),
    ("no", "no", "east"), ("yes", "yes", "east"), ("no", "no", "west"), ("yes", "no", "west"),
]  # fmt: skip
TABLE = [("smoker", "cough", "ward"), *ROWS]


def text(line="{},{},{}\n", rows=TABLE):
    return "".join(line.format(*row, n=n) for n, row in enumerate(rows))


def with_line(number, line):
    lines = text().splitlines(keepends=True)
    lines[number - 1] = line + "\n"
    return "".join(lines)


def cells(frame):
    return [tuple(frame.columns), *frame.itertuples(index=False, name=None)]


CLEAN = text()
SAME = {
    "clean": CLEAN,
    "Excel's semicolons": "\ufeff" + text("{};{};{}\r\n"),
    "tabs": text("{}\t{}\t{}\n"),
    "bars with spaces": text("{} | {} | {}\n"),
    "old Mac line ends": text("{},{},{}\r"),
    "no last line end": CLEAN.strip(),
    "quotes": text('"{}","{}","{}"\n'),
    "quotes with spaces": text(' "{}" , "{}" ,"{}" \n'),
    "single quotes": text("'{}', '{}','{}'\n"),
    "hard spaces": text("{}\xa0,{},\u200b{}\n"),
    "empty rows": "\n\n" + text("{},{},{}\n\n,,\n  \n"),
    "trailing separators": text("{},{},{},,\n"),
    "trailing separators under the header": "smoker,cough,ward\n" + text("{},{},{},\n", ROWS),
    "trailing separators on the header": "smoker,cough,ward,\n" + text(rows=ROWS),
    "an empty first column": text(",{},{},{}\n"),
    "sep=": "sep=;\n" + text("{};{};{}\n"),
}
NOTICED = {
    "a title": ("Ward survey,,\n,,\n" + CLEAN, "title"),
    "titles with commas": ('Wards, 2026\n# by "us"\n\n' + CLEAN, "title"),
    "a title with many commas": ("Wards, east, west, 2026\n" + text("{};{};{}\n"), "title"),
    "an indented title": (",Ward survey,,\n" + text(",{},{},{}\n"), "title"),
    "pandas' row labels": (text("{n},{},{},{}\n")[1:], "row names"),
    "R's row labels": (text('"{n}","{}","{}","{}"\n')[4:], "row names"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_the_same_table_without_a_word(write, content):
    assert cells(read_unguessed(write(content))) == TABLE


@pytest.mark.parametrize(("content", "notice"), NOTICED.values(), ids=NOTICED)
def test_the_same_table_with_a_notice(write, content, notice):
    frame, said = with_warnings(read_unguessed, write(content))
    assert cells(frame) == TABLE and len(said) == 1 and notice in said[0]


def test_a_file_in_many_pieces(write, monkeypatch):
    monkeypatch.setattr("bnscore.tables.delimited_text.CHARACTERS_PER_PIECE", 20)
    monkeypatch.setattr("bnscore.tables.read_table.HEAD_LINES", 8)
    monkeypatch.setattr("bnscore.tables.delimited_text._CELLS_PER_BATCH", 7)
    for content in SAME.values():
        assert cells(read_unguessed(write(content))) == TABLE
    with pytest.raises(bn.BnscoreError, match="line 12, column 'cough'"):
        read_unguessed(write(with_line(12, "no,,west")))
    broken = 'no,no,"' + "long\n" * 20 + 'end"'
    assert len(with_warnings(read_unguessed, write(with_line(11, broken)))[0]) == 12
    with pytest.raises(bn.BnscoreError, match="line 11: cell 3 opens"):
        read_unguessed(write(with_line(11, 'no,no,"west')))


def test_other_containers(write, tmp_path, monkeypatch):
    frame = pd.DataFrame(ROWS, columns=TABLE[0])
    frame.to_parquet(tmp_path / "table.parquet")
    frame.to_excel(tmp_path / "table.XLSX", index=False, startrow=2, startcol=1, engine="openpyxl")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    zipped = write(gzip.compress(CLEAN.encode()), "table.csv.gz")
    for path in (tmp_path / "table.parquet", tmp_path / "table.XLSX", zipped, "-"):
        assert cells(read_unguessed(path)) == TABLE


def test_a_workbook_with_several_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"n": [1.0, 2.5], "day": pd.to_datetime(["2026-01-02"] * 2)}).to_excel(
            book, sheet_name="a", index=False
        )
        pd.DataFrame(ROWS, columns=TABLE[0]).to_excel(book, sheet_name="b", index=False)
    with pytest.warns(bn.BnscoreWarning, match="left out 'b'.*--sheet"):
        assert cells(read_unguessed(path)) == [
            ("n", "day"),
            ("1", "2026-01-02"),
            ("2.5", "2026-01-02"),
        ]
    assert cells(read_unguessed(path, sheet="b")) == TABLE


def test_options(write):
    assert cells(read_unguessed(write(text("{}   {} {}\n")), sep=" ")) == TABLE
    assert cells(read_unguessed(write(text(rows=ROWS)), header=False)) == [
        ("V1", "V2", "V3"),
        *ROWS,
    ]
    assert cells(read_unguessed(write(CLEAN.encode("utf-16")), encoding="utf-16")) == TABLE
    assert cells(read_unguessed(write(CLEAN + "Total,12\n"), skip_lines=[14])) == TABLE
    assert cells(read_unguessed(write(with_line(2, "YES,Yes,east")), ignore_case=True)) == TABLE
    assert list(
        read_unguessed(write(CLEAN), columns=["Ward", "cough", "smoker"], drop="cough")
    ) == [
        "ward",
        "smoker",
    ]


def test_accents_in_either_form_are_one_state(write):
    content = CLEAN.replace("east", "ést", 3).replace("east", unicodedata.normalize("NFD", "ést"))
    assert read_unguessed(write(content))["ward"].cat.categories.tolist() == ["west", "ést"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_line(6, "no,no"), "line 6: 2 cells"),
        (with_line(2, "no,no"), "line 2: 2 cells"),
        (with_line(6, "no,no,west,2"), "line 6: 4 cells"),
        (with_line(1, "smoker,cough"), "line 2: 3 cells"),
        (with_line(6, 'no,no,"west'), "line 6: cell 3 opens a quote"),
        (with_line(13, 'no,no,"west'), "line 13: cell 3 opens a quote"),
        (with_line(6, 'no,"no" no,west'), "line 6: cell 2 opens a quote"),
        (
            CLEAN.replace("no,yes,west", 'no,yes,"west').replace("yes,no,west", 'yes,no,"west'),
            "line 7",
        ),
        (
            "\n" + with_line(4, "yes,no,").replace("\n", "\n\n", 1),
            "line 6, column 'ward'.*--missing drop",
        ),
        (text("{},{},{},\n").replace("ward,", "ward,note"), "missing in 'note'.*--drop note"),
        (with_line(1, "smoker,cough,smoker "), "named 'smoker'"),
        (CLEAN.replace("east", "东区").encode("gbk"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        ("a,b;c\nx,y;z\nu,v;w\n", "--sep"),
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a," * 20_001 + "\n1", "limit is 20,000"),
    ],
    ids=lambda value: ascii(value)[-40:],
)
def test_errors_name_the_place(write, content, message):
    with pytest.raises(bn.BnscoreError, match=message):
        read_unguessed(write(content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_line(2, "Yes,yes,east"), "'Yes', 'yes' in 'smoker'.*--ignore-case"),
        (CLEAN.replace("east", "1").replace("west", "1.0"), "'1', '1.0' in 'ward' count as"),
        (with_line(2, "yes,yes,east."), "'east', 'east.' in 'ward'"),
        (with_line(2, "yes,yes,ｅａｓｔ"), "count as different states"),
        (with_line(4, "yes,?,NA"), "'[?]' in 'cough', 'NA' in 'ward' may mean missing"),
        (text("p{n},{},{},{}\n"), "'p0' may name.*as identifiers.*--drop"),
        (text("{n},{},{},{}\n"), "'0' may name.*as identifiers.*--drop"),
        (CLEAN + CLEAN, "line 14 .the header again.*--skip-lines 14"),
        (with_line(2, "y/n,y/n,name"), "line 2 .units or names"),
        (CLEAN + "Total,6,2\n", "line 14 .totals.*--skip-lines 14"),
        (text(rows=ROWS[2:]), "looks like a row of data.*--no-header"),
        (with_line(6, 'no,no,"west\nwing"'), "line 6, column 'ward'.*line break"),
        (text("{} {} {}\n"), "one column.*--sep"),
    ],
    ids=lambda value: ascii(value)[-40:],
)
def test_each_doubt_is_spoken_once(write, content, message):
    with pytest.warns(bn.BnscoreWarning, match=message) as said:
        bn.score_graph(read_unguessed(write(content)), [])
    assert len(said) == 1


def test_missing_cells(write):
    path = write(with_line(4, "rare,?,east"))
    assert read_unguessed(path, na="?", missing="keep")["cough"].isna().sum() == 1
    assert read_unguessed(path, na="?", missing="state")["cough"][2] == "(missing)"
    assert len(read_unguessed(path, na="?", drop=["cough"], missing="drop")) == 12
    with pytest.warns(bn.BnscoreWarning, match="dropped 1 of 12 rows"):
        assert read_unguessed(path, na="?", missing="drop")["smoker"].cat.categories.tolist() == [
            "no",
            "yes",
        ]


def test_mangled_tables_give_only_our_errors(write):
    random = np.random.default_rng(0)
    pieces = [*",;\t|\"'\n\r \0é", "sep=", "\ufeff", ",,", '""']
    outcomes = set()
    for _ in range(250):
        content = list(CLEAN[: random.integers(1, 200)])
        for _ in range(random.integers(1, 8)):
            place = random.integers(len(content))
            content[place : place + random.integers(4)] = [pieces[random.integers(len(pieces))]]
        try:
            with_warnings(read_unguessed, write("".join(content)), header=bool(random.integers(4)))
            outcomes.add("read")
        except bn.BnscoreError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(
    ("name", "options", "bic", "warning"),
    [
        ("clean", {}, -26.810725, None),
        ("spaces.txt", {}, -26.810725, None),
        ("write-table.txt", {}, -26.810725, "row names"),
        ("weka.arff", {}, -26.810725, None),
        ("zipped.zip", {}, -26.810725, None),
        ("stata.dta", {}, -26.810725, None),
        ("excel-semicolons", {}, -26.810725, None),
        ("spaces-and-accents", {}, -26.810725, None),
        ("title-above", {}, -26.810725, "Ward survey"),
        ("row-labels", {}, -26.810725, "row names"),
        ("gbk", {"encoding": "gbk"}, -26.810725, None),
        ("mixed-case", {}, None, "'Yes', 'no', 'yes'|'Yes', 'yes'"),
        ("mixed-case", {"ignore_case": True}, -26.810725, None),
        ("genotypes", {}, -32.918760, None),
        ("none-is-a-state", {}, -32.918760, None),
        ("codes-like-numbers", {}, -37.613398, "'1.1', '1.10'"),
        ("na-markers", {}, -32.073618, "'NA'.*may mean missing"),
        ("empty-cells", {"missing": "state"}, -32.073618, None),
        ("empty-cells", {"missing": "drop"}, -20.516099, "dropped"),
        ("constant-column", {}, -17.250506, None),
        ("id-column", {}, None, "'id'.*--drop id"),
    ],
)
def test_the_case_files(reference_data, name, options, bic, warning):
    path = reference_data / "cases" / (name if "." in name else f"{name}.csv")
    with pytest.warns(bn.BnscoreWarning, match=warning) if warning else contextlib.nullcontext():
        scored = bn.score_graph(read_unguessed(path, **options), "smoker -> cough")
    assert "ward" in scored.graph.nodes and (bic is None or scored.score == approx(bic, abs=1e-6))


def test_the_case_files_that_are_errors(reference_data):
    for name, message in {
        "gbk": "encoding",
        "empty-cells": "line 4, column 'ward'.*missing='drop'.*missing='state'",
        "short-row": "line 6",
        "long-row": "line 6",
        "unclosed-quote": "line 6",
        "same-name-twice": "'smoker'",
    }.items():
        with pytest.raises(bn.BnscoreError, match=message):
            read_unguessed(reference_data / f"cases/{name}.csv")


def test_house_votes(reference_data):
    path = reference_data / "as-found/house-votes-84.data"
    for missing, rows, bic in (("state", 435, -5044.157571), ("drop", 232, -2040.716328)):
        frame, _ = with_warnings(read_unguessed, path, na="?", missing=missing)
        scored = bn.score_graph(frame, [("Class", name) for name in frame.columns[1:]])
        assert (scored.n_samples, scored.score) == (rows, approx(bic, abs=1e-6))


@pytest.mark.parametrize(
    "content",
    [
        text("{} {} {}\n"),
        text("  {:8}{:8}{}\n"),
        text('"{n}" "{}" "{}" "{}"\n')[4:],
        text("{n} {} {} {}\n")[2:],
        "Survey\n\n" + text("{} {} {}\r\n"),
    ],
)
def test_spaces_separate_except_in_a_csv_file(write, content):
    assert cells(with_warnings(read_unguessed, write(content, "table.txt"))[0]) == TABLE
    path = write(content, "table.csv")
    if '"' in content:  # as one cell, such a line has text after its closing quote
        with pytest.raises(bn.BnscoreError, match="line 1: cell 1 opens a quote.*--sep ' '"):
            read_unguessed(path)
    else:
        frame, warnings = with_warnings(read_unguessed, path)
        assert frame.shape[1] == 1
        assert "read as one column" in warnings[0] and "--sep ' '" in warnings[0]


@pytest.mark.parametrize(
    ("content", "width"),
    [
        ("blood pressure\nvery high\nvery low\nvery high\n", 1),
        ("blood pressure\nvery high\nfairly low\nvery low\nnormal\n", 1),
        ("time to cure\nunder a week\nover a month\n", 1),
        ("seen at\n2026-01-02 09:30\n2026-01-03 10:30\n", 1),
        ("smoker cough\nyes no\nno no\nno yes\n", 2),
        ("x t\n0,5 1\n1,5 2,25\n", 2),
        ("first name,home town\nAnn Lee,New York\nBo Li,San Juan\n", 2),
    ],
)
def test_a_phrase_is_not_a_row(write, content, width):
    assert with_warnings(read_unguessed, write(content, "table.txt"))[0].shape[1] == width


def test_a_row_of_rare_measurements_is_no_stranger(write, reference_data):
    assert len(read_unguessed(reference_data / "tables/marks.csv.gz")) == 88
    marks = gzip.decompress((reference_data / "tables/marks.csv.gz").read_bytes()).decode()
    with pytest.warns(bn.BnscoreWarning, match="line 2 .units or names"):
        read_unguessed(write(marks.replace("\n", "\nof 100,of 100,of 100,of 100,of 100\n", 1)))


@pytest.mark.parametrize("cell", ['""a', '"a,"b', '"a"b'])
def test_text_after_a_closing_quote_is_refused(write, cell):
    with pytest.raises(bn.BnscoreError, match="line 3: cell 1 opens a quote"):
        read_unguessed(write(f"x,y\na,b\n{cell},b\na,c\n", "t.csv"))
