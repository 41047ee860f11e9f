"""Turns results into the objects that `--json` prints. Their keys are public."""

import functools
import json
import math

import numpy as np
import pandas as pd

from bnscore.description import Description
from bnscore.diagnostics.check_graph import GraphCheck
from bnscore.effects.contrast import Contrast
from bnscore.effects.effect_ranking import EffectRanking
from bnscore.effects.effect_result import Effect
from bnscore.evidence.compare_models import ModelComparison
from bnscore.fit.comparison.score_comparison import ScoreComparison
from bnscore.fit.comparison.score_ranking import ScoreRanking
from bnscore.fit.graph_fit import GraphFit
from bnscore.fit.score_graph import GraphScore
from bnscore.formats.graph_record import GraphRecord
from bnscore.formats.json_format import FORMAT_VERSION, graph_document
from bnscore.graph.dag import DAG
from bnscore.groups.group_comparison import GroupComparison
from bnscore.posterior.edge_probabilities import EdgeProbabilities
from bnscore.posterior.posterior_result import EdgePosterior
from bnscore.regression.regression_result import RegressionFit
from bnscore.regression.select_inputs import InputSelection
from bnscore.structure.search_result import SearchResult
from bnscore.validation.explain_result import GraphExplanation
from bnscore.validation.held_out_result import CrossValidation

Document = dict[str, object]

MAX_MOVES = 10_000
_EVIDENCE_FIELDS = "method log_evidence log_likelihood log_occam_factor n_parameters n_samples"
_REASONS = {"inf": "infinite", "-inf": "minus infinity", "nan": "undefined"}


def to_json(**keys: object) -> str:
    whole = {"format_version": FORMAT_VERSION, **keys}
    return json.dumps(_strict(whole), allow_nan=False)


def _strict(value: object) -> object:
    """Convert to the types of strict JSON.

    In a dict, a number that is not finite becomes null, beside a key `NAME_is` that says why.
    """
    if isinstance(value, pd.DataFrame):
        value = value.reset_index(drop=value.index.name is None).to_dict("records")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if not isinstance(value, dict):
        return value
    strict: Document = {}
    for key, item in value.items():
        plain = _strict(item)
        if isinstance(plain, float) and not math.isfinite(plain):
            strict[key] = None
            strict[f"{key}_is"] = _REASONS[str(plain)]
        else:
            strict[key] = plain
    return strict


def _fields(result: object, names: str) -> Document:
    """The result's attributes of these names, which are separated by spaces."""
    return {name: getattr(result, name) for name in names.split()}


def graph_keys(graph: DAG) -> Document:
    return graph_document(GraphRecord.of_dag(graph))


def _fitted(fit: GraphFit) -> Document:
    return graph_keys(fit.graph) | {"gaps": fit.data.gap_counts if fit.data.has_gaps else {}}


@functools.singledispatch
def document(result: object) -> Document:
    """The keys of a result's JSON. Each kind of result registers a function below."""
    raise NotImplementedError(type(result))


@document.register
def _graph_score(result: GraphScore) -> Document:
    return _fitted(result.fit) | _fields(result, f"{_EVIDENCE_FIELDS} score_error ess families")


@document.register
def _search(result: SearchResult) -> Document:
    search = _fields(result, "search chosen_by optimal stopped reversible_edges edge_prior")
    if result.comparison:
        scores = _fields(result.comparison, "bic laplace exact")
    else:
        scores = {"bic": None, "laplace": None, "exact": None}
    posterior = result.probabilities
    search |= (
        {"probabilities": None}
        if posterior is None
        else {"probabilities": _fields(posterior, "converged table")}
    )
    return _graph_score(result) | search | scores


@document.register
def _comparison(result: ScoreComparison) -> Document:
    names = "bic laplace exact terms n_cells n_empty_cells verdict families ess by_ess"
    return _fitted(result.fit) | _fields(result, f"{names} exact_error cheeseman_stutz")


@document.register
def _ranking(result: ScoreRanking) -> Document:
    comparisons = {name: _comparison(compared) for name, compared in result.comparisons.items()}
    return _fields(result, "agree depends_on_ess table") | {"comparisons": comparisons}


@document.register
def _explanation(result: GraphExplanation) -> Document:
    tables = {"strengths": result.edges, "moves": result.moves[:MAX_MOVES]}
    return _graph_score(result.scored) | tables | {"against": result.families}


@document.register
def _description(result: Description) -> Document:
    return _fields(result, "table read_options options doubts")


@document.register
def _check(result: GraphCheck) -> Document:
    return _fields(result, "passed table")


@document.register
def _validation(result: CrossValidation) -> Document:
    return _fields(result, "best folds target n_samples table")


@document.register
def _edges(result: EdgeProbabilities) -> Document:
    return _fields(result, "kind method n_samples table") | {"matrix": result.matrix.to_numpy()}


@document.register
def _posterior(result: EdgePosterior) -> Document:
    matrices = {"error": result.error.to_numpy(), "ancestors": result.ancestors.to_numpy()}
    sums = {} if result.sampled else _fields(result, "log_sum best_probability")
    return _edges(result) | _fields(result, "sampled converged") | matrices | sums


@document.register
def _effect(result: Effect) -> Document:
    contrast = result.contrast
    lower, upper = result.interval()
    keys = {"cause": contrast.cause.name, **_outcome(contrast), "lower": lower, "upper": upper}
    keys |= _fields(result, "at mean std path_probability table curve assumptions balance by")
    keys |= _fields(result, "horizon survival") if result.horizon else {}
    groups = {state: _fields(one, "mean std table") for state, one in result.groups.items()}
    return keys | {"sensitivity": result.sensitivity._asdict(), "groups": groups}


@document.register
def _effects(result: EffectRanking) -> Document:
    return _outcome(result.contrast) | _fields(result, "table")


@document.register
def _groups(result: GroupComparison) -> Document:
    return graph_keys(result.graph) | _fields(result, "by sizes table levels")


def _outcome(contrast: Contrast) -> Document:
    outcome, state = contrast.outcome, contrast.state
    return {"effect": outcome.name, "state": None if state is None else outcome.states[state]}


@document.register
def _regression(result: RegressionFit) -> Document:
    names = "alpha beta gamma bic terms intercept coefficient_names coefficients converged notes"
    return _fields(result, f"{_EVIDENCE_FIELDS} {names} maximised_log_evidence table")


@document.register
def _selection(result: InputSelection) -> Document:
    by_input = {"inclusion": result.inclusion.to_dict(), "error": result.error.to_dict()}
    return by_input | _fields(result, "sampled converged table")


@document.register
def _models(result: ModelComparison) -> Document:
    models = {str(name): document(model) for name, model in result.models.items()}
    return _fields(result, "best table") | {"models": models}
