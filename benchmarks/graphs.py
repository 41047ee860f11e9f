"""The races on networks: speed, quality and scale."""

import statistics

import bnscore as bn
from benchmarks import release
from benchmarks.timing import best_seconds, header, row, timed, whole_command

PLAIN = ["child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts"]
SAMPLES = [f"{name} 20,000" for name in ("insurance", "alarm", "hailfinder", "hepar2", "win95pts")]
DENSE = ["plants", "baudio", "dna"]
# No constant was chosen on these. The first three come with scikit-learn.
SMALL = ["digits", "breast_cancer", "wine", "college-plans", "coronary", "pathfinder 1,000"]
SPEED = [*SAMPLES, *DENSE, "andes 20,000", "alarm 1,000,000", *SMALL]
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
SPEED_RUNS = 5


def plain_run(tables, peers, options):
    """The SHD from the true graph, of a run that is given a file and no options."""
    header("5,000 rows", "a plain run", '`score="bic"`')
    shds = []
    for case in tables.each(f"{name} 5,000" for name in PLAIN):
        found = bn.learn_graph(case.path), bn.learn_graph(case.path, score="bic")
        shds.append([bn.shd(result, case.truth) for result in found])
        row(case.label.split()[0], *shds[-1])
    row("in all", *map(sum, zip(*shds, strict=True)))


def speed(tables, peers, options):
    """Seconds of hill-climbing. Each is the best of five runs in one process, from a DataFrame."""
    names, ratios = [name for name in CLIMBERS if name in peers.names], []
    header("data", "variables", *names, "bnscore", "ratio", *OTHER_SCORES)
    for case in tables.each(SPEED):
        outcomes = [peers.run(name, case, runs=SPEED_RUNS) for name in names]
        theirs = [found and found.seconds for found in outcomes]
        ours = [
            best_seconds(bn.learn_graph, case.frame, search="hc", score=score, runs=SPEED_RUNS)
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

    earlier = [options.against, "its effort 4", "mean gain, of that"] if options.against else []
    header("data", "best peer", "true graph", "bnscore", "R tabu, s", "bnscore, s", *earlier)
    for case in tables.each(QUALITY):
        names = (name for name in peers.names if name not in ("bnlearn-boot", "bnlearn-hc"))
        theirs = {name: peers.run(name, case) for name in names}
        tabu = theirs.get("bnlearn-tabu")
        runs = [timed(bn.learn_graph, case.frame, seed=seed) for seed in release.SEEDS]
        row(
            case.label,
            standing(case, [found.graph for found in theirs.values() if found]),
            case.truth and f"{bn.score_graph(case.frame, case.truth).score:.1f}",
            standing(case, [runs[0][1].graph]),
            tabu and tabu.seconds,
            statistics.median(seconds for seconds, _ in runs),
            *_gains([found.score for _, found in runs], case, tables, options),
        )


def _gains(ours, case, tables, options):
    """The earlier revision's BIC at seed 0; then the mean gains of its effort 4, and of ours."""
    if not options.against:
        return []
    usual, longer = release.scores(case.path, release.checked_out(options.against, tables.scratch))
    possible, gained = (statistics.mean(s) - statistics.mean(usual) for s in (longer, ours))
    is_behind = any(a < b - 1e-6 for a, b in zip(ours, usual, strict=True))
    share = f" ({gained / possible:.0%})" if possible > 0.01 else ""
    return (
        f"{usual[0]:.1f}",
        f"{possible:+.1f}",
        f"{gained:+.1f}{share}{', a seed behind' * is_behind}",
    )


def tuning(tables, peers, options):
    """Tables for choosing the searches' constants, which no published race uses."""
    header("data", "mean BIC", "seconds")
    for case in tables.each(["pathfinder 3,000", "pathfinder 20,000", "pigs 1,000"]):
        runs = [timed(bn.learn_graph, case.frame, seed=seed) for seed in range(11, 16)]
        mean = statistics.mean(found.score for _, found in runs)
        row(case.label, f"{mean:.1f}", statistics.median(seconds for seconds, _ in runs))


def scale(tables, peers, options):
    """Whole commands, with starting Python and reading the file; and the search alone."""
    header("data", "search", "search, s", "command, s", "peak MB", "BIC", "true graph")
    searches = {"alarm 1,000,000": ["hc"]}
    searches |= {"pigs 5,000": ["hc", "auto"], "bbc": ["hc", "auto"]}
    for case in tables.each(searches):
        truth = case.truth and f"{bn.score_graph(case.frame, case.truth).score:.1f}"
        for search in searches[case.label]:
            seconds, found = timed(
                bn.learn_graph, case.frame, search=search, runs=3 if search == "hc" else 1
            )
            whole = whole_command("learn", case.path, "--no-auto", "--search", search)[:2]
            row(
                case.label,
                search,
                seconds,
                *whole,
                f"{found.score:.1f}",
                truth,
            )
