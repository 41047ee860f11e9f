"""`cross_validate`: how well graphs, and ways of learning them, predict rows held out."""

from __future__ import annotations

import inspect
from collections.abc import Mapping

import numpy as np
import pandas as pd

from bnscore.core.choices import ModelName
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import match_name
from bnscore.core.phrases import listing, option, suggestion
from bnscore.core.provenance import record, with_provenance
from bnscore.core.running.cluster import Scheduler
from bnscore.core.running.monitor import Monitor
from bnscore.core.running.tasks import run_tasks
from bnscore.data.notes import data_notes
from bnscore.dataset import DataLike, Dataset, as_dataset
from bnscore.defaults import Setup, set_up
from bnscore.evidence.compare_models import Name
from bnscore.fit.resolve import resolve_graph
from bnscore.formats.constraint_files import knowledge_of
from bnscore.formats.graph_files import GraphLike, load_graph
from bnscore.graph.dag import CPDAG, DAG
from bnscore.learning import learn_graph
from bnscore.scores.base import Prior, Score
from bnscore.scores.registry import as_prior, named_scores
from bnscore.validation.fold_evaluation import FoldEvaluation, FoldOutcome, Options, PairedMeans
from bnscore.validation.folds import Folds
from bnscore.validation.held_out_result import CrossValidation
from bnscore.validation.open_forms import with_open_forms


@with_provenance
def cross_validate(
    data: DataLike,
    models: Mapping[Name, GraphLike | Options],
    *,
    folds: int = 10,
    target: str | None = None,
    prior: Prior | str | None = None,
    model: ModelName | None = None,
    seed: int = 0,
    scheduler: Scheduler | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> CrossValidation:
    """Hold out each fold of the rows in turn, and predict it from the others.

    Args:
        models: by name, each a graph, or a dict of `learn_graph`'s options to run in each fold.
        target: a variable to predict from the rest of its row too.
        prior: the prior for fitting tables; by default a score's own, or else `BDeu()`.
        model: the fixed graphs' model; by default as in `score_graph`. Their forms are
            chosen anew in each fold, by the evidence. A dict names its model itself.
        scheduler: a Dask client, or the address of a Dask scheduler, to run on.

    >>> models = {"learned": {"score": "bic"}, "mine": "Smoking -> Pressure"}
    >>> cross_validate(bn.load_dataset("coronary"), models, folds=5).best
    'learned'
    """
    if not isinstance(models, Mapping) or not models:
        raise BnscoreError("Give the models as a mapping from name to model, with at least one.")
    entries = {name: _loaded(name, entry) for name, entry in models.items()}
    dataset = as_dataset(data)
    for entry in entries.values():  # all must see the same variables, to be compared
        dataset = _set_up(dataset, entry, model, target).dataset or dataset
    encoded = dataset.encoded.gathered()
    chosen = None if prior is None else as_prior(prior)
    target = None if target is None else match_name(target, encoded.names, "target names")
    if target in encoded.hidden:
        raise BnscoreError(f"No row shows {target!r}, so no guess of it can be checked.")
    if target in encoded.lagged:
        raise BnscoreError(f"{target!r} is an earlier step, which the model takes as given.")
    setups = {name: _set_up(dataset.encoded, entry, model) for name, entry in entries.items()}
    checked = {name: _checked(name, entry, setups[name]) for name, entry in entries.items()}
    if model is not None and not any(isinstance(entry, DAG) for entry in checked.values()):
        warn(f"model= is for graphs, and here is none. Put 'model': {model!r} in each dict.")
    notes = _notes_on_cuts(dataset)
    if shaped := [setup.data for setup in setups.values() if setup.data.shapes is not None]:
        # A heap's probability and another model's density there would not compare.
        are_alike = len({setup.data.variables for setup in setups.values()}) == 1
        encoded = shaped[0] if are_alike else encoded.shaped_without_heaps
        if not are_alike and (heaped := [v.name for v in shaped[0].variables if v.heaps]):
            notes.append(
                f"So that the models compare, none is given the heaps of {listing(heaped)}. A "
                "density may then gain much from those tied values alone."
            )
    job = FoldEvaluation(Folds.draw(encoded, dataset.cutting, folds, seed), checked, target, chosen)
    record({"folds": folds, "target": target, "seed": seed, "prior": chosen and chosen.name})
    record({"model": model})
    record({f"model {name!r}": repr(entry) for name, entry in checked.items()})

    outcomes: dict[int, FoldOutcome] = {}
    with Monitor(n_jobs, progress) as monitor:
        run_tasks(job, folds, outcomes.__setitem__, monitor, stage="Folds", scheduler=scheduler)
    for message in outcomes[0].warnings:
        warn(message)
    table = _tabulated(
        [outcomes[fold] for fold in range(folds)],
        list(models),
        "squared_error" if target in encoded.continuous else "accuracy",
    )
    if target and encoded.variable(target).follow_up:  # a censored time has no error
        table = table.drop(columns=["squared_error", "squared_error_error"])
    elif target in encoded.continuous and not _can_be_squared(encoded.raw_values[target]):
        table[["squared_error", "squared_error_error"]] = np.nan
        warn(
            f"The squared errors of {target!r} are left out: in its units, they are too large or "
            "too small for a number to hold. Change its units, or go by the log loss."
        )
    return CrossValidation(folds, target, encoded.n_samples, table, notes + data_notes(encoded))


def _loaded(name: Name, model: GraphLike | Options) -> DAG | CPDAG | Options:
    if isinstance(model, dict):
        known = list(inspect.signature(learn_graph).parameters)[1:]
        unknown = [key for key in model if key not in known]
        if unknown:
            raise BnscoreError(
                f"The model {name!r} has {unknown[0]!r}, which is no option of learn_graph. "
                f"{suggestion(str(unknown[0]), known)}"
            )
        return model
    if isinstance(model, Score) or (isinstance(model, str) and model.lower() in named_scores()):
        raise BnscoreError(f"To learn {name!r} by a score, give it as {{'score': {model!r}}}.")
    return load_graph(model)


def _set_up(
    data: DataLike, entry: DAG | CPDAG | Options, model: ModelName | None, target: str | None = None
) -> Setup:
    if isinstance(entry, DAG | CPDAG):
        return set_up(data, None, model, graphs=[entry], names=[target])
    limits = {key: entry[key] for key in inspect.signature(knowledge_of).parameters if key in entry}
    return set_up(
        data,
        entry.get("score"),
        entry.get("model"),
        knowledge=knowledge_of(**limits),
        names=[target],
    )


def _checked(name: Name, entry: DAG | CPDAG | Options, setup: Setup) -> DAG | Options:
    if not isinstance(entry, DAG | CPDAG):
        return entry
    graph = resolve_graph(entry, setup)
    if graph.settled_edges is not None:
        warn(
            f"The graph {name!r} was learned. If from these rows, it has seen those held out, and "
            "looks better than it is. To learn it anew in each fold, give its options in its "
            "place (--score evidence)."
        )
    return with_open_forms(graph, setup.model.name)  # remembered forms have seen the held-out rows


def _tabulated(outcomes: list[FoldOutcome], names: list[Name], closeness: str) -> pd.DataFrame:
    """One row a model, best first. Each standard error is of the difference from the best."""
    by_measure = zip(*(outcome.measures for outcome in outcomes), strict=True)
    likelihood, *of_target = map(PairedMeans.total, by_measure)
    # The rough means only choose a reference, from which the differences are precise.
    order = np.argsort(-likelihood.differences[likelihood.means.argmax()].round(12), kind="stable")
    best = order[0]
    columns = {
        "log_likelihood": likelihood.means,
        "difference": likelihood.differences[best],
        "standard_error": likelihood.standard_errors(best),
    }
    for name, measure in zip(("log_loss", closeness), of_target, strict=False):
        columns[name] = measure.means
        columns[f"{name}_error"] = measure.standard_errors(best)
    columns["n_edges"] = np.mean([outcome.n_edges for outcome in outcomes], axis=0)
    return pd.DataFrame(columns, pd.Index(names, name="model", tupleize_cols=False)).iloc[order]


def _can_be_squared(values: np.ndarray) -> bool:
    return bool(1e-150 < np.nanmax(values) - np.nanmin(values) < 1e150)


def _notes_on_cuts(dataset: Dataset) -> list[str]:
    already_cut = sorted(dataset.encoded.cuts.keys() - dataset.cutting.numbers.keys())
    if not already_cut:
        return []
    return [
        f"{listing(already_cut)} came cut. If those cuts were found on these rows, they have seen "
        f"the held-out ones: give the numbers to Dataset with {option('discretize')} instead."
    ]
