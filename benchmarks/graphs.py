"""The races on networks: speed, quality, scale and edge probabilities."""

import os
import statistics
import subprocess
import sys
import time

import bnscore as bn
from benchmarks.timing import header, row, timed

SAMPLES = [f"{name} 20,000" for name in ("insurance", "alarm", "hailfinder", "hepar2", "win95pts")]
DENSE = ["plants", "baudio", "dna"]
SPEED = [*SAMPLES, *DENSE, "andes 20,000", "alarm 1,000,000"]
QUALITY = [
    "child 5,000",
    "sachs",
    "nltcs",
    "mushroom",
    *SAMPLES,
    "barley 20,000",
    *DENSE,
    "andes 20,000",
]
OTHER_SCORES = ["laplace", "bdeu", "bds", "qnml"]
CLIMBERS = ["pybnesian", "pyagrum", "bnlearn-hc", "pgmpy", "andrey-hc"]


def speed(tables, peers, options):
    """Seconds of hill-climbing. Ours is the median of five runs, from a DataFrame."""
    names, ratios = [name for name in CLIMBERS if name in peers.names], []
    header("data", "variables", *names, "bnscore", "ratio", *OTHER_SCORES)
    for case in tables.each(SPEED):
        theirs = [(found := peers.run(name, case)) and found.seconds for name in names]
        ours = [
            timed(bn.learn_graph, case.frame, search="hc", score=score, runs=5)[0]
            for score in ("bic", *OTHER_SCORES)
        ]
        ratio = min(filter(None, theirs)) / ours[0] if any(theirs) else None
        ratios += filter(None, [ratio])
        row(case.label, case.frame.shape[1], *theirs, ours[0], ratio, *ours[1:])
    if ratios:
        print(
            f"\nAgainst the fastest peer, geometric mean: {statistics.geometric_mean(ratios):.1f}"
        )


def quality(tables, peers, options):
    """BIC, and in brackets the SHD from the true graph. The best peer is the best at each."""

    def standing(case, graphs):
        if not graphs:
            return None
        bic = f"{max(bn.score_graph(case.frame, graph).score for graph in graphs):.1f}"
        return f"{bic} ({min(bn.shd(g, case.truth) for g in graphs)})" if case.truth else bic

    longer = f"effort {options.effort:g}"
    header(
        "data",
        "best peer",
        "true graph",
        "bnscore",
        longer,
        "R tabu, s",
        "bnscore, s",
        f"{longer}, s",
    )
    for case in tables.each(QUALITY):
        theirs = {name: peers.run(name, case) for name in peers.names if name != "bnlearn-boot"}
        tabu = theirs.get("bnlearn-tabu")
        runs = [timed(bn.learn_graph, case.frame, effort=effort) for effort in (1, options.effort)]
        row(
            case.label,
            standing(case, [found.graph for found in theirs.values() if found]),
            case.truth and f"{bn.score_graph(case.frame, case.truth).score:.1f}",
            *(standing(case, [found.graph]) for _, found in runs),
            tabu and tabu.seconds,
            *(seconds for seconds, _ in runs),
        )


def scale(tables, peers, options):
    """Whole commands, with starting Python and reading the file; and the search alone."""
    header(
        "data", "search", "search, s", "command, s", "peak MB", "BIC", "true graph", "PyBNesian, s"
    )
    searches = {"alarm 100,000": ["hc"], "alarm 1,000,000": ["hc"]}
    searches |= {"pigs 5,000": ["hc", "auto"], "bbc": ["hc", "auto"]}
    for case in tables.each(searches):
        truth = case.truth and f"{bn.score_graph(case.frame, case.truth).score:.1f}"
        peer = peers.run("pybnesian", case) if case.label.startswith("alarm") else None
        for search in searches[case.label]:
            seconds, found = timed(
                bn.learn_graph, case.frame, search=search, runs=3 if search == "hc" else 1
            )
            whole = _command("learn", case.path, "--search", search)
            row(
                case.label,
                search,
                seconds,
                *whole,
                f"{found.score:.1f}",
                truth,
                peer and peer.seconds,
            )


def edges(tables, peers, options):
    header("job", "bnscore, s", "peak MB", "R bnlearn, s", "ratio")
    for case in tables.each(["nltcs"]):
        row(
            "bnscore edges nltcs, exact",
            *_command("edges", case.path, "--method", "exact"),
            None,
            None,
        )
    for case in tables.each(["alarm 20,000"]):
        ours = timed(bn.bootstrap_edges, case.frame, resamples=200, search="hc")[0]
        theirs = (found := peers.run("bnlearn-boot", case, patience=3600)) and found.seconds
        row("200 resamples of alarm 20,000", ours, None, theirs, theirs and theirs / ours)


def _command(*arguments):
    """Seconds and peak megabytes. A small launcher keeps our own memory out of the child's peak."""
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [
        sys.executable,
        "-c",
        launcher,
        sys.executable,
        "-m",
        "bnscore",
        *map(os.fspath, arguments),
    ]
    started = time.perf_counter()
    peak = int(subprocess.check_output(command, stderr=subprocess.DEVNULL))
    return time.perf_counter() - started, peak >> (20 if sys.platform == "darwin" else 10)
