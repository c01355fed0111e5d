"""The integer screen: centers across the lanes, with a bound carried for each group of them.

A point p in the frame is held as `step * codes`; let s_p be the length of what that rounding
lost. By Cauchy-Schwarz, the coded product of a row x and a center c is off by at most
s_x |c| + (|x| + s_x) s_c. For any t > 0, 2ab <= a^2 / t + t b^2, so the squared distance is off by
at most the sum over both points of s_p^2 / t + t (|p| + s_p)^2. Float32 rounding adds at most
e (|x| + |c|)^2 <= 2e (|x|^2 + |c|^2), with e from `float_screen.rounding`. Each point's part of those two
is its SLACK, and it is least when t is near s_p / |p|.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .costs import pair_cost
from .cpu import BYTE_BIAS, PANEL, PANEL_ROWS, SPAN
from .distance_kinds import SQUARES
from .float_screen import CEILING, DOWN, FLOOR, UP
from .jit import inline, kernel
from .layout import place_row
from .nearest import SMALLEST_TRUSTED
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

_WHOLE = 1.5 * 2**23  # adding and subtracting this rounds a float32 to an integer
_WORD = 64  # groups whose failures are collected in one integer
_WORD_LENGTH = 32_000  # 16-bit codes are scaled to this length, so no product leaves int32
_TIE = 1 + 2.0**-33  # float64 sums of up to 2^17 terms differ by less than this, in any order
STEP, BASE, SLACK = range(3)  # BASE is the squared length less the slack


class Codes(NamedTuple):
    codes: Array  # (n, d padded to whole spans), int8 or int16
    stats: Array  # (n, 3) float32: STEP, BASE and SLACK
    sums: Array  # (n,) int32: the codes' sum, times the bias that panels carry


class Panels(NamedTuple):
    """The centers, sorted into slots so that each group of panels holds near neighbors."""

    codes: Array  # (panels, words, PANEL) int32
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


@kernel
def encode_rows(X: Array, shift: Array, scale: float, error: float, row: Array, out: Codes) -> None:
    """Round rows to integer codes. `row` is float32 scratch, as wide as the codes."""
    codes, stats, sums = out
    width = len(row)
    typical = 0.01 if codes.itemsize == 1 else 0.29 * root(np.float64(width)) / _WORD_LENGTH
    for i in range(len(X)):
        place_row(X, i, shift, scale, row)
        squares = peak = slips = added = fill(np.float32(0), SPAN)
        for f in range(0, width, SPAN):
            x = load(row, f, SPAN)
            squares, peak = squares + x * x, maximum(magnitude(x), peak)
        square = total(squares)
        length = root(square + np.float32(FLOOR))
        step = greatest(peak) / 127 if codes.itemsize == 1 else length / _WORD_LENGTH
        step = np.float32(maximum(step, FLOOR))
        inverse = 1 / step
        for f in range(0, width if square < CEILING else 0, SPAN):
            x = load(row, f, SPAN)
            code = (x * inverse + _WHOLE) - _WHOLE
            slip = fma(code, -step, x)
            slips, added = slips + slip * slip, added + code
            store(codes, i * width + f, cast(code, np.int32))
        slip = root(total(slips) + FLOOR)
        # These lengths are float32 sums themselves: a fiftieth more covers their rounding.
        slack = 1.02 * (slip * slip / typical + typical * (length + slip) ** 2) + 2 * error * square
        stats[i, STEP], stats[i, BASE], stats[i, SLACK] = step, square - slack, slack
        sums[i] = np.int64(total(added)) * BYTE_BIAS


@inline
def _enqueue(i: int, r: int, panels: Panels, bounds: GroupBounds, scratch: Scratch) -> bool:
    """Carry row i's bounds over the move, and queue it for each group that they do not rule out."""
    lower, queues, lengths = bounds.lower, scratch.queues, scratch.lengths
    groups, width = len(lengths), lower.shape[1]
    label = np.uint32(bounds.labels[i])
    upper = bounds.upper[i] = (bounds.upper[i] + panels.drifts[label]) * np.float32(UP)
    own, queued, failed = panels.group_of[label], False, 0
    for first in range(0, groups, SPAN):
        bound = (load(lower, i * width + first, SPAN) - load(panels.group_drifts, first, SPAN)) * DOWN
        store(lower, i * width + first, where(upper < bound, bound, np.inf))
        store(scratch.lowest, r * width + first, fill(np.float32(np.inf), SPAN))
        failed |= (~bits(upper < bound) & (1 << minimum(groups - first, SPAN)) - 1) << (first & _WORD - 1)
        if first & _WORD - 1 == _WORD - SPAN or first + SPAN >= groups:
            queued |= failed != 0
            while failed:
                group = np.uint32((first & -_WORD) + first_bit(failed))
                queues[group, np.uint32(lengths[group])] = i
                lengths[group] += 1
                own = -1 if group == own else own
                failed &= failed - 1
    if queued and own >= 0:  # the bound on its own group leaves its own center out
        queues[own, lengths[own]] = i
        lengths[own] += 1
        lower[i, own] = np.inf
    return queued


@inline
def _score_group(group: int, first: int, rows: Codes, panels: Panels, scratch: Scratch) -> None:
    """Score the rows queued for a group. `first` is the chunk's first row."""
    queues, scores, lowest = scratch.queues, scratch.scores, scratch.lowest
    count, slots = scratch.lengths[group], scores.shape[1]
    per_group = len(panels.codes) // len(queues)
    for spare in range(count, count + PANEL_ROWS if count else 0):
        queues[group, spare] = queues[group, 0]
    for panel in range(group * per_group, (group + 1) * per_group):
        slot = panel * PANEL
        for at in range(0, count, PANEL_ROWS):
            score_panel(panels.codes, panel, rows.codes, queues, group * queues.shape[1] + at, scratch.dots)
            steps, bases = (
                load(panels.stats, STEP * slots + slot, PANEL),
                load(panels.stats, BASE * slots + slot, PANEL),
            )
            for place in range(PANEL_ROWS):
                i = np.uint32(queues[np.uint32(group), np.uint32(at + place)])
                r = np.uint32(i - first)
                dots = load(scratch.dots, place * PANEL, PANEL)
                if BYTE_BIAS and rows.codes.itemsize == 1:
                    dots = dots - rows.sums[i]
                score = fma(cast(dots, np.float32) * rows.stats[i, STEP], steps, bases)
                store(scores, r * slots + slot, score)
                lowest[r, np.uint32(group)] = minimum(least(score), lowest[r, np.uint32(group)])


@inline
def _find_lowest(r: int, scratch: Scratch) -> tuple[float, int, int]:
    """A row's least score, with its group and its slot. The score must be finite."""
    lowest, scores = scratch.lowest, scratch.scores
    low, numbers = fill(np.float32(np.inf), SPAN), fill(np.int32(0), SPAN)
    for first in range(0, lowest.shape[1], SPAN):
        lows = load(lowest, r * lowest.shape[1] + first, SPAN)
        numbers, low = where(lows < low, lane_numbers(SPAN) + first, numbers), minimum(lows, low)
    score = least(low)
    group = greatest(where(low == score, numbers, 0))
    slot, lanes = group * scratch.group_size - PANEL, 0
    while not lanes:
        slot += PANEL
        lanes = bits(load(scores, r * scores.shape[1] + slot, PANEL) == score)
    return score, group, slot + first_bit(lanes)


@inline
def _strike(r: int, group: int, slot: int, scratch: Scratch) -> None:
    """Take a slot out of a row's scores, and out of its group's least."""
    scores, low = scratch.scores, fill(np.float32(np.inf), PANEL)
    for at in range(group * scratch.group_size, (group + 1) * scratch.group_size, PANEL):
        score = where(lane_numbers(PANEL) == slot - at, np.inf, load(scores, r * scores.shape[1] + at, PANEL))
        store(scores, r * scores.shape[1] + at, score)
        low = minimum(score, low)
    first = r * scratch.lowest.shape[1] + (group & -SPAN)
    store(
        scratch.lowest,
        first,
        where(lane_numbers(SPAN) == group & SPAN - 1, least(low), load(scratch.lowest, first, SPAN)),
    )


@kernel
def screen_codes(
    X: Array, rows: Codes, panels: Panels, bounds: GroupBounds, scratch: Scratch
) -> tuple[int, int]:
    """Label the rows. Return how many are left in doubt, and how many pairs were rechecked."""
    labels, uppers, lower = bounds
    scores, lowest, stats = scratch.scores, scratch.lowest, rows.stats
    width, doubts, rechecks = lower.shape[1], 0, 0
    for first in range(0, len(X), len(scores)):
        count = 0
        for group in range(len(scratch.lengths)):
            scratch.lengths[group] = 0
        for i in range(first, minimum(first + len(scores), len(X))):
            if not stats[i, SLACK] < CEILING * 2.0**-24:
                scratch.doubts[doubts] = i
                doubts += 1
            elif _enqueue(i, i - first, panels, bounds, scratch):
                scratch.scored[count] = i
                count += 1
                for f in range(0, minimum(rows.codes.shape[1], 128), 32):
                    prefetch(rows.codes, i * rows.codes.shape[1] + f)
        for group in range(len(scratch.lengths)):
            _score_group(group, first, rows, panels, scratch)
        for place in range(count):
            i = np.uint32(scratch.scored[place])
            r, base = np.uint32(i - first), stats[i, BASE]
            # Take out the lowest scores one by one, until the rest cannot beat the nearest so far.
            # A group that was not scored cannot: its bound exceeds the distance to the old center.
            high, best, second, label, taken = np.float32(np.inf), np.inf, np.inf, 0, 0
            while True:
                score, group, slot = _find_lowest(r, scratch)
                center = panels.center_at[slot]
                _strike(r, group, slot, scratch)
                high = minimum(
                    score + base + np.float32(2) * (stats[i, SLACK] + panels.stats[SLACK, slot]), high
                )
                rest = fill(np.float32(np.inf), SPAN)
                for at in range(0, width, SPAN):
                    rest = minimum(load(lowest, r * width + at, SPAN), rest)
                if not taken and high < least(rest) + base:
                    label, best = center, 0.0
                    break
                cost = pair_cost(SQUARES, X, i, panels.centers, center, panels.scale)
                label = center if cost < best else label
                best, second = minimum(cost, best), minimum(maximum(cost, best), second)
                high = np.float32(best * UP + FLOOR)
                scratch.rivals[taken], scratch.rival_costs[taken] = center, cost
                taken += 1
                if high < least(rest) + base:
                    break
                if taken == len(scratch.rivals):
                    second = 0.0
                    break
            for at in range(0, width, SPAN):
                bound = root(maximum(load(lowest, r * width + at, SPAN) + base, 0)) * DOWN
                store(lower, i * width + at, minimum(bound, load(lower, i * width + at, SPAN)))
            for rival in range(taken):
                if scratch.rivals[rival] != label:
                    group = panels.group_of[scratch.rivals[rival]]
                    lower[i, group] = minimum(root(scratch.rival_costs[rival]) * DOWN, lower[i, group])
            rechecks += taken
            labels[i], uppers[i] = label, root(high) * np.float32(UP)
            if not best * _TIE + SMALLEST_TRUSTED < second:
                uppers[i], scratch.doubts[doubts] = np.inf, i
                doubts += 1
    return doubts, rechecks


@kernel
def list_lowest(rows: Codes, panels: Panels, scratch: Scratch, near: Array) -> None:
    """List the centers of lowest score, in order, for one chunk of rows. There must be enough."""
    for group in range(len(scratch.lengths)):
        scratch.lengths[group] = len(near)
        for r in range(len(near)):
            scratch.queues[group, r] = r
        _score_group(group, 0, rows, panels, scratch)
    for r in range(len(near)):
        for place in range(near.shape[1]):
            _, group, slot = _find_lowest(r, scratch)
            near[r, place] = panels.center_at[slot]
            _strike(r, group, slot, scratch)
