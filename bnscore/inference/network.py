"""`Network`: a graph with a distribution for each variable."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, overload

import numpy as np
import pandas as pd

from bnscore.core.arguments import check_integer
from bnscore.core.context import ROW
from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import as_names, match_name, match_names, naturally
from bnscore.core.phrases import counted, listing, option
from bnscore.core.series import Series
from bnscore.data.bins import Cuts, cuts_behind
from bnscore.data.shapes import natural_range
from bnscore.data.variable import IN_WORDS, Cells, Variable
from bnscore.evidence.predictive import Predictive, random_from
from bnscore.graph.dag import DAG
from bnscore.inference.coefficients import coefficient_frame
from bnscore.inference.engine import Engine, Nodes
from bnscore.inference.engine_choice import engine_for, is_sampling
from bnscore.inference.forecasts.forecasting import (
    MAX_FORECAST_CELLS,
    MAX_STEPS,
    Process,
)
from bnscore.inference.forecasts.series_rows import (
    log_density_of_past,
    read_series,
    with_earlier_steps,
)
from bnscore.inference.imputation import Imputer, as_column
from bnscore.inference.log_scale_engine import LogScaleEngine
from bnscore.inference.new_rows import Rows
from bnscore.inference.observed_shares import ObservedShares, with_drawn_parameters
from bnscore.inference.pgmpy_export import to_pgmpy
from bnscore.inference.placed_rows import (
    context_of,
    numbered_cells,
    read_in_context,
    with_subjects_values,
)
from bnscore.inference.placing import placed
from bnscore.inference.queries.conditions import Assignment
from bnscore.inference.queries.extrapolation import Question, warn_of_extrapolation
from bnscore.inference.queries.query import DEFAULT_SAMPLES, Query
from bnscore.inference.queries.query_warnings import warn_of_query
from bnscore.inference.ranges import Ranges
from bnscore.inference.sampling.sampling_engine import SamplingEngine
from bnscore.nodes.distribution import Distribution
from bnscore.nodes.glm.regression_form import ChangeRegression
from bnscore.nodes.row_context import RowContext
from bnscore.nodes.table.probability_table import only_tables
from bnscore.tables.sourced_frame import RowsLike

MAX_SAMPLED_CELLS = 1_000_000_000
MAX_ANSWERS = 1_000_000
NOTHING: Assignment = MappingProxyType({})


@dataclass(frozen=True, eq=False, repr=False)
class Network(Displayed):
    """A fitted Bayesian network.

    Wherever it takes `rows`, they are a DataFrame, a path, or a mapping from variable to state.
    If they name their subjects, a subject's level in one row is learned from its other rows.
    """

    graph: DAG
    distributions: Mapping[str, Distribution]
    cuts: Cuts = field(default_factory=dict)  # by which a number in a new row finds its bin
    ranges: Ranges = field(default_factory=dict)  # of the measurements that it was fitted to
    observed_shares: ObservedShares = field(default_factory=dict)  # if that data had gaps
    missing_codes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # such as -999

    def __post_init__(self) -> None:
        ordered = {name: self.distributions[name] for name in self.graph.topological_order()}
        object.__setattr__(self, "distributions", ordered)
        cuts = {}
        for name, node in ordered.items():
            points = cuts_behind(node.variable.states, self.cuts.get(name))
            if points is not None:
                cuts[name] = points
        object.__setattr__(self, "cuts", cuts)

    @property
    def variables(self) -> dict[str, Variable]:
        return {name: self.distributions[name].variable for name in self.graph.nodes}

    @property
    def states(self) -> dict[str, tuple[str, ...]]:
        """The states of each discrete variable."""
        return {name: v.states for name, v in self.variables.items() if v.is_discrete}

    @property
    def continuous(self) -> tuple[str, ...]:
        """The continuous variables."""
        return tuple(name for name, v in self.variables.items() if not v.is_discrete)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Each variable's table: a column for each state, a row for each state of its parents.

        A continuous variable's columns are its intercept, its slopes and its noise, and those of
        any other regression that has no table are its coefficients.
        """
        return {name: self.tabulated(name).parameter_table() for name in self.graph.nodes}

    def tabulated(self, name: str) -> Distribution:
        """Under "auto" a discrete family may take either form, so it is always shown as a table."""
        node = self.distributions[name]
        return (node.as_table() if self.graph.annotations.model == "auto" else None) or node

    @property
    def coefficients(self) -> pd.DataFrame:
        """Each edge's terms with 95% intervals, in the user's units, and as ratios where usual."""
        return coefficient_frame(self)

    @property
    def subject_shares(self) -> pd.Series:
        """Of the variance that each variable's parents leave, the share between subjects."""
        between = self.graph.annotations.between
        names = naturally(self.graph.nodes)
        shares = [1.0 if n in between else self.distributions[n].subject_share for n in names]
        return pd.Series(shares, pd.Index(names, name="variable"), name="between subjects")

    @property
    def _engine(self) -> Engine:
        return engine_for(self.distributions)

    def log_probability(self, rows: RowsLike) -> np.ndarray:
        """ln p(row) for each row, with its gaps summed out; in a series, given the steps before."""
        read = self._read(rows)
        read.refuse_unknown_states()
        engine, cells = self._engine_and_cells(context_of(read)._replace(learns=False), read)
        _, logs = engine.posteriors(cells, read.n_rows, ())
        lagged = self._series.lagged(self.graph.nodes)
        return np.asarray(logs - log_density_of_past(self.distributions, read.cells, lagged))

    @property
    def _series(self) -> Series:
        return self.graph.annotations.series or Series()

    def _read(self, rows: RowsLike, target: str = "") -> Rows:
        annotations, codes = self.graph.annotations, self.missing_codes
        return read_in_context(rows, self.variables, self.cuts, annotations, codes, target)

    def _engine_and_cells(self, context: RowContext, read: Rows) -> tuple[Engine, Cells]:
        nodes = placed(self.distributions, context)
        return engine_for(nodes), numbered_cells(read) if ROW in nodes else read.cells

    def predict_proba(self, rows: RowsLike, target: str) -> pd.DataFrame:
        """The distribution of `target` in each row, given its other cells that are observed.

        Beside regressions, a row with gaps is answered from draws. `attrs["standard_error"]` then
        lists the error of each probability, row by row.
        """
        variable = self._target(target)
        if not variable.is_discrete:
            raise BnscoreError(
                f"{variable.name!r} is continuous: use predict, as of fit_network's result."
            )
        read, engine, cells = self._read_without(rows, variable.name)
        if isinstance(engine, LogScaleEngine):  # a label's probabilities need no Jacobian
            cells = engine.modelled(cells)
            engine = engine.of_logs
        question = (cells, read.n_rows, (variable.name,))
        errors = None
        if isinstance(engine, SamplingEngine):
            probabilities, logs, errors = engine.posteriors_with_errors(*question)
        else:
            probabilities, logs = engine.posteriors(*question)
        self._check_answers(read, logs, [variable.name])
        columns = pd.Index(variable.states, name=variable.name)
        answer = pd.DataFrame(probabilities, read.table.frame.index, columns)
        if errors is not None:
            answer.attrs["standard_error"] = errors.tolist()
        return answer

    def predict(self, rows: RowsLike, target: str) -> Predictive:
        """The distribution of a continuous `target` in each row, given its other cells."""
        variable = self._target(target)
        if variable.is_discrete:
            raise BnscoreError(f"{variable.name!r} is discrete: use predict_proba.")
        if variable.name in self._series.differences:
            warn(
                f"This is the change of {variable.name!r} since the step before. For its value, "
                "use forecast."
            )
        read, engine, cells = self._read_without(rows, variable.name)
        predictive, logs = engine.predictive(cells, read.n_rows, variable.name)
        self._check_answers(read, logs, [variable.name])
        return predictive

    def _check_answers(self, read: Rows, logs: np.ndarray, targets: Collection[str]) -> None:
        read.refuse_impossible(logs)
        self._warn_of_rows(read, targets)

    def _warn_of_rows(self, read: Rows, targets: Collection[str]) -> None:
        question = Question(
            self.distributions, read.cells, read.n_rows, targets, read.table.row_name
        )
        warn_of_extrapolation(question, self.ranges)

    def _target(self, typed: str) -> Variable:
        return self.distributions[match_name(typed, self.graph.nodes, "target names")].variable

    def _read_without(self, rows: RowsLike, target: str) -> tuple[Rows, Engine, Cells]:
        whole = self._read(rows, target)
        read = whole.without(target)
        read.refuse_unknown_states_that_matter(self.graph, target)
        context = context_of(read if target in self.graph.annotations.between else whole)
        return read, *self._engine_and_cells(context._replace(hidden=target), read)

    def query(
        self,
        targets: str | Iterable[str],
        *,
        given: Assignment = NOTHING,
        do: Assignment = NOTHING,
        samples: int | None = None,
        seed: int = 0,
    ) -> pd.Series | Predictive:
        """The joint distribution of the targets, once `given` is seen and `do` is set by hand.

        A continuous target is asked of alone, and gives a `Predictive`. That of a time to an
        event is a `SurvivalCurve`.

        In `given`, a label may have a list of states, `["x", "y"]`, or their likelihoods,
        `{"x": 0.8, "y": 0.2}`. A number may have a range, `slice(1, 2)`, which holds both its ends
        and is sampled. In `do`, a label may have the probabilities with which it is set at random.

        With `samples`, it is estimated from so many draws, for a network too dense to sum exactly.
        `attrs["standard_error"]` then lists the error of each probability. A network with
        regressions on numbers is sampled, and a `Predictive` then has a `standard_error` too.

        >>> network = bn.fit_network(bn.load_dataset("coronary"), "Smoking -> Pressure")
        >>> network.query("Pressure", given={"Smoking": "yes"}).round(2).to_dict()
        {'<140': 0.61, '>140': 0.39}
        """
        matched = match_names(as_names(targets), self.graph.nodes, "The targets include")
        names = tuple(dict.fromkeys(matched.values()))
        variables = [self.distributions[name].variable for name in names]
        n = DEFAULT_SAMPLES if samples is None else self._checked_count("samples", samples, 1)
        if not all(variable.is_discrete for variable in variables):
            query = self._query(given, do, names)
            is_exact = query.is_exact and not is_sampling(self._engine)
            if len(names) > 1 or (is_exact and samples is not None):
                raise BnscoreError(
                    "Ask of a continuous variable alone, and without samples. For a joint "
                    "distribution, draw rows with sample."
                )
            if query.is_exact:
                predictive = query.measurement(names[0])
            else:
                predictive = query.estimate_measurement(names[0], n, random_from(seed))
            self._warn_of_extrapolation(query, names)
            return predictive
        states = [variable.states for variable in variables]
        if not names or math.prod(map(len, states)) > MAX_ANSWERS:
            raise BnscoreError(
                f"Give one target or more, with at most {MAX_ANSWERS:,} joint states."
            )
        query = self._query(given, do, names)
        index = pd.MultiIndex.from_product(states, names=names)
        if len(names) == 1:
            index = index.get_level_values(0)
        if samples is None and query.is_exact:
            answer = pd.Series(query.joint(names), index, name="probability")
            self._warn_of_extrapolation(query, names)
            return answer
        probabilities, errors = query.estimate(names, n, random_from(seed))
        answer = pd.Series(probabilities, index, name="probability")
        answer.attrs["standard_error"] = errors.tolist()
        self._warn_of_extrapolation(query, names, is_sampled=True)
        return answer

    def most_probable(self, given: Assignment = NOTHING) -> dict[str, str | float]:
        """The likeliest joint state of all other variables. It need not be each one's likeliest."""
        query = self._query(given, NOTHING, ())
        states = query.likeliest()
        self._warn_of_extrapolation(query, self.graph.nodes)
        return states

    @overload
    def impute(
        self,
        rows: RowsLike,
        draws: None = None,
        *,
        seed: int | None = None,
        likeliest: bool = False,
    ) -> pd.DataFrame: ...

    @overload
    def impute(
        self, rows: RowsLike, draws: int, *, seed: int | None = None
    ) -> list[pd.DataFrame]: ...

    def impute(
        self,
        rows: RowsLike,
        draws: int | None = None,
        *,
        seed: int | None = None,
        likeliest: bool = False,
    ) -> pd.DataFrame | list[pd.DataFrame]:
        """The rows, with their empty cells and absent variables drawn given the other cells.

        For errors that allow for the filling, `draws` gives a list of so many tables, each under
        parameters drawn anew: pool their results by Rubin's rules. `likeliest` fills each row with
        its likeliest joint state instead, which varies too little to be analysed.
        """
        if likeliest and draws is not None:
            raise BnscoreError(f"Give {option('draws')} or {option('likeliest', True)}, not both.")
        if differenced := self._series.differences:
            raise BnscoreError(
                f"The network knows only the changes of {listing(differenced)}, so it imputes "
                f"nothing. Fit one without {option('difference')}."
            )
        read = self._read(rows)
        read.refuse_unknown_states()
        nodes = self.distributions
        imputer = Imputer(
            nodes, read, self.ranges, self.graph.annotations, is_drawing=not likeliest
        )
        filled: pd.DataFrame | list[pd.DataFrame]
        if draws is None:
            filled = imputer.table(nodes, None if likeliest else random_from(seed or 0))
        else:
            most = max(1, MAX_SAMPLED_CELLS // max(1, read.n_rows * len(nodes)))
            random = random_from(seed)
            filled = [
                imputer.table(with_drawn_parameters(nodes, self.observed_shares, random), random)
                for _ in range(check_integer("draws", draws, 1, most))
            ]
        self._warn_of_rows(read, self.graph.nodes)
        return filled

    def sample(
        self,
        n: int,
        *,
        given: Assignment = NOTHING,
        do: Assignment = NOTHING,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """Draw `n` independent rows, once `given` is seen and `do` is set by hand.

        They are exact, except under `given` beside regressions: those are resampled from draws.
        The network of a series draws `n` steps of one, with `do` held in all of them.
        """
        if self._series.depth or (self.graph.annotations.has_season_or_trend and not given):
            return self._sample_series(n, given, do, random_from(seed))
        query = self._query(given, do, self.graph.nodes)
        cells = query.draw(self._checked_count("n", n, 0), random_from(seed))
        if given or do:  # otherwise the rows are just the network, and answer no question
            self._warn_of_extrapolation(query, self.graph.nodes, is_sampled=not given)
        if self.graph.annotations.model == "auto":
            for name in self.ranges.keys() - query.known.keys() - query.given.soft.keys():
                if self.variables[name].has_density:
                    cells[name] = cells[name].clip(*natural_range(*self.ranges[name]))
        columns = {name: as_column(v, cells[name]) for name, v in self.variables.items()}
        for name, variable in self.variables.items():
            if follow_up := variable.follow_up:
                columns[name], statuses = follow_up.as_written(cells[name])
                columns[follow_up.status] = pd.Categorical(statuses)
        return pd.DataFrame(columns)

    def _sample_series(
        self, n: int, given: Assignment, do: Assignment, random: np.random.Generator
    ) -> pd.DataFrame:
        query = Query(self.distributions, self.cuts, NOTHING, do)
        if given or self._series.lagged(query.do.names):
            raise BnscoreError(
                f"A sampled series takes no {option('given')}, and sets no earlier step. To go on "
                "from known steps, use forecast."
            )
        forms = self.graph.annotations.forms.items()
        drifting = [
            v for v, form in forms if form.name == ChangeRegression.name and v not in query.do.names
        ]
        n = check_integer("n", n, 0, MAX_STEPS)
        cells = self._process(query.nodes).drawn(n, drifting, random)
        return pd.DataFrame(
            {n: as_column(v, cells[n]) for n, v in self.variables.items() if n in cells}
        )

    def forecast(self, history: RowsLike, steps: int, *, seed: int | None = 0) -> pd.DataFrame:
        """So many steps on from the last rows of `history`, in its units, and for each subject.

        A measurement has its `mean` and a 95% interval for one run, from `lower` to `upper`. A
        label has a row for each `state`, with its `probability`.
        """
        series = self._series
        if not (series.depth or series.time):
            raise BnscoreError(
                f"A forecast needs a network that was fitted with {option('time')} or "
                f"{option('lags')}."
            )
        read, timeline = read_series(history, self.variables, self.cuts, series)
        read = with_subjects_values(read, self.graph.annotations.between)
        check_integer("steps", steps, 1, max(1, MAX_FORECAST_CELLS // len(read.variables)))
        context = context_of(with_earlier_steps(read, timeline, self.variables, series))
        return self._process(self.distributions).forecast(
            self.observed_shares, (read, timeline), context, steps, random_from(seed)
        )

    def _process(self, nodes: Nodes) -> Process:
        return Process(nodes, self._series, self.graph.annotations.between, self.ranges)

    def _query(self, given: Assignment, do: Assignment, targets: Collection[str]) -> Query:
        query = Query(self.distributions, self.cuts, given, do)
        warn_of_query(query, self.graph, targets)
        return query

    def _warn_of_extrapolation(
        self, query: Query, targets: Collection[str], *, is_sampled: bool = False
    ) -> None:
        """This follows the answer, by which the evidence is known to be possible."""
        question = Question(query.nodes, query.known, 1, targets, is_sampled=is_sampled)
        warn_of_extrapolation(question, self.ranges)

    def _checked_count(self, argument: str, count: int, minimum: int) -> int:
        return check_integer(argument, count, minimum, MAX_SAMPLED_CELLS // len(self.graph.nodes))

    def to_pgmpy(self) -> Any:
        """The same network as a `pgmpy.models.DiscreteBayesianNetwork`."""
        return to_pgmpy(only_tables(self.distributions, "pgmpy's discrete networks"))

    def summary(self) -> Summary:
        rows: list[tuple[object, ...]] = []
        for name in naturally(self.graph.nodes):
            node = self.distributions[name]
            kind = f"({IN_WORDS[node.variable.kind]})"
            states = node.variable.states if node.variable.is_discrete else kind
            rows.append((name, states, node.parents, node.parameter_table().size))
        edges = counted(len(self.graph.edges), "edge")
        title = f"A fitted network of {counted(len(rows), 'variable')} and {edges}"
        headings = ["variable", "states", "parents", "cells"]
        if (subject := self.graph.annotations.subject) is not None:
            headings.append(f"variance between {subject}")
            rows = [(*row, f"{s:.0%}") for row, s in zip(rows, self.subject_shares, strict=True)]
        return Summary(title, tables=[TextTable.of("", headings, rows)])
