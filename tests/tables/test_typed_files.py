"""Files whose cells have types: one frame, saved every way, gives one result."""

import csv
import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import bnscore as bn
from bnscore.tables.read_table import ReadOptions, as_sourced

from support.naive import with_warnings
from support.tables import read_unguessed, textbook

FRAME = pd.DataFrame(
    {
        "word": ["très bon", "a, b", "très bon", "it's"] * 3,
        "whole": [1, 2, 10] * 4,
        "single": np.float32([0.1, 0.7] * 6),
        "precise": [1.125, -2.5, 1.125] * 4,
        "day": pd.to_datetime(["2026-01-02", "2026-03-04"] * 6),
        "moment": pd.to_datetime(["2026-01-02 00:00", "2026-01-02 09:30"] * 6),
    }
)


def to_arff(frame, path):
    kinds = ["{'très bon', 'a, b', \"it's\"}", "integer", "real", "numeric", "date", "date 'y'"]
    lines = [
        "% note",
        "@relation r",
        *(f"@attribute\t'{n}' {k}" for n, k in zip(frame, kinds, strict=True)),
    ]
    rows = csv.reader(frame.to_csv(index=False, header=False).splitlines())
    lines += ["@DATA", *(",".join(f'"{cell}"' for cell in row) for row in rows)]
    path.write_text("\n".join(lines), "utf-8")


def to_zip(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data/table.csv", frame.to_csv(index=False))
        archive.writestr("__MACOSX/._table.csv", "")
        archive.writestr("README.txt", "")


def widened(frame):
    return frame.assign(single=frame["single"].astype(str).astype(float))


SAVERS = {
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "indexed.parquet": lambda frame, path: frame.set_index(["word", "whole"]).to_parquet(path),
    "binary.parquet": lambda frame, path: frame.assign(
        word=frame["word"].str.encode("utf-8"), day=frame["day"].dt.date
    ).to_parquet(path),
    "t.xlsx": lambda frame, path: widened(frame).to_excel(path, index=False),
    "t.dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "t.sav": lambda frame, path: pytest.importorskip("pyreadstat").write_sav(
        widened(frame), str(path)
    ),
    "t.arff": to_arff,
    "t.zip": to_zip,
    "t.txt": lambda frame, path: frame.to_csv(path, sep=" ", index=False),
}


def labels(data):
    return {name: list(map(str, column)) for name, column in data.items()}


@pytest.mark.parametrize("name", SAVERS)
def test_every_way_reads_as_csv_does(tmp_path, name):
    FRAME.to_csv(plain := tmp_path / "t.csv", index=False)
    SAVERS[name](FRAME, path := tmp_path / name)
    assert labels(read_unguessed(path)) == labels(read_unguessed(plain))
    assert textbook(path).states == textbook(FRAME).states
    if name != "t.arff":
        assert labels(read_unguessed(path, skip_lines=[2, 5])) == labels(
            read_unguessed(plain, skip_lines=[2, 5])
        )
    if name not in ("t.zip", "t.txt"):
        numbers = read_unguessed(path, decimal=",")
        assert bn.find_cuts(numbers, ["precise"], bins=2, method="width") == {"precise": [-0.6875]}


@pytest.mark.parametrize("backend", ["pyarrow", "numpy_nullable"])
def test_every_kind_of_frame_too(backend):
    frame = FRAME.assign(
        flag=[True, None, False] * 4, gap=[1, None] * 6, kind=pd.Categorical(["x", "y"] * 6)
    )
    other = frame.convert_dtypes(dtype_backend=backend)
    if backend == "pyarrow":
        other = pa.Table.from_pandas(frame).to_pandas(types_mapper=pd.ArrowDtype)
    assert textbook(other, missing="state").states == textbook(frame, missing="state").states
    assert bn.discretize(other, {"single": [0.1]})["single"].tolist()[:2] == ["<=0.1", ">0.1"]


def test_parquet_keeps_an_order_and_a_groupby(tmp_path):
    grade = pd.Categorical(["high", "low", "mid", "low"], ["low", "mid", "high"], ordered=True)
    counts = (
        pd.DataFrame({"grade": grade, "B": list("xyxy")})
        .groupby(["grade", "B"], observed=True)
        .size()
    )
    counts.to_frame("n").to_parquet(path := tmp_path / "t.parquet")
    data = textbook(path, weights="n")
    assert (data.states, data.n_samples) == ({"B": ("x", "y"), "grade": ("low", "mid", "high")}, 4)
    assert bn.Dataset(counts.to_frame("n"), weights="n").states == data.states


def test_a_long_column_of_numbers_reads_as_its_csv_does_without_becoming_text(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=3000), "y": random.normal(size=3000), "g": "a"})
    frame.loc[::2, "g"], frame.loc[5, "x"], frame.loc[9, "y"] = "b", np.nan, -999
    frame.loc[7] = None
    frame.to_parquet(typed := tmp_path / "t.parquet")
    frame.to_csv(text := tmp_path / "t.csv", index=False)
    assert as_sourced(typed).frame["x"].dtype == float
    for options in ({}, {"na": [-999]}, {"skip_lines": [3, 4]}):
        tables = (
            with_warnings(as_sourced, path, ReadOptions(**options))[0] for path in (typed, text)
        )
        one, other = (with_warnings(bn.Dataset, table)[0] for table in tables)
        assert (one.encoded.fingerprint, one.gaps) == (other.encoded.fingerprint, other.gaps)


def workbook(tmp_path, rows, *merged):
    book = openpyxl.Workbook()
    book.active.append(["old"]), book.active.append(["stale"])
    book.active.sheet_state = "hidden"
    book.active = page = book.create_sheet("data")
    for row in rows:
        page.append(row)
    for area in merged:
        page.merge_cells(area)
    book.save(path := tmp_path / "book.xlsx")
    return path


def test_a_sheet_reads_as_it_looks(tmp_path):
    rows = [
        ["Title"],
        ["ward", "dose", "x"],
        ["east", "2,5", 1],
        [None, 1.125, "#DIV/0!"],
        ["west", 3, 1],
    ]
    path = workbook(tmp_path, rows, "A1:C1", "A3:A4")
    frame, said = with_warnings(read_unguessed, path, missing="state")
    assert labels(frame) == {
        "ward": ["east", "east", "west"],
        "dose": ["2,5", "1,125", "3"],
        "x": ["1", "(missing)", "1"],
    }
    assert all(word in " ".join(said) for word in ("left out 'Sheet'", "#DIV/0! in C4", "title"))
    with pytest.raises(bn.BnscoreError, match="B3 holds a formula"):
        read_unguessed(workbook(tmp_path, [["a", "b"], [1, 2], [1, "=A3+1"]]), sheet="data")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.rds", b"", "an R data file.*write.csv"),
        ("t.gz", gzip.compress(b"X\n\0\0\0\3"), "an R data file"),
        ("t.sas7bdat", b"", "a SAS file"),
        ("t.json", b'[{"a": 1}]', "JSON"),
        ("t.csv", b"PK\3\4\0\0", "a zip or an Excel"),
        ("t.csv", gzip.compress(b"a,b"), "gzipped"),
        ("t.csv.xz", b"\xfd7zXZ\0", "compressed"),
        ("t.csv.gz", gzip.compress(b"a,b\n1,2")[:-9], "Cannot read"),
        ("t.zip", b"PK\5\6" + bytes(18), "holds none"),
        ("t.dta", b"a,b\n1,2", "as a Stata file"),
        ("t.arff", b"@relation r\n@attribute a {x}\n@data\ny", "as ARFF.*line 4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named_for_what_they_are(write, name, content, message):
    with pytest.raises(bn.BnscoreError, match=message):
        read_unguessed(write(content, name))


def test_an_arrow_table_keeps_a_named_index():
    frame = pd.DataFrame({"a": list("xyxy"), "b": list("uuvv")}, index=[7, 3, 5, 4])
    for saved in (frame, frame.set_index("a")):
        assert textbook(pa.Table.from_pandas(saved)).variables == ("a", "b")
