"""The sampler's one move: draw anew all the parent sets of a few variables, the *block*.

With the block's parents taken away, each variable descends from some members: its *reach*. All
that matters to cycles is then the reach of a parent set, so the move is to draw a small DAG among
the members (Goudie and Mukherjee, 2016). That covers reversing an edge, and resampling a Markov
blanket. The small DAG is drawn by way of an order of the members, which needs no subtraction but
counts it once for each order that it fits. A Metropolis step on that count makes up for it.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.averaging.exact.sum_kernels import NO_WEIGHT, halved
from bnscore.averaging.mcmc.parent_set_proposals import ParentSetProposals
from bnscore.core.jit import helper
from bnscore.search.parent_sets import END

NEGLIGIBLE = 30  # halvings below the best set of the same reach
BITS_PER_NAT = 1 / math.log(2)


class Room(NamedTuple):
    """A move's working arrays. A large number is a mantissa times a power of two."""

    reaches: np.ndarray  # [variable], and a 0 for END
    hand: np.ndarray  # [member, place]: the parent sets on offer,
    hand_reaches: np.ndarray
    hand_weights: np.ndarray  # and their mantissas, beside the power of their reach
    hand_sizes: np.ndarray
    reach_powers: np.ndarray  # [reach, member]
    mantissas: np.ndarray  # [members, member]: the weight of its sets that reach only those
    powers: np.ndarray
    order_mantissas: np.ndarray  # [members]: the weight of all their orders
    order_powers: np.ndarray
    drawn: np.ndarray  # [member]: its new set
    places: np.ndarray  # [member]: in the new order, from 1
    needs: np.ndarray  # [old or new, member]: the reach of its set
    spare: np.ndarray

    @classmethod
    def allocate(cls, deck: ParentSetProposals, size: int) -> Room:
        n, by_set, by_reach = len(deck.strides), (size, deck.largest_hand), (1 << size, size)
        return cls(
            np.zeros(n + 1, int),
            np.empty(by_set, int),
            np.empty(by_set, int),
            np.empty(by_set),
            np.empty(size, int),
            np.empty(by_reach, int),
            np.empty(by_reach),
            np.empty(by_reach, int),
            np.empty(1 << size),
            np.empty(1 << size, int),
            np.empty(size, int),
            np.empty(size, int),
            np.empty((2, size), int),
            np.empty(n, int),
        )


def draws_per_move(size: int) -> int:
    return 3 * size + 1


@helper
def redraw(
    deck: ParentSetProposals,
    chosen: np.ndarray,
    order: np.ndarray,
    block: np.ndarray,
    beta: float,
    draws: np.ndarray,
    room: Room,
) -> int:
    """Change `chosen`, each variable's set, and `order`, which fits it. Return the sets weighed."""
    size, reaches, weighed = len(block), room.reaches, 0
    reaches[:] = 0
    for member in range(size):
        reaches[block[member]] = 1 << member
    for variable in order:
        if not reaches[variable]:
            reaches[variable] = _reach(deck, chosen[variable], reaches)
    for member in range(size):
        current = chosen[block[member]]
        room.needs[0, member] = _reach(deck, current, reaches)
        weighed += _deal(deck, block[member], current, member, beta, draws[member], room)
    _sum_orders(room, size)
    _draw_block(room, size, draws[size:])
    is_alike = True
    for member in range(size):
        is_alike &= room.needs[0, member] == room.needs[1, member]
    if is_alike or draws[-1] * _count_orders(room, 1) < _count_orders(room, 0):
        for member in range(size):
            chosen[block[member]] = room.drawn[member]
        _mend_order(order, room)
    return weighed


@helper
def _reach(deck: ParentSetProposals, index: int | np.uint64, reaches: np.ndarray) -> int:
    """Unsigned indices spare a test for wrapping."""
    row, place, reach = np.uint64(index), np.uint64(0), 0
    while deck.lists[row, place] != END:
        reach |= reaches[np.uint64(deck.lists[row, place])]
        place += np.uint64(1)
    return reach


@helper
def _deal(
    deck: ParentSetProposals,
    child: int,
    current: int,
    member: int,
    beta: float,
    draw: float,
    room: Room,
) -> int:
    """Weigh a hand of the child's sets that holds its current one, and sum them by reach."""
    stride, start, end = deck.strides[child], deck.starts[child], deck.starts[child + 1]
    slot = deck.first_slots[current] + int(draw * deck.copies[current])
    room.reach_powers[:, member] = NO_WEIGHT
    room.mantissas[:, member] = 0
    count = 0
    for at in range(start + (slot - start) % stride, end, stride):
        index = np.uint64(deck.slots[np.uint64(at)])
        reach = _reach(deck, index, room.reaches)
        bits = BITS_PER_NAT * (beta * deck.merits[index] + deck.charges[index])
        top = room.reach_powers[np.uint64(reach), member]
        if not reach >> member & 1 and bits > top - NEGLIGIBLE:
            room.reach_powers[np.uint64(reach), member] = max(top, int(bits))
            room.hand[member, count], room.hand_reaches[member, count] = index, reach
            room.hand_weights[member, count] = bits
            count += 1
    for place in range(count):
        reach = room.hand_reaches[member, place]
        bits = room.hand_weights[member, place] - room.reach_powers[reach, member]
        weight = np.exp2(bits) if bits > -NEGLIGIBLE else 0.0
        room.hand_weights[member, place] = weight
        room.mantissas[reach, member] += weight
    room.hand_sizes[member] = count
    return int((end - start) // stride)


@helper
def _sum_orders(room: Room, size: int) -> None:
    mantissas, powers = room.mantissas, room.powers
    for members in range(1 << size):
        for member in range(size):
            powers[members, member] = room.reach_powers[members, member]
    for other in range(size):
        for low in range(1 << size):
            if not low >> other & 1:
                high = np.uint64(low | 1 << other)
                for member in range(size):
                    if not high >> np.uint64(member) & np.uint64(1) and mantissas[low, member]:
                        top = max(powers[low, member], powers[high, member])
                        mantissas[high, member] *= halved(top - powers[high, member])
                        mantissas[high, member] += mantissas[low, member] * halved(
                            top - powers[low, member]
                        )
                        powers[high, member] = top
    room.order_mantissas[0], room.order_powers[0] = 1, 0
    for members in range(1, 1 << size):
        top = NO_WEIGHT
        for last in range(size):
            if members >> last & 1:
                rest = np.uint64(members ^ 1 << last)
                top = max(top, room.order_powers[rest] + powers[rest, last])
        room.order_powers[members], room.order_mantissas[members] = top, 0
        for last in range(size):
            room.order_mantissas[members] += _ending_in(room, members, last)


@helper
def _ending_in(room: Room, members: int, last: int) -> float:
    """The part of the members' weight whose orders end in one of them."""
    if not members >> last & 1:
        return 0.0
    rest = np.uint64(members ^ 1 << last)
    drop = room.order_powers[members] - room.order_powers[rest] - room.powers[rest, last]
    return float(room.order_mantissas[rest] * room.mantissas[rest, last] * halved(drop))


@helper
def _draw_block(room: Room, size: int, draws: np.ndarray) -> None:
    """From the back: the last of the members that are left, and then its set."""
    left = (1 << size) - 1
    for step in range(size):
        mass, last = draws[2 * step] * room.order_mantissas[left], 0
        for member in range(size):
            weight = _ending_in(room, left, member)
            if mass >= 0 and weight > 0:
                mass, last = mass - weight, member
        left ^= 1 << last
        room.places[last] = size - step
        mass = draws[2 * step + 1] * room.mantissas[left, last]
        for place in range(room.hand_sizes[last]):
            reach = room.hand_reaches[last, place]
            if not reach & ~left:
                drop = room.powers[left, last] - room.reach_powers[reach, last]
                weight = room.hand_weights[last, place] * halved(drop)
                if weight > 0:
                    room.drawn[last], room.needs[1, last] = room.hand[last, place], reach
                    mass -= weight
                    if mass < 0:
                        break


@helper
def _count_orders(room: Room, which: int) -> float:
    """How many orders of the members fit their old sets, or their new ones."""
    counts, size = room.order_mantissas, len(room.drawn)
    counts[:] = 0
    counts[0] = 1
    for members in range(len(counts)):
        if counts[members]:
            for member in range(size):
                if not members >> member & 1 and not room.needs[which, member] & ~members:
                    counts[members | 1 << member] += counts[members]
    return float(counts[-1])


@helper
def _mend_order(order: np.ndarray, room: Room) -> None:
    """Put each variable after the latest member that it descends from, and change no more."""
    size, latest, spare = len(room.drawn), room.order_powers, room.spare
    for member in range(size):
        for reach in range(1 << member):
            latest[reach | 1 << member] = max(latest[reach], room.places[member])
    for at in range(len(order)):
        spare[at] = order[at]
    at = 0
    for place in range(size + 1):
        for variable in spare:
            if latest[np.uint64(room.reaches[np.uint64(variable)])] == place:
                order[at] = variable
                at += 1
