"""What regression nodes gain on real tables, in the log-likelihood of rows that were held out."""

import pandas as pd

import bnscore as bn
from benchmarks.timing import header, row, timed

NAMES = ["pima", "auto-mpg", "abalone", "german-credit", "red-wine", "student"]


def real_tables(folder):
    for name in NAMES if folder else ():
        yield name, pd.read_csv(folder / f"mixed/{name}.csv.gz")
    penguins = bn.load_dataset("penguins").drop(columns="year")
    yield "penguins", penguins.apply(as_numbers)


def as_numbers(column):
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    return numbers if numbers.notna().any() else column


def held_out(tables, peers, options):
    header("table", "tables, by BIC", "auto, by the evidence", "gain", "seconds")
    for name, frame in real_tables(options.data):
        complete = frame.dropna().reset_index(drop=True)
        measured = [v for v in complete.select_dtypes("number") if complete[v].nunique() > 10]
        complete = complete.astype({v: "category" for v in complete if v not in measured})
        test = complete[::3]
        data = bn.Dataset(complete.drop(test.index), continuous=measured)
        seconds, found = timed(bn.learn_graph, data, model="auto", score="evidence")
        before, after = (
            bn.fit_network(data, graph).log_probability(test).mean()
            for graph in (bn.learn_graph(data), found)
        )
        row(name, f"{before:.2f}", f"{after:.2f}", f"{after - before:+.2f}", seconds)
