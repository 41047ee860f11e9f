"""The default search under BIC on labels and measurements, against that on as many labels.

Run as a script, this prints the seconds and the score on one table.
"""

import inspect
import json
import os
import subprocess
import sys
import time
import warnings

N_VARIABLES = 130
N_ROWS = 1000


def race(tables, peers, options):
    """The best of three runs. An earlier revision runs once, and only as long as a peer may."""
    from benchmarks import release
    from benchmarks.simulated import mixed_table
    from benchmarks.timing import header, row

    def run(n_labels, environment, runs, timeout=None):
        path = tables.scratch / f"{n_labels}-labels.csv"
        table, _ = mixed_table(N_VARIABLES, N_ROWS, options.seed, n_labels=n_labels)
        table.to_csv(path, index=False)
        command = [sys.executable, "-P", __file__, path, str(runs)]
        return json.loads(subprocess.check_output(command, env=environment, timeout=timeout))

    header("bnscore", "130 labels, s", "100 labels, 30 measurements, s", "ratio", "its score")
    revisions = {"this one": (os.environ | {"PYTHONPATH": str(release.ROOT)}, 3)}
    if options.against:
        earlier = release.checked_out(options.against, tables.scratch)
        revisions[options.against] = (earlier, 1, options.patience)
    for name, settings in revisions.items():
        try:
            (of_labels, _), (of_mixed, score) = run(N_VARIABLES, *settings), run(100, *settings)
        except subprocess.TimeoutExpired:
            row(name, None, f"over {options.patience:g}", None, None)
        else:
            row(name, of_labels, of_mixed, of_mixed / of_labels, f"{score:.2f}")


if __name__ == "__main__":
    import bnscore as bn

    warnings.simplefilter("ignore")
    bn.learn_graph(bn.load_dataset("alarm"), score="bic", effort=0.01)  # to compile
    no_auto = {"auto": False} if "auto" in inspect.signature(bn.Dataset).parameters else {}
    data = bn.Dataset(sys.argv[1], continuous="auto", **no_auto)
    seconds = []
    for _ in range(int(sys.argv[2])):
        started = time.perf_counter()
        found = bn.learn_graph(data)
        seconds.append(time.perf_counter() - started)
    print([min(seconds), found.score])
