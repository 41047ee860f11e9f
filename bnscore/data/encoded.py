"""A table as integer codes: what counting works on."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.data.bins import Cuts
from bnscore.data.experiments import Experiments
from bnscore.data.family import Family
from bnscore.data.fingerprints import digests, scrambled
from bnscore.data.joint_states import OccupiedCells, joint_ranks, representatives
from bnscore.data.moment_cache import MomentCache
from bnscore.data.moments import AnyFamily

LARGEST_TABLE = 10**250  # cells; the scores of a larger one overflow a float


@dataclass(frozen=True, eq=False)
class Encoded:
    """Variables are numbered in the order of their names, so that column order never matters."""

    names: tuple[str, ...]
    states: tuple[tuple[str, ...], ...]
    codes: np.ndarray  # [variable, row], of the type that `code_type_for` gives; a gap has the size
    weights: np.ndarray | None  # positive, as `read_weights` gives them; None counts each row once
    cuts: Cuts = field(default_factory=dict)  # of the variables that were cut into bins
    hidden: tuple[str, ...] = ()  # the variables that no row shows
    # The values of the continuous variables. Each has one nameless state, so that no table grows.
    measured: Mapping[str, np.ndarray] = field(default_factory=dict)
    experiments: Experiments | None = None

    @cached_property
    def sizes(self) -> list[int]:
        return [len(labels) for labels in self.states]

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def has_gaps(self) -> bool:
        return bool((self.codes.max(axis=1, initial=0) == self.sizes).any())

    @cached_property
    def gap_counts(self) -> dict[str, float]:
        """Of each variable with a gap, the number of observations that lack it."""
        lacking = (self.row_weights[codes < 0].sum().item() for codes in self.signed().values())
        return {name: count for name, count in zip(self.names, lacking, strict=True) if count}

    def signed(self) -> dict[str, np.ndarray]:
        """Each variable's codes, with −1 for a gap."""
        columns = zip(self.names, self.codes, self.sizes, strict=True)
        return {name: np.where(own < size, own, np.int32(-1)) for name, own, size in columns}

    @cached_property
    def n_samples(self) -> float:
        total: float = self.codes.shape[1] if self.weights is None else self.weights.sum().item()
        return total

    @property
    def n_rows(self) -> int:
        return int(self.codes.shape[1])

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(self.codes.shape[1], np.int64) if self.weights is None else self.weights

    def unused_states(self) -> list[list[int]]:
        """For each variable, the codes that no row has."""
        unused = []
        for codes, size in zip(self.codes, self.sizes, strict=True):
            if codes.itemsize == 1:  # a search that ends at the first find, which is soon
                cells = codes.tobytes()
                unused.append([code for code in range(size) if code not in cells])
            else:
                unused.append(
                    np.flatnonzero(np.bincount(codes, minlength=size)[:size] == 0).tolist()
                )
        return unused

    @cached_property
    def set_by_hand(self) -> frozenset[str]:
        """The variables that some experiment sets."""
        return frozenset().union(*self.experiments.targets) if self.experiments else frozenset()

    @cached_property
    def always_set(self) -> list[str]:
        return [name for name in sorted(self.set_by_hand) if not self.is_left_alone(name).any()]

    def is_left_alone(self, name: str) -> np.ndarray:
        """For each row, whether the variable follows its own mechanism there."""
        if self.experiments is None:
            return np.ones(self.n_rows, bool)
        targets, of_rows = self.experiments
        return np.asarray(np.array([name not in own for own in targets])[of_rows])

    def rows_key(self, child: int) -> int | None:
        """Equal for children toward whose families the same rows count."""
        return child if self.names[child] in self.set_by_hand else None

    def counting_for(self, child: int) -> Encoded:
        """The codes of those rows that count toward a family."""
        plain = replace(self, measured={}, experiments=None)
        if self.names[child] not in self.set_by_hand:
            return plain
        return plain.reweighted(self.row_weights * self.is_left_alone(self.names[child]))

    def families(self, wanted: Iterable[tuple[int, Sequence[int]]]) -> list[AnyFamily]:
        return [self.family(child, parents) for child, parents in wanted]

    def family(self, child: int, parents: Sequence[int]) -> AnyFamily:
        """The statistics of a family whose parents are in ascending order."""
        name, members = self.names[child], [*parents, child]
        if math.prod(self.sizes[member] for member in members) > LARGEST_TABLE:
            raise BnscoreError(
                f"The {len(parents):,} parents of {name!r} give it a table of more than "
                f"{LARGEST_TABLE:.0e} cells, which is the limit."
            )
        if self.has_gaps and any(self.names[member] in self.gap_counts for member in members):
            raise BnscoreError(f"The family of {name!r} has gaps, and so no counts.")
        if name in self.measured:
            return self.measurements.family(child, parents)
        if numeric := [self.names[p] for p in parents if self.names[p] in self.measured]:
            parent = numeric[0]
            raise BnscoreError(
                f"{parent!r} is continuous, and cannot be a parent of {name!r}: a discrete "
                f"variable has only discrete parents. Turn the edge round, or cut {parent!r} into "
                "bins."
            )
        rows = self.counting_for(child) if name in self.set_by_hand else self
        return rows.counted_family(child, parents)

    def counted_family(self, child: int, parents: Sequence[int]) -> Family:
        members = [*parents, child]
        r, q = self.sizes[child], math.prod(self.sizes[parent] for parent in parents)
        cell_of_row = self.ranks(members)
        cell_codes = self.codes[np.array(members)[:, None], representatives(cell_of_row)]
        starts_row = np.ones(cell_codes.shape[1], bool)
        starts_row[1:] = (cell_codes[:-1, 1:] != cell_codes[:-1, :-1]).any(axis=0)
        rows, parent_codes = np.cumsum(starts_row) - 1, cell_codes[:-1, starts_row]
        occupied = OccupiedCells(self._tally(cell_of_row), rows, cell_codes[-1], parent_codes)
        names = tuple(self.names[parent] for parent in parents)
        labels = tuple(self.states[member] for member in members)
        return Family(self.names[child], names, r, q, self.n_samples, occupied, labels)

    @cached_property
    def measurements(self) -> MomentCache:
        return MomentCache(self.distinct())

    @property
    def is_whole(self) -> bool:
        """Whether every weight is a whole number."""
        return self.weights is None or self.weights.dtype.kind == "i"

    def _tally(self, ranks: np.ndarray) -> np.ndarray:
        return np.bincount(ranks, self.weights).astype(np.int64 if self.is_whole else float)

    def ranks(self, variables: Sequence[int]) -> np.ndarray:
        columns = [self.codes[variable] for variable in variables]
        return joint_ranks(
            columns, [self.sizes[v] + self.has_gaps for v in variables], self.codes.shape[1]
        )

    def distinct(self) -> Encoded:
        """Each different row once, with a weight, in an order that the given order cannot sway."""
        ranks = self.ranks([v for v, size in enumerate(self.sizes) if size > 1 or self.has_gaps])
        experiments = [self.experiments.of_rows] if self.experiments else []
        for column in [*self.measured.values(), *experiments]:
            # One column of measurements mostly tells all apart.
            if ranks.max(initial=0) + 1 < self.n_rows:
                places = np.unique(column, return_inverse=True)[1]
                ranks = joint_ranks([ranks, places], [self.n_rows] * 2, self.n_rows)
        return self.take(representatives(ranks), self._tally(ranks))

    def take(self, rows: np.ndarray, weights: np.ndarray) -> Encoded:
        """Some of the rows, under new weights."""
        tests = self.experiments
        return replace(
            self,
            codes=self.codes.take(rows, 1),
            weights=weights,
            measured={name: values[rows] for name, values in self.measured.items()},
            experiments=tests and tests._replace(of_rows=tests.of_rows[rows]),
        )

    def gathered(self) -> Encoded:
        """The rows in this process."""
        return self

    def resampled(self, size: float, random: np.random.Generator) -> Encoded:
        """So many observations, drawn with replacement."""
        return self.reweighted(random.multinomial(round(size), self.row_weights / self.n_samples))

    def reweighted(self, weights: np.ndarray) -> Encoded:
        """The same rows and states under new counts, of which some may be zero."""
        kept = np.flatnonzero(weights)
        return self.take(kept, weights[kept])

    @cached_property
    def fingerprint(self) -> str:
        """Equal for tables with the same rows, in any order of rows, columns and states."""
        return f"{self.checksum():016x} {self.n_samples:.12g}"

    def checksum(self) -> int:
        """That of a table in parts is the sum of theirs, modulo 2⁶⁴."""
        steps = self.row_weights if self.is_whole else self.row_weights / math.ulp(self.n_samples)
        return int((self.row_hashes() * steps.astype(np.uint64)).sum())

    def row_hashes(self) -> np.ndarray:
        hashes = np.zeros(self.n_rows, np.uint64)
        for name, labels, codes in zip(self.names, self.states, self.codes, strict=True):
            of_codes = np.append(digests((name, s) for s in labels), np.uint64(0))  # 0 for a gap
            hashes += of_codes[codes]
        for name, values in self.measured.items():
            hashes += scrambled((np.nan_to_num(values) + 0.0).view(np.uint64) + digests([name]))
        if self.experiments and self.set_by_hand:
            hashes += digests(map(sorted, self.experiments.targets))[self.experiments.of_rows]
        return scrambled(hashes)  # or their sum would see only each column's own counts

    def of_variables(self, variables: Sequence[int]) -> Encoded:
        names = tuple(self.names[variable] for variable in variables)
        states = tuple(self.states[variable] for variable in variables)
        return Encoded(names, states, self.codes[list(variables)], self.weights)


def merged(parts: Sequence[Encoded], states: tuple[tuple[str, ...], ...]) -> Encoded:
    """The distinct rows of tables with the same variables, in the codes of `states`."""
    codes = np.empty((len(states), sum(part.n_rows for part in parts)), code_type_for(states))
    for variable, labels in enumerate(states):
        code_of = {label: code for code, label in enumerate(labels)}
        recodings = (np.array([code_of[s] for s in part.states[variable]]) for part in parts)
        recoded = [new[part.codes[variable]] for new, part in zip(recodings, parts, strict=True)]
        codes[variable] = np.concatenate(recoded)
    weights = np.concatenate([part.row_weights for part in parts])
    return Encoded(parts[0].names, states, codes, weights).distinct()


def code_type_for(states: Iterable[Sequence[str]]) -> type[np.unsignedinteger]:
    return np.uint8 if max(map(len, states)) < 256 else np.uint16
