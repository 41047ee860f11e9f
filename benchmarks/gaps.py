"""Rows with gaps: the graphs learned, the time taken, and the approximations' errors."""

import contextlib

import numpy as np

import bnscore as bn
from benchmarks.timing import header, row, timed, whole_command

NETWORKS = ["child", "insurance", "alarm", "hailfinder", "win95pts"]
RACED = [("child 1,000", 0.05), ("child 1,000", 0.2), ("alarm 1,000", 0.05), ("child 5,000", 0.05)]


def punched(frame, share, seed):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def learned(frame):
    return bn.learn_graph(bn.Dataset(frame, auto=False, missing="keep"))


def fitted(frame, graph):
    return bn.fit_network(bn.Dataset(frame, auto=False, missing="keep"), graph)


def quality(tables, peers, options):
    header("5,000 rows", "SHD, no gaps", "5% empty", "seconds", "20% empty", "seconds")
    complete = gappy = 0
    for case in tables.each(f"{name} 5,000" for name in NETWORKS):
        cells = [bn.shd(bn.learn_graph(case.frame), case.truth)]
        for share in (0.05, 0.2):
            seconds, found = timed(learned, punched(case.frame, share, options.seed))
            cells += [bn.shd(found, case.truth), seconds]
        complete, gappy = complete + 2 * cells[0], gappy + cells[1] + cells[3]
        row(case.label.split()[0], *cells)
    print(f"\nThe SHDs with gaps are {gappy / complete:.2f} times those without.")


def race(tables, peers, options):
    learned(punched(bn.load_dataset("alarm")[:500], 0.1, 0))  # compile before any clock runs
    header("data", "empty", "R: SHD", "ours", "R, s", "ours", "ratio", "peak MB")
    cases = [(case, share) for label, share in RACED for case in tables.each([label])]
    for case, share in cases:
        frame, path = punched(case.frame, share, options.seed), tables.scratch / "gaps.csv"
        frame.to_csv(path, index=False)
        seconds, found = timed(learned, frame, runs=3)
        peak = whole_command("learn", path, "--no-auto", "--missing", "keep")[1]
        peer = peers.run("bnlearn-sem", case._replace(path=path))
        theirs = (bn.shd(peer.graph, case.truth), peer.seconds) if peer else (None, None)
        ratio = peer and peer.seconds / seconds
        row(
            case.label,
            f"{share:.0%}",
            theirs[0],
            bn.shd(found, case.truth),
            theirs[1],
            seconds,
            ratio,
            peak,
        )

    print()
    header("data", "empty", "pyAgrum's EM, s", "ours", "ratio", "our log-likelihood less its")
    for case, share in cases if "pyagrum" in peers.names else ():
        frame = punched(case.frame, share, options.seed)
        seconds, network = timed(fitted, frame, case.truth, runs=3)
        theirs, other = _pyagrum_em(frame, case.truth, tables.scratch / "em.bifxml")
        lead = network.log_probability(frame).sum() - other.log_probability(_coded(frame)).sum()
        row(case.label, f"{share:.0%}", theirs, seconds, theirs / seconds, float(lead))

    print()
    header("alarm, 10% empty", "EM, s", "structural EM, s")
    for case in tables.each(["alarm 5,000", "alarm 50,000"]):
        frame = punched(case.frame, 0.1, options.seed)
        row(case.label, timed(fitted, frame, case.truth, runs=3)[0], timed(learned, frame)[0])


def _coded(frame):
    return frame.apply(lambda column: ("s" + column.cat.codes.astype(str)).where(column.notna()))


def _pyagrum_em(frame, graph, path):
    import pyagrum

    learner, dag = pyagrum.BNLearner(_coded(frame).fillna("?")), pyagrum.DAG()
    learner.useEM(1e-4).useBDeuPrior(1.0)
    dag.addNodes(frame.shape[1])
    for edge in graph.edges:
        dag.addArc(*map(learner.idFromName, edge))
    seconds, model = timed(learner.learnParameters, dag, False)
    pyagrum.saveBN(model, str(path))
    return seconds, bn.read_network(path)


def approximations(tables, peers, options):
    header("data", "empty", "BIC", "Cheeseman–Stutz", "Laplace", "the sampler's error")
    coronary = bn.load_dataset("coronary")
    cases = [("coronary", coronary, bn.learn_graph(coronary, score="bic").graph)]
    cases += [(c.label, c.frame, c.truth) for c in tables.each(["child 1,000", "alarm 2,000"])]
    for label, frame, graph in cases:
        for share in (0, 0.03, 0.1, 0.3):
            data = bn.Dataset(punched(frame, share, options.seed), auto=False, missing="keep")
            found = bn.compare_scores(data, graph, effort=4)
            values = (found.bic, found.cheeseman_stutz, found.laplace)
            errors = (f"{value - found.exact:+.1f}" for value in values)
            row(label, f"{share:.0%}", *errors, f"{found.exact_error:.2f}")

    print()
    scores, trials = {"BIC": "bic", "Cheeseman–Stutz": "bdeu", "Laplace": "laplace"}, 20
    header("rows", "true classes", *(f"{name}: too few, right, too many" for name in scores))
    for n_rows in (200, 2000):
        for classes in (2, 3, 4):
            tallies = np.zeros((len(scores), 3), int)
            for trial in range(trials):
                frame = _latent_classes(n_rows, classes, [options.seed, trial])
                for tally, score in zip(tallies, scores.values(), strict=True):
                    tally[1 + np.sign(_best_size(frame, score) - classes)] += 1
            row(n_rows, classes, *(", ".join(map(str, tally)) for tally in tallies))


def _latent_classes(n_rows, classes, seed):
    """Eight binary answers, whose chances in each of some equal classes are uniform."""
    random = np.random.default_rng(seed)
    chances = random.random((classes, 8))
    return (random.random((n_rows, 8)) < chances[random.integers(classes, size=n_rows)]).astype(int)


def _best_size(frame, score):
    values = {}
    for size in range(1, 7):
        with contextlib.suppress(bn.BnscoreError):  # Laplace may be singular
            data = bn.Dataset(frame, auto=False, hidden={"Class": size})
            values[size] = bn.score_graph(data, "Class -> *", score=score).score
    return max(values, key=values.get)
