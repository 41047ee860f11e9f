"""The default model's speed: against an earlier revision, against BIC, and against the machine.

Run as a script, this times one job on one table, in whichever revision Python imports.
"""

import inspect
import itertools
import json
import os
import subprocess
import sys
import time
import warnings

import numpy as np
import pandas as pd

import bnscore as bn

HAS_DEFAULTS = "auto" in inspect.signature(bn.Dataset).parameters
MODEL = {} if HAS_DEFAULTS else {"model": "auto", "score": "evidence"}
ALONE = {"probabilities": False} if HAS_DEFAULTS else {}
NETWORKS = ["child", "insurance", "alarm", "hepar2", "sachs", "asia"]
SPARSE = {"edge_prior": 0.15}  # so that all revisions have one prior
FEW_PARENTS = {**SPARSE, "max_parents": 3}  # so that an exact sum can be had


def against_release(tables, peers, options):
    from benchmarks import release
    from benchmarks.simulated import mixed_table
    from benchmarks.timing import header, row

    earlier = options.against and release.checked_out(options.against, tables.scratch)

    def race(label, job, frame, *, is_ours_alone=False):
        frame.to_pickle(path := tables.scratch / "table.pickle")
        seconds, megabytes, ours = _run(job, path, os.environ)
        if is_ours_alone or not earlier:
            row(label, seconds, megabytes, None, None, None, ours if job == "sample" else None)
            return
        before, before_megabytes, theirs = _run(job, path, earlier)
        gap = np.abs(np.subtract(ours, theirs)).max() if "edges" in job else ours - theirs
        row(label, seconds, megabytes, before, before_megabytes, before / seconds, float(gap))

    header("job", "seconds", "MB", options.against, "MB", "ratio", "our answer less its")
    if options.data:
        items = pd.read_csv(options.data / "mixed/personality.csv.gz").filter(regex=r"^[A-Z]\d$")
        race("learn personality, complete rows", "learn", items.dropna())
        race("the same, with its missing values", "learn", items, is_ours_alone=True)
        race("its sampler, until it converges", "sample", items.dropna(), is_ours_alone=True)
    mixed = mixed_table(20, 1000, options.seed)[0]
    race("edges, 20 × 1,000", "edges", mixed)
    race("the same, with three parents at most", "constrained edges", mixed)
    race("effect, 20 × 1,000", "effect", mixed)
    race("learn, 20 × 1,000,000", "learn", mixed_table(20, options.rows // 10, options.seed)[0])


def against_bic(tables, peers, options):
    """In this process, and as whole commands, which also start Python and read the file."""
    from benchmarks.graphs import QUALITY
    from benchmarks.start import BNSCORE
    from benchmarks.timing import header, row, timed

    def command(*arguments):
        subprocess.run([*BNSCORE, "learn", *arguments], capture_output=True, check=True)

    header("data", "bic, s", "a plain search", "ratio", "as commands: bic", "plain", "ratio")
    for case in tables.each(QUALITY):
        bic, plain = (
            timed(bn.learn_graph, bn.Dataset(case.path), **chosen)[0]
            for chosen in ({"score": "bic"}, ALONE)
        )
        whole_bic, whole = (
            timed(command, case.path, flag)[0] for flag in ("--score=bic", "--no-probabilities")
        )
        row(case.label, bic, plain, plain / bic, whole_bic, whole, whole / whole_bic)


def dense(tables, peers, options):
    """The sampler, on simulated tables with six neighbours a variable, from two seeds."""
    from benchmarks.models import KINDS
    from benchmarks.simulated import mixed_table
    from benchmarks.timing import header, row, timed

    header("kind", "variables", "converged", "seconds", "the seeds differ by")
    for (kind, shape), n in itertools.product(KINDS.items(), (25, 50)):
        frame = mixed_table(n, 1000, options.seed, degree=6, **shape)[0]
        (seconds, first), (_, second) = (timed(bn.edge_posterior, frame, seed=s) for s in (0, 1))
        gap = float((first.matrix - second.matrix).abs().max(axis=None))
        row(kind, n, first.converged + second.converged, seconds, gap)


def directions(tables, peers, options):
    from benchmarks.timing import header, row, timed

    header("network", "sure", "wrong", "unsure", "wrong", "search, s", "with probabilities")
    for name in NETWORKS:
        if network := tables.network(name):
            totals = np.zeros(6)
            for seed in (options.seed, options.seed + 1):
                rows = network.sample(1000, seed=seed)
                alone = timed(bn.learn_graph, rows, **ALONE)[0]
                seconds, found = timed(bn.learn_graph, rows)
                for place, kind in ((0, "fixed"), (2, "unsure")):
                    edges = {edge for edge, reason in found.directions.items() if reason == kind}
                    totals[place : place + 2] += len(edges), len(edges - set(network.graph.edges))
                totals[4:] += alone, seconds
            row(name, *totals.tolist())


def fits(tables, peers, options):
    """One step of Newton's method, against its multiply-adds at the pace of a large matrix product,
    and its exponentials and logarithms at that of NumPy."""
    from benchmarks.timing import best_seconds, header, row
    from bnscore.core.running.threads import ONE_BLAS_THREAD
    from bnscore.defaults import set_up
    from bnscore.nodes.glm.generalised_family import GeneralisedFamily

    random, n, k = np.random.default_rng(options.seed), 2500, 15
    square, column = random.random((1000, 1000)), random.random(n)
    x = random.normal(size=(n, k))
    levels = np.digitize(x.mean(axis=1) * 3 + random.logistic(size=n), [-2, -1, 0, 1, 2])
    children = {  # with the matrices of products, the vectors of them, and the functions of a row
        "logistic": (np.where(levels > 2, "high", "low"), 1, 2, 2),
        "softmax, 3 states": (np.array(list("aabbcc"))[levels], 3, 4, 3),
        "ordinal, 6 states": (pd.Categorical(levels, ordered=True), 1, 4, 2),
    }
    steps, derivatives = [], GeneralisedFamily.derivatives
    header("child", "a step, µs", "its arithmetic, µs", "ratio", "NumPy's step, µs")
    with ONE_BLAS_THREAD:
        per_product = best_seconds(np.matmul, square, square, runs=3) / len(square) ** 3
        per_function = best_seconds(np.exp, column, runs=100) / n
        for label, (y, n_matrices, n_vectors, n_functions) in children.items():
            setup = set_up(pd.DataFrame(x).add_prefix("x").assign(y=y), None, "linear")
            family = (setup.data, k, range(k), setup.score)
            form = setup.model.forms_serving(*family[:3])[-1]
            GeneralisedFamily.derivatives = lambda *given: steps.append(1) or derivatives(*given)
            steps.clear()
            by_numpy = best_seconds(lambda: setup.score(form.best_fit(*family)), runs=5)  # noqa: B023
            GeneralisedFamily.derivatives = derivatives
            batch = form.batch(setup.data, k, setup.score.criterion)
            step = best_seconds(batch, [range(k)] * 10, runs=5) / 10 / (len(steps) / 5)
            products = (k + 1) * (n_matrices * (k + 2) / 2 + n_vectors)
            least = n * (products * per_product + n_functions * per_function)
            row(label, step * 1e6, least * 1e6, step / least, by_numpy / (len(steps) / 5) * 1e6)


def _run(job, path, environment):
    command = [sys.executable, "-P", __file__, job, path]
    return json.loads(subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL))


def _answer(job, frame):
    numbers = list(frame.select_dtypes("number"))
    is_rating = frame[numbers].nunique().max() < 10
    data = bn.Dataset(frame, missing="keep", **{"ordered" if is_rating else "continuous": numbers})
    if job == "learn":
        return bn.learn_graph(data, **MODEL, **ALONE).score
    if job == "sample":
        return "converged" if bn.edge_posterior(data).converged else "not converged"
    if "edges" in job:
        limits = FEW_PARENTS if job == "constrained edges" else SPARSE
        return bn.edge_posterior(data, **MODEL, **limits).matrix.to_numpy().tolist()
    return float(bn.estimate_effect(data, *numbers[:2], **MODEL, **SPARSE).mean)


if __name__ == "__main__":
    import resource

    warnings.simplefilter("ignore")
    job, frame = sys.argv[1], pd.read_pickle(sys.argv[2])
    _answer("learn", frame.iloc[:200, :14].dropna())  # to load the kernels
    started = time.perf_counter()
    answer = _answer(job, frame)
    seconds = time.perf_counter() - started
    print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10, answer]))
