"""Race bnscore against the peers that are installed, and print Markdown tables."""

import argparse
import tempfile
import warnings
from pathlib import Path

import bnscore as bn
from benchmarks import (
    checks,
    counting,
    default_speed,
    edges,
    effect_trials,
    effects,
    events,
    gaps,
    gaussian,
    graph_trials,
    graphs,
    groups,
    inference,
    mixed_gaps,
    mixed_search,
    models,
    regression,
    release_speed,
    rows,
    series,
    start,
)
from benchmarks.peers import Peers
from benchmarks.tables import Tables
from bnscore.core.jit import always_compiled

RACES = {
    "plain-run": graphs.plain_run,
    "graph-trials": graph_trials.race,
    "effect-trials": effect_trials.race,
    "start": start.race,
    "first-runs": start.plain_runs,
    "release": release_speed.race,
    "default-speed": default_speed.against_release,
    "default-discrete": default_speed.against_bic,
    "directions": default_speed.directions,
    "dense": default_speed.dense,
    "fits": default_speed.fits,
    "speed": graphs.speed,
    "counting": counting.race,
    "quality": graphs.quality,
    "scale": graphs.scale,
    "rows": rows.labels,
    "rows-measured": rows.measurements,
    "rows-mixed": rows.regressions,
    "inference": inference.race,
    "gaps": gaps.race,
    "gaps-quality": gaps.quality,
    "mixed-gaps": mixed_gaps.quality,
    "noise": mixed_gaps.noise,
    "pooling": mixed_gaps.pooling,
    "approximations": gaps.approximations,
    "gaussian": gaussian.race,
    "mixed-search": mixed_search.race,
    "models": models.held_out,
    "models-speed": models.speed,
    "edges": edges.race,
    "edges-quality": edges.quality,
    "edges-accuracy": edges.accuracy,
    "calibration": edges.calibration,
    "effects-calibration": effects.calibration,
    "effects-robustness": effects.robustness,
    "effects-accuracy": effects.accuracy,
    "events": events.race,
    "groups": groups.race,
    "series": series.race,
    "forecasts": series.forecasts,
    "random-walks": series.random_walks,
    "false-alarms": checks.false_alarms,
    "misfits": checks.misfits,
    "checks-cost": checks.cost,
    "regression": regression.race,
    "selection": regression.selection,
    "tuning": graphs.tuning,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "races", nargs="*", metavar="RACE", help=f"{', '.join(RACES)}; by default all"
    )
    parser.add_argument("--data", type=Path, help="a folder with networks/ and tables/ in it")
    parser.add_argument("--seed", type=int, default=1, help="of the samples from the networks")
    parser.add_argument("--peers", nargs="*", help="race only these")
    parser.add_argument("--patience", type=float, default=120, help="seconds that a peer may take")
    parser.add_argument("--against", metavar="REVISION", help="an earlier bnscore to race too")
    parser.add_argument("--rows", type=int, default=10**7, help="of the largest table")
    options = parser.parse_args()
    if unknown := set(options.races) - set(RACES):
        parser.error(f"no such race: {', '.join(unknown)}")
    warnings.simplefilter("ignore", bn.BnscoreWarning)
    peers = Peers(options.peers, options.patience)
    print(f"bnscore {bn.__version__} against: {', '.join(peers.names) or 'nobody'}")
    with always_compiled():  # before any clock runs, or NumPy would stand in for the kernels
        for search in ("hc", "auto"):
            bn.learn_graph(bn.load_dataset("alarm"), score="bic", search=search, effort=0.01)
    with tempfile.TemporaryDirectory() as scratch:
        tables = Tables(options.data, Path(scratch), options.seed)
        for name in options.races or RACES:
            print(f"\n## {name}\n", flush=True)
            RACES[name](tables, peers, options)


if __name__ == "__main__":
    main()
