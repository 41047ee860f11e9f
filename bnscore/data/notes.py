"""What a result says of its data: its kinds of variable, its experiments and its gaps."""

from __future__ import annotations

from collections.abc import Iterable, Set

from bnscore.core.names import naturally
from bnscore.core.phrases import counted, listing, option
from bnscore.core.series import Series
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind, Variable

MAX_NAMED = 5

_SCORES_OF_REGRESSIONS = ("bic", "aic", "laplace", "laplace-map", "evidence")
_MODELS = {
    "linear": "each variable is a regression, with a term for each parent",
    "smooth": "each variable is a regression, with a curve where that scores better than a line",
    "auto": "each variable gets the table or regression that scores best",
}
_KINDS = {
    Kind.MEASUREMENT: "Continuous, with normal errors",
    Kind.ORDERED: "Ordered, which a regression takes by rank",
    Kind.COUNT: "Counts, with a negative binomial distribution",
}


def data_notes(data: Encoded, model: str, score: str = "bic") -> list[str]:
    """`model` and `score` are the names of those that gave the result."""
    notes = []
    if model != "tables":
        notes.append(_on_regressions(data, model))
    elif data.continuous:
        notes.append(_on_measurements(data, score))
    if model == "tables" and (ordered := _of_kind(data, Kind.ORDERED)):
        notes.append(
            f"A table makes no use of the order of {listing(ordered, 12)}. A regression does: "
            f"give {way_to_regressions(score)}."
        )
    if data.before_logs:
        logs = ", ".join(
            data.variable(name).modelled_name for name in _present(data, data.before_logs)
        )
        notes.append(f"The model is of {logs}. Scores and answers are in the table's own units.")
    if data.set_by_hand:
        names = listing(naturally(data.set_by_hand), 12)
        notes.append(f"Some rows set {names} by hand, and do not count toward that one's family.")
    notes += on_dependent_rows(data)
    if data.hidden:
        notes.append(f"{listing(data.hidden)} is hidden (latent), and is summed out.")
    if data.has_gaps and data.gap_counts.keys() - {*data.hidden, *data.lagged}:
        notes.append(_on_gaps(data))
    return notes


def on_dependent_rows(data: Encoded) -> list[str]:
    series = data.series or Series()
    notes = []
    if series.lags:
        order = f"in the order of {listing(series.time)}" if series.time else "as they come"
        within = "" if data.subject is None else f", within each {data.subject!r}"
        notes.append(
            f"The rows are steps of a series, {order}{within}. Each is scored given "
            f"{counted(series.lags, 'earlier step')}, and a row that has fewer is left out."
        )
    elif data.series or data.subject is not None:
        units = "blocks of time" if data.subject is None else f"all the rows of a {data.subject!r}"
        notes.append(
            "The evidence still counts each row as independent, so it is too sure if rows are "
            f"correlated. The bootstrap and cross-validation do not: they take {units} together."
        )
    if series.differences:
        changes = ", ".join(
            Variable(name, Kind.MEASUREMENT, log_shift=difference.log_shift).modelled_name
            for name, difference in series.differences.items()
        )
        notes.append(
            f"These stand for their change since the step before: {changes}. Only forecasts and "
            "samples are in the table's own units."
        )
    return notes


def way_to_regressions(score: str) -> str:
    """The options that lift the default model's rules, for a user of the score of that name."""
    if score.partition("(")[0] in _SCORES_OF_REGRESSIONS:
        return option("model", "auto")
    return f"{option('model', 'auto')} with {option('score', 'evidence')}"


def _of_kind(data: Encoded, kind: Kind) -> list[str]:
    return _present(data, (variable.name for variable in data.variables if variable.kind is kind))


def _present(data: Encoded, names: Iterable[str]) -> list[str]:
    return naturally(set(names) - set(data.lagged))


def notes_for_models(data: Encoded, models: Set[str]) -> list[str]:
    """For a result that sets several models side by side: the notes that hold under all."""
    first, *others = (data_notes(data, model) for model in sorted(models))
    return [note for note in first if all(note in notes for notes in others)]


def _on_regressions(data: Encoded, model: str) -> str:
    sentences = [f"Under the model {model!r}, {_MODELS[model]}."]
    for kind, words in _KINDS.items():
        if names := _of_kind(data, kind):
            sentences.append(f"{words}: {listing(names, 12)}.")
    return " ".join(sentences)


def _on_measurements(data: Encoded, score: str) -> str:
    names = listing(_present(data, data.continuous), 12)
    note = f"Continuous, and linear in their parents with normal noise: {names}."
    if data.discrete:
        note += (
            " Under the model 'tables', a discrete variable has only discrete parents. So an edge "
            "between the two kinds points to the continuous one by that rule, whichever is the "
            f"cause. To lift the rule, give {way_to_regressions(score)}."
        )
        causes = naturally(data.set_by_hand.intersection(data.continuous))
        if causes:
            note += f" Only then can {listing(causes)} be seen to move a discrete variable."
    return note


def _on_gaps(data: Encoded) -> str:
    unlisted = {*data.hidden, *data.lagged}
    gaps = {name: count for name, count in data.gap_counts.items() if name not in unlisted}
    emptiest = sorted(gaps, key=gaps.__getitem__, reverse=True)[:MAX_NAMED]
    places = ", ".join(f"{gaps[name] / data.n_samples:.1%} of {name!r}" for name in emptiest)
    if len(gaps) > MAX_NAMED:
        places += ", and less of the rest"
    total = sum(gaps.values())
    share = total / data.n_samples / (len(data.names) - len(unlisted))
    return (
        f"{share:.1%} of the cells are empty, {total:,.0f} in all: {places}. They are summed out, "
        "on the assumption that they are missing at random."
    )
