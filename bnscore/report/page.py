"""`write_report`: the finding with its figure and tables, then the fit, sample and method."""

from __future__ import annotations

import contextlib
import html
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files as package_files
from typing import Any, NamedTuple

from bnscore import __version__
from bnscore.core.display import Displayed, TextTable
from bnscore.core.errors import BnscoreError
from bnscore.core.files import PathLike, write_whole
from bnscore.core.phrases import printable
from bnscore.diagnostics.check_graph import GraphCheck, checked
from bnscore.effects.effect_ranking import EffectRanking
from bnscore.effects.effect_result import Effect
from bnscore.evidence.compare_models import ModelComparison
from bnscore.fit.comparison.score_comparison import ScoreComparison
from bnscore.fit.comparison.score_ranking import ScoreRanking
from bnscore.fit.graph_fit import GraphFit
from bnscore.fit.score_graph import GraphScore
from bnscore.groups.group_comparison import GroupComparison
from bnscore.posterior.edge_probabilities import EdgeProbabilities
from bnscore.posterior.fit_behind import fit_behind, network_behind
from bnscore.regression.regression_result import RegressionFit
from bnscore.report.methods_section import assumptions, edge_table, form_table, sample_table
from bnscore.structure.search_result import SearchResult
from bnscore.validation.explain_result import GraphExplanation

MAX_ROWS = 5_000
MIN_ZOOM = 0.55  # a figure scrolls sideways before its text gets smaller than this
PIXELS_PER_INCH = 96  # in CSS


class PageFigure(NamedTuple):
    svg: str
    min_width: int  # pixels
    problem: str = ""  # why there is no figure


def write_report(result: object, path: PathLike) -> None:
    """Write any result as one HTML file that needs nothing else to open."""
    if not isinstance(result, Displayed):
        raise BnscoreError(
            f"write_report takes a result of bnscore, not a {type(result).__name__}."
        )
    write_whole(path, render_report(result))


def render_report(
    result: Displayed,
    warnings: Sequence[str] = (),
    settings: Mapping[str, object] | None = None,
    answers: Sequence[TextTable] = (),
    figure_options: Mapping[str, Any] | None = None,
) -> str:
    """The report's HTML. `answers` are tables that a command adds before the result's own.

    `figure_options`, such as `focus`, go to the first figure.
    """
    import jinja2

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["printable"] = lambda value: printable(str(value))
    template = environment.from_string(
        package_files(__package__).joinpath("page.html").read_text("utf-8")
    )
    summary = result.summary()
    options = figure_options or {}
    source = result.scored if isinstance(result, GraphExplanation) else result
    tables = _with_edges(summary.tables, source, options.get("threshold", 0.5))
    fit = fit_behind(source)
    of_fit = [form_table(result)] if isinstance(result, SearchResult) else []
    if fit and not isinstance(result, GraphCheck):
        with contextlib.suppress(BnscoreError):  # the sample's table or the figure says why
            of_fit.append(checked(fit).text_table())
    return template.render(
        summary=summary,
        figure=_figure(result, None, **options),
        tables=[table.html(MAX_ROWS) for table in (*answers, *tables) if table.rows],
        further_figures=[_figure(owner, kind) for owner, kind in _further_figures(result)],
        of_fit=[table.html(MAX_ROWS) for table in of_fit if table.rows],
        sample=_sample_html(result, fit),
        progress=_figure(result, "progress") if isinstance(result, SearchResult) else None,
        assumptions=assumptions(fit, result.provenance.settings) if fit else [],
        warnings=list(dict.fromkeys([*warnings, *result.provenance.warnings])),
        settings={
            "bnscore": __version__,
            **(settings or {}),
            **result.provenance.settings,
            **summary.settings,
        },
    )


def _sample_html(result: Displayed, fit: GraphFit | None) -> str:
    if isinstance(result, Effect | EffectRanking | GroupComparison):
        return sample_table(result.data, None).html(MAX_ROWS)
    try:
        return sample_table(fit.data, fit.graph).html(MAX_ROWS) if fit else ""
    except BnscoreError as error:  # the rows were on a cluster that is gone
        return f"<p>{html.escape(str(error))}</p>"


def _with_edges(
    tables: Sequence[TextTable], result: Displayed, threshold: float
) -> Sequence[TextTable]:
    """For a result that is drawn as a graph. If it cannot be fitted, its figure says why."""
    try:
        network = network_behind(result, threshold)
    except BnscoreError:
        return tables
    if network is None:
        return tables
    if isinstance(result, SearchResult | EdgeProbabilities):  # their first table is of edges
        return [edge_table(network, tables[0]), *tables[1:]]
    return [*tables, edge_table(network)]


def _further_figures(result: Displayed) -> Iterator[tuple[Displayed, str]]:
    """Those after the result's usual figure, each as the result to plot and the kind."""
    if isinstance(result, GraphScore) and result.comparison:
        yield result.comparison, "errors"
    if isinstance(result, Effect):
        yield result, "posterior"
    if isinstance(result, ScoreComparison):
        yield result, "growth"
    if isinstance(result, ScoreComparison | ScoreRanking) and result.has_tables:
        yield result, "ess"
    if isinstance(result, ScoreComparison):
        yield result, "graph"
    if isinstance(result, RegressionFit):
        yield result, "coefficients"
    if isinstance(result, GraphExplanation):
        yield result, "moves"
    if isinstance(result, ScoreRanking):
        yield result.comparisons[result.table.index[0]], "errors"
    if isinstance(result, ModelComparison):
        best = result.models[result.best]
        if isinstance(best, RegressionFit):
            yield result, "evidence"
            yield result, "fit"


def _figure(result: Displayed, kind: str | None, **options: object) -> PageFigure:
    try:
        picture = result.plot(kind, **options)
    except BnscoreError as error:
        return PageFigure(svg="", min_width=0, problem=str(error))
    svg = picture.render("svg").decode()
    return PageFigure(
        svg=svg[svg.index("<svg") :],  # without the XML prologue
        min_width=round(picture.get_figwidth() * PIXELS_PER_INCH * MIN_ZOOM),
    )
