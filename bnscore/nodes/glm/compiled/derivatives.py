"""The compiled twins of the likelihoods' `derivatives`.

Here θ has the *extras* first: the parameters that no predictor holds, such as an ordinal's cuts.
Then come each slot's weights, from the constant's on. Only a curvature's lower triangle is filled.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bnscore.core.jit import helper, routine
from bnscore.core.special import HALF_LOG_2PI
from bnscore.glm.likelihoods.sinh_arcsinh import MAX_ANGLE
from bnscore.nodes.glm.compiled.slots import MAX_SLOTS
from bnscore.nodes.glm.compiled.vector_math import (
    PADDING,
    aligned_zeros,
    combine,
    copy_first,
    exp,
    log,
    weighted_products,
    weighted_sum,
)

SOFTMAX, ORDINAL, NEGATIVE_BINOMIAL, SINH_ARCSINH, HAZARDS = range(5)
MAX_STATES = 24
MAX_PARAMETERS = 400


class GeneralisedChild(NamedTuple):
    likelihood: int
    n_extras: int
    width: int
    has_constant: bool  # or else the extras leave its weight nothing to do
    constant: float  # of the log-likelihood, in the user's units
    start: np.ndarray  # the extras, and the constant's weights
    y: np.ndarray  # [row]; a measurement or a time is in standard units
    weights: np.ndarray
    contrasts: np.ndarray  # of any states
    values: np.ndarray  # the distinct ones of a count, or where each piece of a hazard starts
    counts: np.ndarray  # the weight of each state or value, or of each piece's events


class Rows(NamedTuple):
    """The family's rows, and what the likelihood last worked out from them."""

    y: np.ndarray
    weights: np.ndarray
    ones: np.ndarray
    eta: np.ndarray  # [predictor, row]
    log_densities: np.ndarray  # [row], but for terms that are free of η
    slopes: np.ndarray  # [predictor, row], and then each extra's curvature with a lone predictor
    bends: np.ndarray  # [row], weighted
    by_state: np.ndarray  # [state, row]
    gradient: np.ndarray
    curvature: np.ndarray
    products: np.ndarray
    notes: np.ndarray  # a few vectors of scratch
    jacobian: np.ndarray  # [cut, extra]

    @classmethod
    def allocate(cls, n_rows: int) -> Rows:
        eta, slopes, by_state = (aligned_zeros(2 * MAX_STATES + PADDING, n_rows) for _ in range(3))
        y, weights, log_densities, bends = aligned_zeros(4, n_rows)
        return cls(
            y=y,
            weights=weights,
            ones=np.ones(n_rows),
            eta=eta,
            log_densities=log_densities,
            slopes=slopes,
            bends=bends,
            by_state=by_state,
            gradient=np.zeros(MAX_PARAMETERS),
            curvature=np.zeros((MAX_PARAMETERS, MAX_PARAMETERS)),
            products=np.zeros((MAX_SLOTS + PADDING, MAX_SLOTS + PADDING)),
            notes=np.zeros((5, MAX_SLOTS)),
            jacobian=np.zeros((MAX_STATES, MAX_STATES)),
        )


@helper
def derivatives(
    child: GeneralisedChild, rows: Rows, theta: np.ndarray, x: np.ndarray, n_slots: int, n: int
) -> float:
    """Return the log-likelihood of the n rows, and leave the rest in `rows`."""
    predict(child, rows, theta, x, n_slots, n)
    value = of_each_row(child, rows, theta, n)
    sum_over_rows(child, rows, x, n_slots, n)
    return value


@helper
def predict(
    child: GeneralisedChild, rows: Rows, theta: np.ndarray, x: np.ndarray, n_slots: int, n: int
) -> None:
    for predictor in range(child.width):
        for slot in range(n_slots):
            rows.notes[0, slot] = theta[child.n_extras + slot * child.width + predictor]
        combine(rows.eta[predictor], rows.notes[0], x, n_slots, n)


@routine
def of_each_row(child: GeneralisedChild, rows: Rows, theta: np.ndarray, n: int) -> float:
    """The log-likelihood at `rows.eta`, with the derivatives in η and among the extras."""
    if child.likelihood == SOFTMAX:
        value = _softmax(child, rows, n)
    elif child.likelihood == ORDINAL:
        value = _ordinal(child, rows, theta, n)
    elif child.likelihood == NEGATIVE_BINOMIAL:
        value = _negative_binomial(child, rows, theta[0], n)
    elif child.likelihood == HAZARDS:
        value = _hazards(child, rows, theta, n)
    else:
        value = _sinh_arcsinh(rows, theta, n)
    return value + child.constant + weighted_sum(rows.weights, rows.log_densities, n)


@routine
def sum_over_rows(child: GeneralisedChild, rows: Rows, x: np.ndarray, n_slots: int, n: int) -> None:
    first, width, products = child.n_extras, child.width, rows.products
    weighted_products(products, rows.weights, rows.slopes, 0, width + first, x, n_slots, n)
    for slot in range(n_slots):
        for predictor in range(width):
            rows.gradient[first + slot * width + predictor] = products[predictor, slot]
        for extra in range(first):
            rows.curvature[first + slot, extra] = products[1 + extra, slot]
    for p in range(width):
        for q in range(p + 1):
            bend_between(child, rows, p, q, n)
            weighted_products(products, rows.bends, x, 0, n_slots, x, 0, n)
            for a in range(n_slots):
                for b in range(a + 1):
                    i, j = first + a * width, first + b * width
                    rows.curvature[i + p, j + q] = rows.curvature[i + q, j + p] = products[a, b]
    if child.likelihood == ORDINAL:
        _from_cuts_to_logits(child, rows, n_slots)
    if not child.has_constant:
        rows.gradient[first] = 0
        for other in range(first + n_slots):
            rows.curvature[first, other] = rows.curvature[other, first] = 0


@routine
def bend_between(child: GeneralisedChild, rows: Rows, p: int, q: int, n: int) -> None:
    """Leave in `rows.bends` the curvature of two predictors: the covariance of their contrasts."""
    if child.likelihood != SOFTMAX:
        return
    for state in range(child.width + 1):
        rows.notes[0, state] = child.contrasts[p, state] * child.contrasts[q, state]
    bends, weights = rows.bends, rows.weights
    combine(bends, rows.notes[0], rows.by_state, child.width + 1, n)
    first, second = rows.slopes[child.width + p], rows.slopes[child.width + q]
    for row in range(n):
        bends[row] = weights[row] * (bends[row] - first[row] * second[row])


@routine
def mean_bends(child: GeneralisedChild, rows: Rows, out: np.ndarray, n: int) -> None:
    """Those of `Likelihood.in_predictor`, weighted."""
    weights = rows.weights
    if child.likelihood == SOFTMAX:
        for state in range(child.width + 1):
            shares = rows.by_state[state]
            for row in range(n):
                of_state = weights[row] * shares[row] * (1 - shares[row]) / (2 * child.width)
                out[row] = out[row] + of_state if state else of_state
    elif child.likelihood == SINH_ARCSINH:
        mean_square = weighted_sum(rows.slopes[0], rows.slopes[0], n) / n
        for row in range(n):
            out[row] = weights[row] * mean_square
    else:
        copy_first(out, rows.bends, n)


# Softmax. Like each likelihood, it returns the terms that it leaves out of `log_densities`.


@routine
def _softmax(child: GeneralisedChild, rows: Rows, n: int) -> float:
    """It leaves the probabilities in `by_state`, and the contrasts' means after the slopes."""
    r, y, logs = child.width + 1, rows.y, rows.log_densities
    highest, totals = rows.bends, rows.slopes[0]
    for state in range(r):
        logits = rows.by_state[state]
        for predictor in range(child.width):
            rows.notes[0, predictor] = child.contrasts[predictor, state]
        combine(logits, rows.notes[0], rows.eta, child.width, n)
        for row in range(n):
            highest[row] = max(highest[row], logits[row]) if state else logits[row]
    for state in range(r):
        odds = rows.by_state[state]
        for row in range(n):
            logit = odds[row] - highest[row]
            logs[row] = logit if y[row] == state else logs[row]
            odds[row] = exp(logit)
            totals[row] = totals[row] + odds[row] if state else odds[row]
    for row in range(n):
        logs[row] -= log(totals[row])
        totals[row] = 1 / totals[row]
    for state in range(r):
        odds = rows.by_state[state]
        for row in range(n):
            odds[row] *= totals[row]
    for predictor in range(child.width):
        contrasts = child.contrasts[predictor]
        means, slopes = rows.slopes[child.width + predictor], rows.slopes[predictor]
        combine(means, contrasts, rows.by_state, r, n)
        for row in range(n):
            slopes[row] = contrasts[np.uint32(y[row])] - means[row]
    return 0.0


# Proportional odds

SHARES, CUT_SLOPES, CUT_BENDS, MEANS = range(1, 5)  # among the notes


@routine
def _ordinal(child: GeneralisedChild, rows: Rows, theta: np.ndarray, n: int) -> float:
    """Its derivatives are still in the cuts."""
    r, y, weights, eta = child.n_extras + 1, rows.y, rows.weights, rows.eta[0]
    shares, cut_slopes, cut_bends = (
        rows.notes[SHARES],
        rows.notes[CUT_SLOPES],
        rows.notes[CUT_BENDS],
    )
    for state in range(r):
        logit = 0.0
        for extra in range(r - 1):
            logit += theta[extra] * child.contrasts[extra, state]
        shares[state] = exp(logit)
    odds_above, odds_below = rows.notes[0], rows.notes[MEANS]
    value = 0.0
    for state in range(r):
        lower, own, higher = _sum(shares, 0, state), shares[state], _sum(shares, state + 1, r)
        odds_above[state], odds_below[state] = higher / (lower + own), lower / (own + higher)
        # The factor 1 − exp(l − u) depends on the state alone.
        odds = lower * higher / (own * (lower + own + higher))
        value -= child.counts[state] * math.log1p(odds)
        cut_slopes[state] = child.counts[state] * odds
        cut_bends[state] = cut_slopes[state] * (1 + odds)

    above, below, slopes = rows.by_state[0], rows.by_state[1], rows.slopes[0]
    for row in range(n):
        above[row], below[row] = odds_above[np.uint32(y[row])], odds_below[np.uint32(y[row])]
    logs = rows.log_densities
    for row in range(n):
        rise = exp(eta[row])
        up, down = above[row] * rise, below[row] / rise
        both = (1 + up) * (1 + down)
        logs[row] = -log(both)
        above[row], below[row] = up * (1 + down) * (1 / both), down * (1 + up) * (1 / both)
    bends = rows.bends
    for row in range(n):
        slopes[row] = below[row] - above[row]
        bends[row] = weights[row] * (above[row] * (1 - above[row]) + below[row] * (1 - below[row]))
    for cut in range(r - 1):
        across, slope = rows.slopes[1 + cut], cut_slopes[cut] - cut_slopes[cut + 1]
        for row in range(n):
            up, down = above[row] * (y[row] == cut), below[row] * (y[row] == cut + 1)
            across[row] = -up * (1 - up) - down * (1 - down)
            slope += weights[row] * (up - down)
        cut_slopes[cut] = slope
    return value


@helper
def _sum(values: np.ndarray, start: int, stop: int) -> float:
    total = 0.0
    for place in range(start, stop):
        total += values[place]
    return total


@routine
def _from_cuts_to_logits(child: GeneralisedChild, rows: Rows, n_slots: int) -> None:
    """By the chain rule, as in `Ordinal`."""
    k, contrasts, curvature, jacobian = (
        child.n_extras,
        child.contrasts,
        rows.curvature,
        rows.jacobian,
    )
    shares, cut_slopes, cut_bends = (
        rows.notes[SHARES],
        rows.notes[CUT_SLOPES],
        rows.notes[CUT_BENDS],
    )
    means = rows.notes[MEANS]
    for a in range(k):
        rows.gradient[a] = 0
        for b in range(k):
            curvature[a, b] = jacobian[a, b] = 0
    for cut in range(k):
        for sign, start, stop in ((1, 0, cut + 1), (-1, cut + 1, k + 1)):
            total = _sum(shares, start, stop)
            for a in range(k):
                means[a] = 0
                for state in range(start, stop):
                    means[a] += shares[state] / total * contrasts[a, state]
                jacobian[cut, a] += sign * means[a]
                for b in range(a + 1):
                    square = 0.0
                    for state in range(start, stop):
                        square += shares[state] * contrasts[a, state] * contrasts[b, state]
                    covariance = square / total - means[a] * means[b]
                    curvature[a, b] -= sign * cut_slopes[cut] * covariance
        own, before = jacobian[cut], jacobian[max(cut - 1, 0)]
        bend = cut_bends[cut] + cut_bends[cut + 1] - curvature[k, cut]
        for a in range(k):
            rows.gradient[a] += cut_slopes[cut] * own[a]
            for b in range(a + 1):
                with_before = own[a] * before[b] + before[a] * own[b]
                curvature[a, b] += bend * own[a] * own[b] - cut_bends[cut] * with_before
    for weight in range(k + 1, k + n_slots):
        for a in range(k):
            means[a] = 0
            for cut in range(k):
                means[a] += curvature[weight, cut] * jacobian[cut, a]
        for a in range(k):
            curvature[weight, a] = means[a]


# Counts


@routine
def _negative_binomial(child: GeneralisedChild, rows: Rows, log_size: float, n: int) -> float:
    y, weights, eta, bends = rows.y, rows.weights, rows.eta[0], rows.bends
    slopes, across, logs, size = rows.slopes[0], rows.slopes[1], rows.log_densities, exp(log_size)
    value = of_size = trigammas = of_rows = bend_in_size = 0.0
    at_size = _polygammas(size)
    for count, weight in zip(child.values, child.counts):  # noqa: B905 (Numba has no `strict`)
        digamma, trigamma = _polygammas(count + size)
        value += weight * (math.lgamma(count + size) - math.lgamma(size) - math.lgamma(count + 1))
        of_size += weight * size * (digamma - at_size[0])
        trigammas += weight * (trigamma - at_size[1])
    for row in range(n):
        log_odds = eta[row] - log_size
        odds = exp(-abs(log_odds))
        share = (1 if log_odds > 0 else odds) / (1 + odds)
        log_rest = -max(log_odds, 0) - log(1 + odds)
        bend = (y[row] + size) * share * (1 - share)
        slopes[row], across[row] = y[row] - (y[row] + size) * share, size * share - bend
        bends[row] = weights[row] * bend
        logs[row] = (size + y[row]) * log_rest + y[row] * log_odds
        of_size += weights[row] * size * log_rest
        of_rows += weights[row] * slopes[row]
        bend_in_size += weights[row] * (bend - 2 * size * share)
    rows.gradient[0] = of_size - of_rows
    rows.curvature[0, 0] = bend_in_size - of_size - size**2 * trigammas
    return value


@helper
def _polygammas(x: float) -> tuple[float, float]:
    """ψ and ψ′, by their recurrences up to 20, and from there by their asymptotic series."""
    digamma = trigamma = 0.0
    while x < 20:
        digamma, trigamma, x = digamma - 1 / x, trigamma + 1 / x**2, x + 1
    u = 1 / x**2
    digamma += math.log(x) - 0.5 / x - u * (1 / 12 - u * (1 / 120 - u * (1 / 252 - u / 240)))
    trigamma += (1 + 0.5 / x + u * (1 / 6 - u * (1 / 30 - u * (1 / 42 - u / 30)))) / x
    return digamma, trigamma


# Times to an event


@routine
def _hazards(child: GeneralisedChild, rows: Rows, theta: np.ndarray, n: int) -> float:
    """As in `ProportionalHazards`, with each piece's ln λ for the extras."""
    y, weights, eta, starts = rows.y, rows.weights, rows.eta[0], child.values
    risks, expected = rows.by_state[0], rows.by_state[1]
    for row in range(n):
        risks[row], expected[row] = exp(eta[row]), 0
    value = 0.0
    for piece in range(child.n_extras):
        across, hazard, start = rows.slopes[1 + piece], exp(theta[piece]), starts[piece]
        length = starts[piece + 1] - start
        for row in range(n):
            across[row] = hazard * risks[row] * min(max(abs(y[row]) - start, 0), length)
            expected[row] += across[row]
        for earlier in range(piece):
            rows.curvature[piece, earlier] = 0
        rows.curvature[piece, piece] = weighted_sum(weights, across, n)
        rows.gradient[piece] = child.counts[piece] - rows.curvature[piece, piece]
        value += child.counts[piece] * theta[piece]
    slopes, bends, logs = rows.slopes[0], rows.bends, rows.log_densities
    for row in range(n):
        slopes[row], bends[row] = (y[row] > 0) - expected[row], weights[row] * expected[row]
        logs[row] = (y[row] > 0) * eta[row] - expected[row]
    return value


# Robust noise


@routine
def _sinh_arcsinh(rows: Rows, theta: np.ndarray, n: int) -> float:
    """As in `SinhArcsinh`, with the extras ln σ, ε and ln δ."""
    y, weights, eta, bends = rows.y, rows.weights, rows.eta[0], rows.bends
    log_sigma, skew, log_delta = min(max(theta[0], -30), 30), theta[1], min(max(theta[2], -30), 30)
    per_sigma, delta = math.exp(-log_sigma), math.exp(log_delta)
    angles, sinhs, coshs = rows.by_state[0], rows.by_state[1], rows.by_state[2]
    for row in range(n):
        r = (y[row] - eta[row]) * per_sigma
        angle = delta * math.copysign(log(abs(r) + math.sqrt(1 + r * r)), r) - skew
        angles[row] = min(max(angle, -MAX_ANGLE), MAX_ANGLE)
    logs = rows.log_densities
    for row in range(n):
        r, rise = (y[row] - eta[row]) * per_sigma, exp(angles[row])
        sinhs[row], coshs[row] = (rise - 1 / rise) / 2, (rise + 1 / rise) / 2
        of_row = (log(coshs[row] ** 2 / (1 + r * r)) - sinhs[row] ** 2) / 2
        logs[row] = of_row + log_delta - log_sigma - HALF_LOG_2PI
    slopes, by_sigma, by_skew, by_delta = (
        rows.slopes[0],
        rows.slopes[1],
        rows.slopes[2],
        rows.slopes[3],
    )
    g0 = g1 = g2 = c00 = c10 = c20 = c11 = c21 = c22 = 0.0
    for row in range(n):
        r, weight, stretch = (y[row] - eta[row]) * per_sigma, weights[row], angles[row] + skew
        square, per_cosh, flat = sinhs[row] ** 2, 1 / coshs[row], 1 / (1 + r * r)
        in_w, twice_in_w = -sinhs[row] * per_cosh * square, -square * (2 + per_cosh**2)
        rate = delta * math.sqrt(flat)
        in_r = in_w * rate - r * flat
        twice_in_r = twice_in_w * rate**2 - r * flat * in_r - flat**2
        with_sigma, with_skew = -twice_in_r * r - in_r, -twice_in_w * rate
        in_stretch = twice_in_w * stretch + in_w
        slopes[row], bends[row] = -in_r * per_sigma, -weight * twice_in_r * per_sigma**2
        by_sigma[row], by_skew[row] = with_sigma * per_sigma, with_skew * per_sigma
        by_delta[row] = in_stretch * rate * per_sigma
        g0 -= weight * (in_r * r + 1)
        g1 -= weight * in_w
        g2 += weight * (in_w * stretch + 1)
        c00 += weight * with_sigma * r
        c10 += weight * with_skew * r
        c20 += weight * in_stretch * rate * r
        c11 -= weight * twice_in_w
        c21 += weight * twice_in_w * stretch
        c22 -= weight * in_stretch * stretch
    gradient, curvature = rows.gradient, rows.curvature
    gradient[0], gradient[1], gradient[2] = g0, g1, g2
    curvature[0, 0], curvature[1, 0], curvature[1, 1] = c00, c10, c11
    curvature[2, 0], curvature[2, 1], curvature[2, 2] = c20, c21, c22
    return 0.0
