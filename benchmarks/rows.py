"""Millions of rows: from one file, and from a folder on a cluster of two worker processes."""

import json
import os
import signal
import threading

import numpy as np
import pandas as pd

from benchmarks.simulated import mixed_table, wrong_pairs
from benchmarks.timing import header, row, whole_command

ROWS_PER_FILE = 250_000
LOCAL = {
    "threads_per_worker": 1,
    "host": "127.0.0.1",
    "dashboard_address": None,
    "silence_logs": 50,
}


def measurements(tables, peers, options):
    """Ten measurements to two decimals. The client's memory should not follow the rows."""
    import distributed

    def learn(label, folder, *arguments, expected=None):
        flags = "--no-auto", "--continuous", "auto", "--search", "hc", "--json"
        seconds, peak, printed = whole_command("learn", folder, *flags, *arguments)
        found = json.loads(printed)
        same = gap = None
        if expected:
            same = "yes" if found["edges"] == expected["edges"] else "NO"
            gap = abs(found["log_evidence"] / expected["log_evidence"] - 1)
        row(label, f"{found['n_samples']:,}", seconds, peak, same, gap)
        return found

    header(
        "ten measurements", "rows", "seconds", "peak MB", "the same graph", "score's relative gap"
    )
    random = np.random.default_rng(options.seed)
    with distributed.LocalCluster(n_workers=2, **LOCAL) as cluster:
        for size in (options.rows // 10, options.rows):
            (folder := tables.scratch / f"measurements-{size}").mkdir()
            n_files = max(2, size // ROWS_PER_FILE)
            for number in range(n_files):
                values = random.normal(size=(size // n_files, 10)).cumsum(axis=1).round(2)
                pd.DataFrame(values).add_prefix("x").to_parquet(folder / f"{number}.parquet")
            expected = learn("a folder, in one process", folder)
            on_cluster = "--scheduler", cluster.scheduler_address
            learn("the same, on the cluster", folder, *on_cluster, expected=expected)


def regressions(tables, peers, options):
    """Ten labels and ten measurements in Parquet files, in a plain run."""
    import distributed

    header("a plain run", "rows", "wrong pairs", "seconds", "peak MB", "the same graph")
    frame, truth = mixed_table(20, options.rows // 10, options.seed)
    with distributed.LocalCluster(n_workers=2, **LOCAL) as cluster:
        for size in (len(frame) // 4, len(frame)):
            (folder := tables.scratch / f"mixed-{size}").mkdir()
            for start in range(0, size, ROWS_PER_FILE // 2):
                frame[start : start + ROWS_PER_FILE // 2].to_parquet(folder / f"{start}.parquet")
            graphs = []
            places = {
                "in one process": (),
                "on the cluster": ("--scheduler", cluster.scheduler_address),
            }
            for label, flags in places.items():
                seconds, peak, printed = whole_command("learn", folder, "--json", *flags)
                graphs.append(json.loads(printed)["edges"])
                same = ("yes" if graphs[0] == graphs[-1] else "NO") if flags else None
                row(label, f"{size:,}", wrong_pairs(graphs[-1], truth), seconds, peak, same)


def labels(tables, peers, options):
    import distributed

    network, whole = tables.network("alarm"), tables.scratch / "whole.csv"
    folders = {size: tables.scratch / f"{size}" for size in (options.rows // 10, options.rows)}
    with whole.open("w") as file:
        for number in range(options.rows // ROWS_PER_FILE):
            text = network.sample(ROWS_PER_FILE, seed=number).to_csv(index=False)
            file.write(text if number == 0 else text.partition("\n")[2])
            for size, folder in folders.items():
                folder.mkdir(exist_ok=True)
                if number < size // ROWS_PER_FILE:
                    (folder / f"{number}.csv").write_text(text)

    def learn(label, *arguments, expected=None):
        flags = "--no-auto", "--search", "hc", "--json"
        seconds, peak, printed = whole_command("learn", *arguments, *flags)
        found = json.loads(printed)
        outcome = found["edges"], found["log_evidence"]
        same = expected and ("yes" if outcome == expected else "NO")
        row(label, f"{found['n_samples']:,}", seconds, peak, same)
        return outcome, seconds

    header(
        "`bnscore learn --no-auto --search hc`",
        "rows",
        "seconds",
        "peak MB",
        "the same graph and score",
    )
    expected, _ = learn(f"one file of {whole.stat().st_size / 1e9:.1f} GB", whole)
    with distributed.LocalCluster(n_workers=2, **LOCAL) as cluster, cluster.get_client() as client:
        few, many = (
            (folder, "--scheduler", cluster.scheduler_address) for folder in folders.values()
        )
        learn("a folder, on the cluster", *few)
        _, seconds = learn("the same", *many, expected=expected)
        victim = min(client.run(os.getpid).values())
        threading.Timer(0.7 * seconds, os.kill, (victim, signal.SIGKILL)).start()
        learn("the same, with a worker killed", *many, expected=expected)
