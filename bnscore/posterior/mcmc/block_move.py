"""The sampler's one move: a Metropolis–Hastings update of the parent sets of a few variables.

Those variables are the *members* of the *block*. Updating them jointly (Goudie and Mukherjee, 2016)
can reverse an edge, or resample a Markov blanket, in one move.

**Acyclicity.** Delete the edges into the members. For a parent set S, let anc(S) be the members
that are in S or are ancestors of it. Give each member j a new set S_j. The result G is acyclic
exactly if some order of the members *fits* it: one in which all of anc(S_j) come before j.

**Proposal.** Each member j has candidate sets with weights w_j, as `parent_set_proposals` explains.
The target is π(G) ∝ Π_j w_j(S_j), over acyclic G. For a subset U of the members, let

    A_j(U) = Σ w_j(S), over j's candidates with anc(S) ⊆ U
    F(U)   = Σ_{j ∈ U} F(U − j) A_j(U − j),  with F(∅) = 1

From U = all members, draw the last member j with weight F(U − j) A_j(U − j), draw its set from the
terms of A_j(U − j), and go on with U − j. That draws an order and a graph together. A graph can
arise from each of the N(G) orders that fit it, so the proposal is q(G) ∝ π(G) N(G). A sum over
DAGs would give π itself, but needs subtraction, which loses digits.

**Acceptance.** Given the candidates, q does not depend on the members' current sets. So this is
an independence sampler, and it moves from G to G′ with probability

    min(1, π(G′) q(G) / (π(G) q(G′))) = min(1, N(G) / N(G′))

The move's only approximation is to drop candidates of negligible weight; see `NEGLIGIBLE`.

In the code, a subset of the members is a bit mask. Weights span too wide a range for floats, so
each is a mantissa times 2 ** exponent. Indices in the inner loops are unsigned, which spares
Numba's test for negative ones.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper
from bnscore.posterior.exact.sum_kernels import NO_WEIGHT, halved
from bnscore.posterior.mcmc.parent_set_proposals import ParentSetProposals
from bnscore.scorer.parent_lists import END

NEGLIGIBLE = 30  # a candidate is dropped this many bits below the best with the same anc(S)
BITS_PER_NAT = 1 / math.log(2)
CURRENT, PROPOSED = range(2)


class BlockWorkspace(NamedTuple):
    """The working arrays of a move."""

    ancestors: np.ndarray  # [variable]: anc of it alone; the last entry, which END indexes, is 0

    n_candidates: np.ndarray  # [member]
    candidates: np.ndarray  # [member, candidate]: the index of the set S
    candidate_ancestors: np.ndarray  # [member, candidate]: anc(S)
    candidate_mantissas: np.ndarray  # [member, candidate]: of w_j(S)
    candidate_exponents: np.ndarray  # [anc(S), member]: shared by the candidates with that anc(S)

    set_mantissas: np.ndarray  # [U, member]: of A_j(U)
    set_exponents: np.ndarray
    order_mantissas: np.ndarray  # [U]: of F(U)
    order_exponents: np.ndarray

    proposed_sets: np.ndarray  # [member]
    proposed_places: np.ndarray  # [member]: its place in the order drawn, from 1
    member_ancestors: np.ndarray  # [CURRENT or PROPOSED, member]: anc(S_j)
    order_counts: np.ndarray  # [U]: how many orders of U fit

    latest_places: np.ndarray  # [U]: the last proposed place among U, or 0 if U is empty
    old_order: np.ndarray  # of all the variables

    @classmethod
    def allocate(cls, proposals: ParentSetProposals, size: int) -> BlockWorkspace:
        n_subsets = 1 << size
        by_candidate = (size, proposals.max_candidates)
        by_subset = (n_subsets, size)
        return cls(
            ancestors=np.zeros(proposals.n_variables + 1, int),
            n_candidates=np.empty(size, int),
            candidates=np.empty(by_candidate, int),
            candidate_ancestors=np.empty(by_candidate, int),
            candidate_mantissas=np.empty(by_candidate),
            candidate_exponents=np.empty(by_subset, int),
            set_mantissas=np.empty(by_subset),
            set_exponents=np.empty(by_subset, int),
            order_mantissas=np.empty(n_subsets),
            order_exponents=np.empty(n_subsets, int),
            proposed_sets=np.empty(size, int),
            proposed_places=np.empty(size, int),
            member_ancestors=np.empty((2, size), int),
            order_counts=np.empty(n_subsets),
            latest_places=np.zeros(n_subsets, int),
            old_order=np.empty(proposals.n_variables, int),
        )


def uniforms_per_move(size: int) -> int:
    """Each member needs three (its offset, its place, its set), and the acceptance needs one."""
    return 3 * size + 1


@helper
def update_block(
    proposals: ParentSetProposals,
    chosen: np.ndarray,
    order: np.ndarray,
    block: np.ndarray,
    beta: float,
    uniforms: np.ndarray,
    space: BlockWorkspace,
) -> int:
    """Make one move, and return about how many candidates it weighed.

    The graph is changed in place: `chosen` has each variable's set, and `order` is topological.
    """
    size = len(block)
    _find_ancestors(proposals, chosen, order, block, space.ancestors)
    n_weighed = 0
    for member in range(size):
        child = block[member]
        current = chosen[child]
        space.member_ancestors[CURRENT, member] = _set_ancestors(
            proposals, current, space.ancestors
        )
        n_weighed += _weigh_candidates(
            proposals, child, current, member, beta, uniforms[member], space
        )
    _sum_over_sets(space, size)
    _sum_over_orders(space, size)
    _propose(space, size, uniforms[size:])
    if _is_accepted(space, size, uniforms[-1]):
        for member in range(size):
            chosen[block[member]] = space.proposed_sets[member]
        _repair_order(order, space)
    return n_weighed


@helper
def _find_ancestors(
    proposals: ParentSetProposals,
    chosen: np.ndarray,
    order: np.ndarray,
    block: np.ndarray,
    ancestors: np.ndarray,
) -> None:
    """Fill in anc for each variable. A member has lost its parents, so it has only itself."""
    ancestors[:] = 0
    for member in range(len(block)):
        ancestors[block[member]] = 1 << member
    for variable in order:
        if not ancestors[variable]:
            ancestors[variable] = _set_ancestors(proposals, chosen[variable], ancestors)


@helper
def _set_ancestors(
    proposals: ParentSetProposals, index: int | np.uint64, ancestors: np.ndarray
) -> int:
    """anc(S), for the set with this index."""
    row = np.uint64(index)
    place = np.uint64(0)
    union = 0
    while proposals.lists[row, place] != END:
        union |= ancestors[np.uint64(proposals.lists[row, place])]
        place += np.uint64(1)
    return union


@helper
def _weigh_candidates(
    proposals: ParentSetProposals,
    child: int,
    current: int,
    member: int,
    beta: float,
    uniform: float,
    space: BlockWorkspace,
) -> int:
    """Draw a member's offset, and list its candidates. Return about how many were weighed.

    `set_mantissas[U, member]` is left with the total of those whose anc(S) is exactly U.
    """
    stride = proposals.strides[child]
    start = proposals.starts[child]
    end = proposals.starts[child + 1]
    current_slot = proposals.first_slots[current] + int(uniform * proposals.slot_counts[current])
    offset = (current_slot - start) % stride

    # The first pass stores each log₂ weight, and finds the largest for each anc(S).
    space.candidate_exponents[:, member] = NO_WEIGHT
    space.set_mantissas[:, member] = 0
    count = 0
    for slot in range(start + offset, end, stride):
        index = np.uint64(proposals.slots[np.uint64(slot)])
        ancestors = _set_ancestors(proposals, index, space.ancestors)
        bits = BITS_PER_NAT * (beta * proposals.tempered[index] + proposals.untempered[index])
        exponent = space.candidate_exponents[np.uint64(ancestors), member]
        closes_cycle = (ancestors >> member) & 1
        if not closes_cycle and bits > exponent - NEGLIGIBLE:
            space.candidate_exponents[np.uint64(ancestors), member] = max(exponent, int(bits))
            space.candidates[member, count] = index
            space.candidate_ancestors[member, count] = ancestors
            space.candidate_mantissas[member, count] = bits
            count += 1
    space.n_candidates[member] = count

    # The second turns the logarithms into mantissas.
    for candidate in range(count):
        ancestors = space.candidate_ancestors[member, candidate]
        exponent = space.candidate_exponents[ancestors, member]
        bits = space.candidate_mantissas[member, candidate] - exponent
        mantissa = np.exp2(bits) if bits > -NEGLIGIBLE else 0.0
        space.candidate_mantissas[member, candidate] = mantissa
        space.set_mantissas[ancestors, member] += mantissa
    return int((end - start) // stride)


@helper
def _sum_over_sets(space: BlockWorkspace, size: int) -> None:
    """Compute A_j(U), by adding the total of each subset into its supersets, a bit at a time."""
    mantissas = space.set_mantissas
    exponents = space.set_exponents
    for subset in range(1 << size):
        for member in range(size):
            exponents[subset, member] = space.candidate_exponents[subset, member]
    for bit in range(size):
        for low in range(1 << size):
            if not (low >> bit) & 1:
                high = np.uint64(low | (1 << bit))
                for member in range(size):
                    is_inside = (high >> np.uint64(member)) & np.uint64(1)
                    if not is_inside and mantissas[low, member]:
                        top = max(exponents[low, member], exponents[high, member])
                        mantissas[high, member] *= halved(top - exponents[high, member])
                        added = mantissas[low, member] * halved(top - exponents[low, member])
                        mantissas[high, member] += added
                        exponents[high, member] = top


@helper
def _sum_over_orders(space: BlockWorkspace, size: int) -> None:
    """Compute F(U). Its exponent is the largest among its terms."""
    space.order_mantissas[0] = 1
    space.order_exponents[0] = 0
    for subset in range(1, 1 << size):
        top = NO_WEIGHT
        for last in range(size):
            if (subset >> last) & 1:
                rest = np.uint64(subset ^ (1 << last))
                top = max(top, space.order_exponents[rest] + space.set_exponents[rest, last])
        space.order_exponents[subset] = top
        space.order_mantissas[subset] = 0
        for last in range(size):
            space.order_mantissas[subset] += _weight_as_last(space, subset, last)


@helper
def _weight_as_last(space: BlockWorkspace, subset: int, last: int) -> float:
    """The term F(U − j) A_j(U − j) for j = `last`, as a part of the mantissa of F(U)."""
    if not (subset >> last) & 1:
        return 0.0
    rest = np.uint64(subset ^ (1 << last))
    drop = space.order_exponents[subset] - space.order_exponents[rest]
    drop -= space.set_exponents[rest, last]
    return float(space.order_mantissas[rest] * space.set_mantissas[rest, last] * halved(drop))


@helper
def _propose(space: BlockWorkspace, size: int, uniforms: np.ndarray) -> None:
    """Draw from q: the last of the members not yet placed, then its set, and so on backwards."""
    unplaced = (1 << size) - 1
    for step in range(size):
        last = _draw_last(space, size, unplaced, uniforms[2 * step])
        unplaced ^= 1 << last
        space.proposed_places[last] = size - step
        _draw_set(space, last, unplaced, uniforms[2 * step + 1])


@helper
def _draw_last(space: BlockWorkspace, size: int, subset: int, uniform: float) -> int:
    """Draw the member that comes last in a subset, from the terms of F(U)."""
    mass = uniform * space.order_mantissas[subset]
    last = 0
    for member in range(size):
        weight = _weight_as_last(space, subset, member)
        if mass >= 0 and weight > 0:
            mass -= weight
            last = member
    return last


@helper
def _draw_set(space: BlockWorkspace, member: int, earlier: int, uniform: float) -> None:
    """Draw a member's proposed set from the terms of A_j(U), where U is the earlier members."""
    mass = uniform * space.set_mantissas[earlier, member]
    for candidate in range(space.n_candidates[member]):
        ancestors = space.candidate_ancestors[member, candidate]
        if not ancestors & ~earlier:
            exponent = space.candidate_exponents[ancestors, member]
            drop = space.set_exponents[earlier, member] - exponent
            weight = space.candidate_mantissas[member, candidate] * halved(drop)
            if weight > 0:
                space.proposed_sets[member] = space.candidates[member, candidate]
                space.member_ancestors[PROPOSED, member] = ancestors
                mass -= weight
                if mass < 0:
                    break


@helper
def _is_accepted(space: BlockWorkspace, size: int, uniform: float) -> bool:
    """The Metropolis–Hastings test. If no anc(S_j) changes, N(G′) = N(G) without counting."""
    for member in range(size):
        if space.member_ancestors[CURRENT, member] != space.member_ancestors[PROPOSED, member]:
            return uniform * _count_orders(space, PROPOSED) < _count_orders(space, CURRENT)
    return True


@helper
def _count_orders(space: BlockWorkspace, graph: int) -> float:
    """N(G), for the CURRENT graph or the PROPOSED one."""
    size = len(space.proposed_sets)
    counts = space.order_counts
    counts[:] = 0
    counts[0] = 1
    for placed in range(len(counts)):
        if counts[placed]:
            for member in range(size):
                is_placed = (placed >> member) & 1
                if not is_placed and not space.member_ancestors[graph, member] & ~placed:
                    counts[placed | (1 << member)] += counts[placed]
    return float(counts[-1])


@helper
def _repair_order(order: np.ndarray, space: BlockWorkspace) -> None:
    """Make the order topological again, by a stable sort on each variable's latest member."""
    size = len(space.proposed_sets)
    latest = space.latest_places
    for member in range(size):
        for subset in range(1 << member):
            latest[subset | (1 << member)] = max(latest[subset], space.proposed_places[member])
    for position in range(len(order)):
        space.old_order[position] = order[position]
    position = 0
    for place in range(size + 1):
        for variable in space.old_order:
            if latest[np.uint64(space.ancestors[np.uint64(variable)])] == place:
                order[position] = variable
                position += 1
