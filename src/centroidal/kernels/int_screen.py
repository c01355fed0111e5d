"""The integer screen: centers across the lanes, with a bound carried for each group of them.

Those are the group bounds of Yinyang k-means (Ding et al. 2015): a row is scored only against the
groups whose lower bound does not exceed the upper bound on the distance to its own center.

A point p in the frame is held as `step * codes`; let s_p be the length of what that rounding
lost. By Cauchy-Schwarz, the coded product of a row x and a center c is off by at most
s_x |c| + (|x| + s_x) s_c. For any t > 0, 2ab <= a^2 / t + t b^2, so the squared distance is off by
at most the sum over both points of s_p^2 / t + t (|p| + s_p)^2. Float32 rounding adds at most
e (|x| + |c|)^2 <= 2e (|x|^2 + |c|^2), with e from `float_screen.rounding`. Each point's part of those two
is its SLACK, and it is least when t is near s_p / |p|.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import CACHE_LINE, Array
from .costs import pair_cost
from .cpu import BYTE_BIAS, PANEL, PANEL_ROWS, SPAN
from .distance_kinds import SQUARES
from .float_screen import CEILING, DOWN, FLOOR, UP
from .jit import inline, kernel
from .layout import place_row
from .nearest import SMALLEST_TRUSTED, TIE
from .simd.memory import load, prefetch, store
from .simd.pairs import score_panel
from .simd.vector import (
    bits,
    cast,
    fill,
    first_bit,
    fma,
    greatest,
    lane_numbers,
    least,
    magnitude,
    maximum,
    minimum,
    root,
    total,
    where,
)

STEP, BASE, SLACK = range(3)  # the columns of a point's stats; BASE is the squared length less the slack
SLACK_CEILING = CEILING * 2.0**-24  # slack is over 2^-24 of the squared length, so this bounds that too

_ROUNDER = 1.5 * 2**23  # adding and subtracting this rounds a float32 to an integer
_INT8_PEAK = 127  # 8-bit codes are scaled so that the largest is this
_INT16_LENGTH = 32_000  # 16-bit codes are scaled to this length, so no product leaves int32
# These two set t, the usual share of a point's length that rounding loses. Any t gives a true bound.
_INT8_LOSS = 0.01
_LOSS_PER_COLUMN = 0.29  # in steps: the deviation of a uniform rounding error is 1 / sqrt(12)
_SLACK_MARGIN = 1.02  # the lengths in a slack are float32 sums themselves: this covers their rounding
_MASK_BITS = 64  # groups whose failures are collected in one integer
_CODES_AHEAD = 128  # of a queued row that are prefetched; along a longer row the hardware takes over
_CODES_PER_PREFETCH = CACHE_LINE // 2  # so that no line is missed, even of 16-bit codes


class Codes(NamedTuple):
    codes: Array  # (n, d padded to whole spans), int8 or int16
    stats: Array  # (n, 3) float32: STEP, BASE and SLACK
    sums: Array  # (n,) int32: the codes' sum, times the bias that panels carry


class Panels(NamedTuple):
    """The centers, sorted into slots so that each group of panels holds near neighbors."""

    codes: Array  # (panels, packed columns, PANEL) int32
    stats: Array  # (3, slots) float32, with STEP times -2; an unused slot has an infinite BASE
    center_at: Array  # (slots,) the center in each slot
    group_of: Array  # (k,)
    drifts: Array  # (k,) how far each center moved since the bounds were last carried
    group_drifts: Array  # (groups padded to whole spans,) the farthest in each group
    centers: Array  # (k, d) float64, as given
    scale: float


class Scratch(NamedTuple):
    scores: Array  # (chunk, slots) lower bounds on squared distances, less the row's BASE
    queues: Array  # (groups, chunk + PANEL_ROWS) the rows that each group must score
    lengths: Array  # (groups,) of the queues
    lowest: Array  # (chunk, groups padded to whole spans) the least score in each group
    scored: Array  # (chunk,) the rows that were queued
    dots: Array  # (PANEL_ROWS, PANEL) int32
    rivals: Array  # the centers rechecked for a row; one that needs more is left in doubt
    rival_costs: Array
    doubts: Array
    group_size: int  # in slots


class GroupBounds(NamedTuple):
    labels: Array
    upper: Array  # (n,) on the distance to its own center; infinite where nothing is known
    lower: Array  # (n, groups padded to whole spans) on the distance to any other in the group


def int16_loss(width: int) -> float:
    """The usual t of 16-bit codes."""
    return float(_LOSS_PER_COLUMN * width**0.5 / _INT16_LENGTH)


@kernel
def encode_rows(
    X: Array, shift: Array, scale: float, error: float, int16_t: float, row: Array, out: Codes
) -> None:
    """Round rows to integer codes. `row` is float32 scratch, as wide as the codes."""
    codes, stats, sums = out
    width = len(row)
    is_int8 = codes.itemsize == 1
    t = _INT8_LOSS if is_int8 else int16_t
    for i in range(len(X)):
        place_row(X, i, shift, scale, row)
        squares = peaks = fill(np.float32(0), SPAN)
        for f in range(0, width, SPAN):
            x = load(row, f, SPAN)
            squares = squares + x * x
            peaks = maximum(magnitude(x), peaks)
        square = total(squares)
        length = root(square + np.float32(FLOOR))
        step = greatest(peaks) / _INT8_PEAK if is_int8 else length / _INT16_LENGTH
        step = np.float32(maximum(step, FLOOR))
        inverse = 1 / step

        lost_squares = code_sums = fill(np.float32(0), SPAN)
        if square < CEILING:  # a longer row is left in doubt by its slack, and needs no codes
            for f in range(0, width, SPAN):
                x = load(row, f, SPAN)
                code = (x * inverse + _ROUNDER) - _ROUNDER
                residue = fma(code, -step, x)
                lost_squares = lost_squares + residue * residue
                code_sums = code_sums + code
                store(codes, i * width + f, cast(code, np.int32))

        lost = root(total(lost_squares) + FLOOR)
        slack = _SLACK_MARGIN * (lost * lost / t + t * (length + lost) ** 2) + 2 * error * square
        stats[i, STEP] = step
        stats[i, BASE] = square - slack
        stats[i, SLACK] = slack
        sums[i] = np.int64(total(code_sums)) * BYTE_BIAS


@inline
def _enqueue(i: int, r: int, panels: Panels, bounds: GroupBounds, scratch: Scratch) -> bool:
    """Carry row i's bounds over the move, and queue it for each group that they do not rule out.

    It is row r of its chunk. Returns whether it was queued at all.
    """
    lower = bounds.lower
    queues = scratch.queues
    lengths = scratch.lengths
    groups = len(lengths)
    width = lower.shape[1]
    label = np.uint32(bounds.labels[i])
    upper = (bounds.upper[i] + panels.drifts[label]) * np.float32(UP)
    bounds.upper[i] = upper
    own_group = panels.group_of[label]  # or -1, once the row is in that queue
    queued = False
    failed = 0  # a bit for each group whose bound does not rule it out
    for first in range(0, groups, SPAN):
        bound = (load(lower, i * width + first, SPAN) - load(panels.group_drifts, first, SPAN)) * DOWN
        is_ruled_out = upper < bound
        store(lower, i * width + first, where(is_ruled_out, bound, np.inf))
        store(scratch.lowest, r * width + first, fill(np.float32(np.inf), SPAN))
        valid_lanes = (1 << minimum(groups - first, SPAN)) - 1
        bit = first & (_MASK_BITS - 1)
        failed |= (~bits(is_ruled_out) & valid_lanes) << bit
        if bit + SPAN == _MASK_BITS or first + SPAN >= groups:
            queued |= failed != 0
            while failed:
                group = np.uint32(first - bit + first_bit(failed))
                queues[group, np.uint32(lengths[group])] = i
                lengths[group] += 1
                own_group = -1 if group == own_group else own_group
                failed &= failed - 1
    if queued and own_group >= 0:  # the bound on its own group leaves its own center out
        queues[own_group, lengths[own_group]] = i
        lengths[own_group] += 1
        lower[i, own_group] = np.inf
    return queued


@inline
def panel_terms(panels: Panels, slot: int) -> tuple[Array, Array]:
    """STEP and BASE, for the panel that starts at a slot."""
    slots = panels.stats.shape[1]
    return load(panels.stats, STEP * slots + slot, PANEL), load(panels.stats, BASE * slots + slot, PANEL)


@inline
def coded_score(all_dots: Array, place: int, rows: Codes, i: int, terms: tuple[Array, Array]) -> Array:
    """Lower bounds on the squared distances from row i to a panel, less the row's BASE."""
    steps, bases = terms
    dots = load(all_dots, place * PANEL, PANEL)
    if BYTE_BIAS and rows.codes.itemsize == 1:
        dots = dots - rows.sums[i]
    return fma(cast(dots, np.float32) * rows.stats[i, STEP], steps, bases)


@inline
def _score_group(group: int, first: int, rows: Codes, panels: Panels, scratch: Scratch) -> None:
    """Score the rows queued for a group. `first` is the chunk's first row."""
    queues = scratch.queues
    scores = scratch.scores
    lowest = scratch.lowest
    count = scratch.lengths[group]
    if not count:
        return
    for spare in range(count, count + PANEL_ROWS):  # the first row repeats, to fill the last PANEL_ROWS
        queues[group, spare] = queues[group, 0]
    slots = scores.shape[1]
    per_group = len(panels.codes) // len(queues)
    g = np.uint32(group)
    for panel in range(group * per_group, (group + 1) * per_group):
        slot = panel * PANEL
        for at in range(0, count, PANEL_ROWS):
            score_panel(panels.codes, panel, rows.codes, queues, group * queues.shape[1] + at, scratch.dots)
            terms = panel_terms(panels, slot)
            for place in range(PANEL_ROWS):
                i = np.uint32(queues[g, np.uint32(at + place)])
                r = np.uint32(i - first)
                score = coded_score(scratch.dots, place, rows, i, terms)
                store(scores, r * slots + slot, score)
                lowest[r, g] = minimum(least(score), lowest[r, g])


@inline
def _find_lowest(r: int, scratch: Scratch) -> tuple[float, int, int]:
    """A row's least score, with its group and its slot. The score must be finite."""
    lowest = scratch.lowest
    scores = scratch.scores
    low = fill(np.float32(np.inf), SPAN)
    groups = fill(np.int32(0), SPAN)
    for first in range(0, lowest.shape[1], SPAN):
        lows = load(lowest, r * lowest.shape[1] + first, SPAN)
        groups = where(lows < low, lane_numbers(SPAN) + first, groups)
        low = minimum(lows, low)
    score = least(low)
    group = greatest(where(low == score, groups, 0))
    slot = group * scratch.group_size - PANEL
    matches = 0
    while not matches:
        slot += PANEL
        matches = bits(load(scores, r * scores.shape[1] + slot, PANEL) == score)
    return score, group, slot + first_bit(matches)


@inline
def _strike(r: int, group: int, slot: int, scratch: Scratch) -> None:
    """Take a slot out of a row's scores, and out of its group's least."""
    scores = scratch.scores
    lowest = scratch.lowest
    low = fill(np.float32(np.inf), PANEL)
    for first in range(group * scratch.group_size, (group + 1) * scratch.group_size, PANEL):
        at = r * scores.shape[1] + first
        score = where(lane_numbers(PANEL) == slot - first, np.inf, load(scores, at, PANEL))
        store(scores, at, score)
        low = minimum(score, low)
    # A whole vector is stored, since the next load would wait on a single value.
    at = r * lowest.shape[1] + (group & -SPAN)
    is_own_lane = lane_numbers(SPAN) == (group & (SPAN - 1))
    store(lowest, at, where(is_own_lane, least(low), load(lowest, at, SPAN)))


@inline
def _choose_center(
    X: Array, i: int, r: int, stats: Array, panels: Panels, scratch: Scratch
) -> tuple[int, float, int, bool]:
    """Take out row i's lowest scores one by one, until the rest cannot beat the nearest so far.

    A group that was not scored cannot: its bound exceeds the distance to the old center.
    Returns the label, a bound on its squared distance, the number of rivals that were rechecked in
    float64, and whether the label is sure.
    """
    lowest = scratch.lowest
    width = lowest.shape[1]
    base = stats[i, BASE]
    label = 0
    high: float = np.float32(np.inf)
    best = second = np.inf
    rechecked = 0
    while True:
        score, group, slot = _find_lowest(r, scratch)
        center = panels.center_at[slot]
        _strike(r, group, slot, scratch)
        slack = stats[i, SLACK] + panels.stats[SLACK, slot]
        high = minimum(score + base + np.float32(2) * slack, high)
        lows = fill(np.float32(np.inf), SPAN)
        for at in range(0, width, SPAN):
            lows = minimum(load(lowest, r * width + at, SPAN), lows)
        rest = least(lows) + base
        if not rechecked and high < rest:  # the codes alone prove it
            return center, high, 0, True

        cost = pair_cost(SQUARES, X, i, panels.centers, center, panels.scale)
        label = center if cost < best else label
        second = minimum(maximum(cost, best), second)
        best = minimum(cost, best)
        high = np.float32(best * UP + FLOOR)
        scratch.rivals[rechecked] = center
        scratch.rival_costs[rechecked] = cost
        rechecked += 1
        if high < rest:
            return label, high, rechecked, best * TIE + SMALLEST_TRUSTED < second
        if rechecked == len(scratch.rivals):
            return label, high, rechecked, False


@kernel
def screen_codes(
    X: Array, rows: Codes, panels: Panels, bounds: GroupBounds, scratch: Scratch
) -> tuple[int, int]:
    """Label the rows. Return how many are left in doubt, and how many pairs were rechecked."""
    labels, uppers, lower = bounds
    stats = rows.stats
    chunk = len(scratch.scores)
    groups = len(scratch.lengths)
    width = lower.shape[1]
    depth = rows.codes.shape[1]
    doubts = 0
    rechecks = 0
    for first in range(0, len(X), chunk):
        # Queue each row of the chunk for the groups that its bounds do not rule out.
        for group in range(groups):
            scratch.lengths[group] = 0
        queued = 0
        for i in range(first, minimum(first + chunk, len(X))):
            if not stats[i, SLACK] < SLACK_CEILING:
                scratch.doubts[doubts] = i
                doubts += 1
            elif _enqueue(i, i - first, panels, bounds, scratch):
                scratch.scored[queued] = i
                queued += 1
                for f in range(0, minimum(depth, _CODES_AHEAD), _CODES_PER_PREFETCH):
                    prefetch(rows.codes, i * depth + f)

        for group in range(groups):
            _score_group(group, first, rows, panels, scratch)

        for place in range(queued):
            i = np.uint32(scratch.scored[place])
            r = np.uint32(i - first)
            label, high, rechecked, is_sure = _choose_center(X, i, r, stats, panels, scratch)
            rechecks += rechecked

            # A scored group's new bound comes from the scores left in it, and from its beaten rivals.
            base = stats[i, BASE]
            for at in range(0, width, SPAN):
                bound = root(maximum(load(scratch.lowest, r * width + at, SPAN) + base, 0)) * DOWN
                store(lower, i * width + at, minimum(bound, load(lower, i * width + at, SPAN)))
            for rival in range(rechecked):
                if scratch.rivals[rival] != label:
                    group = panels.group_of[scratch.rivals[rival]]
                    lower[i, group] = minimum(root(scratch.rival_costs[rival]) * DOWN, lower[i, group])

            labels[i] = label
            uppers[i] = root(high) * np.float32(UP)
            if not is_sure:
                uppers[i] = np.inf
                scratch.doubts[doubts] = i
                doubts += 1
    return doubts, rechecks
