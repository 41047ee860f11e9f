"""`Network`: a graph with a distribution for each variable."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from bnscore.core.arguments import check_integer
from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.errors import BnscoreError
from bnscore.core.names import as_names, match_name, match_names, naturally
from bnscore.core.phrases import counted, listing
from bnscore.data.bins import Cuts, cuts_behind
from bnscore.evidence.predictive import Predictive, random_from
from bnscore.graph.dag import DAG
from bnscore.inference import conditional_normal_engine
from bnscore.inference.new_rows import Rows
from bnscore.inference.pgmpy_export import to_pgmpy
from bnscore.inference.queries import Assignment, Query
from bnscore.io.tables.labels import as_text
from bnscore.io.tables.sourced_frame import RowsLike
from bnscore.nodes.model import Distribution

MAX_SAMPLED_CELLS = 1_000_000_000
MAX_ANSWERS = 1_000_000
NOTHING: Assignment = MappingProxyType({})


@dataclass(frozen=True, eq=False, repr=False)
class Network(Displayed):
    """A fitted Bayesian network.

    Wherever it takes `rows`, they are a DataFrame, a path, or a mapping from variable to state.
    """

    graph: DAG
    distributions: Mapping[str, Distribution]
    cuts: Cuts = field(default_factory=dict)  # by which a number in a new row finds its bin

    def __post_init__(self) -> None:
        ordered = {name: self.distributions[name] for name in self.graph.topological_order()}
        object.__setattr__(self, "distributions", ordered)
        cuts = {name: cuts_behind(d.states, self.cuts.get(name)) for name, d in ordered.items()}
        object.__setattr__(self, "cuts", {name: at for name, at in cuts.items() if at is not None})

    @property
    def states(self) -> dict[str, tuple[str, ...]]:
        """The states of each discrete variable."""
        return {name: states for name, states in self._all_states.items() if states}

    @property
    def continuous(self) -> tuple[str, ...]:
        """The continuous variables."""
        return tuple(name for name, states in self._all_states.items() if not states)

    @property
    def _all_states(self) -> dict[str, tuple[str, ...]]:
        return {name: self.distributions[name].states for name in self.graph.nodes}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Each variable's table: a column for each state, a row for each state of its parents.

        A continuous variable's columns are its intercept, its slopes and its noise.
        """
        known, tables = self.states, {}
        for name in self.graph.nodes:
            table = self.distributions[name]
            (states, rows), parents = table.listed(), table.index_parents
            given = [known[parent] for parent in parents]
            index = pd.MultiIndex.from_product(given, names=parents) if parents else None
            if index is not None and len(parents) == 1:
                index = index.get_level_values(0)
            tables[name] = pd.DataFrame(rows, index, pd.Index(states, name=name), copy=True)
        return tables

    def log_probability(self, rows: RowsLike) -> np.ndarray:
        """ln p(row) for each row, with its unobserved variables summed out."""
        read = Rows.read(rows, self._all_states, self.cuts)
        read.refuse_strange(read.strange)
        return conditional_normal_engine.log_probabilities(
            self.distributions, read.codes, len(read.table.frame)
        )

    def predict_proba(self, rows: RowsLike, target: str) -> pd.DataFrame:
        """The distribution of `target` in each row, given its other cells that are observed."""
        target = match_name(target, self.graph.nodes, "target names")
        if not (states := self._all_states[target]):
            raise BnscoreError(
                f"{target!r} is continuous: use predict, as of fit_network's result."
            )
        read = self._read_for(rows, target)
        index = read.table.frame.index
        chances, logs = conditional_normal_engine.posteriors(
            self.distributions, read.codes, len(index), (target,)
        )
        read.refuse_impossible(logs)
        return pd.DataFrame(chances, index, pd.Index(states, name=target))

    def predict(self, rows: RowsLike, target: str) -> Predictive:
        """The same for a continuous `target`."""
        if self._all_states[target := match_name(target, self.graph.nodes, "target names")]:
            raise BnscoreError(f"{target!r} is discrete: use predict_proba.")
        read = self._read_for(rows, target)
        found, logs = conditional_normal_engine.predictive(
            self.distributions, read.codes, len(read.table.frame), target
        )
        read.refuse_impossible(logs)
        return found

    def _read_for(self, rows: RowsLike, target: str) -> Rows:
        read = Rows.read(rows, self._all_states, self.cuts, ignored=target)
        read.excuse_strange(self.graph, target)
        return read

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

        A continuous target is asked of alone, and gives a `Predictive`.

        With `samples`, it is estimated from so many draws, for a network too dense to sum exactly.
        `attrs["standard_error"]` then lists the error of each probability.

        >>> network = bn.fit_network(bn.load_dataset("coronary"), "Smoking -> Pressure")
        >>> network.query("Pressure", given={"Smoking": "yes"}).round(2).to_dict()
        {'<140': 0.61, '>140': 0.39}
        """
        names = tuple(
            dict.fromkeys(
                match_names(as_names(targets), self.graph.nodes, "The targets include").values()
            )
        )
        states = [self.distributions[name].states for name in names]
        if not all(states):
            if len(names) > 1 or samples is not None:
                raise BnscoreError(
                    "Ask of a continuous variable alone, and without samples. For a joint "
                    "distribution, draw rows with sample."
                )
            return self._situation(given, do, names).measurement(names[0])
        if not names or math.prod(map(len, states)) > MAX_ANSWERS:
            raise BnscoreError(
                f"Give one target or more, with at most {MAX_ANSWERS:,} joint states."
            )
        situation = self._situation(given, do, names)
        index = pd.MultiIndex.from_product(states, names=names)
        index = index if len(names) > 1 else index.get_level_values(0)
        if samples is None:
            return pd.Series(situation.joint(names), index, name="probability")
        chances, errors = situation.estimate(
            names, self._count(samples, "samples", 1), random_from(seed)
        )
        answer = pd.Series(chances, index, name="probability")
        answer.attrs["standard_error"] = errors.tolist()
        return answer

    def most_probable(self, given: Assignment = NOTHING) -> dict[str, str | float]:
        """The likeliest joint state of all other variables. It need not be each one's likeliest."""
        return self._situation(given, NOTHING, ()).likeliest()

    def impute(self, rows: RowsLike) -> pd.DataFrame:
        """The rows, with their empty cells and absent variables at their likeliest joint states."""
        read = Rows.read(rows, self._all_states, self.cuts)
        read.refuse_strange(read.strange)
        frame = read.table.frame
        filled, logs = conditional_normal_engine.completions(
            self.distributions, read.codes, len(frame)
        )
        read.refuse_impossible(logs)
        columns = dict(frame.items())
        for name, states in self._all_states.items():
            column = read.columns.get(name, name)
            if not states:
                columns[column] = filled[name]
                continue
            found = np.array(states, object)[filled[name]]
            if name in read.columns:  # what the user wrote stays, such as a number in a bin
                written = np.asarray(as_text(frame[column]), object)
                found = np.where(pd.isna(written), found, written)
            columns[column] = pd.Categorical(found)
        return pd.DataFrame(columns, frame.index)

    def sample(
        self,
        n: int,
        *,
        given: Assignment = NOTHING,
        do: Assignment = NOTHING,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """Draw `n` independent rows, exactly, once `given` is seen and `do` is set by hand."""
        codes = self._situation(given, do, self.graph.nodes).draw(
            self._count(n, "n", 0), random_from(seed)
        )
        return pd.DataFrame(
            {
                v: pd.Categorical.from_codes(codes[v], s) if s else codes[v]
                for v, s in self._all_states.items()
            }
        )

    def _situation(self, given: Assignment, do: Assignment, targets: Collection[str]) -> Query:
        situation = Query(self.distributions, self.cuts, given, do)
        situation.warn_of_kinds(targets)
        situation.warn_of_directions(self.graph, targets)
        return situation

    def _count(self, n: int, name: str, least: int) -> int:
        return check_integer(name, n, least, MAX_SAMPLED_CELLS // len(self.graph.nodes))

    def to_pgmpy(self) -> Any:
        """The same network as a `pgmpy.models.DiscreteBayesianNetwork`."""
        tables, lines = conditional_normal_engine.split(self.distributions)
        if lines:
            raise BnscoreError(
                f"pgmpy's discrete networks cannot hold the continuous {listing(lines)}."
            )
        return to_pgmpy(tables)

    def summary(self) -> Summary:
        tables = self.distributions
        rows = [
            (v, tables[v].states or "(continuous)", tables[v].parents, tables[v].listed()[1].size)
            for v in naturally(self.graph.nodes)
        ]
        edges = counted(len(self.graph.edges), "edge")
        title = f"A fitted network of {counted(len(tables), 'variable')} and {edges}"
        return Summary(
            title, tables=[TextTable.of("", ["variable", "states", "parents", "cells"], rows)]
        )
