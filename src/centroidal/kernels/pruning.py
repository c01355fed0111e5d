"""A row's m nearest centers, with few distances measured: the filter-and-refine search.

Each row has a limit (`limit_for`), which falls as nearer centers are found. A center is measured only if
two lower bounds on its squared distance leave it under that limit. The first is the distance to its box, a
leaf of a k-d tree on very narrow sketches (`sketch.py`). The second comes from the integer codes
(`int_screen.py`) of wider sketches.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .costs import pair_cost
from .cpu import PANEL, PANEL_ROWS, SPAN, TILE_ROWS
from .distance_kinds import SQUARES
from .int_screen import BASE, SLACK, SLACK_CEILING, Codes, Panels, coded_score, panel_terms
from .jit import inline, kernel
from .nearest import Leaders, insert_leader, is_order_sure
from .simd.memory import append_lanes, load, load_head
from .simd.pairs import score_panel
from .simd.vector import bits, fill, first_bit, fma, lane_numbers, least, maximum, minimum, where
from .sketch import limit_for

CHUNK_ROWS = 128  # that pass the centers together; more would share fewer of their boxes
BOX_WIDTH = SPAN  # of the sketches in the tree: boxes in more columns rule out hardly more
_BOX_DOWN = 1 - 2.0**-19  # covers the rounding of the distance to a box, a float32 sum of that many squares


class Tree(NamedTuple):
    """Its leaves are the groups of panels. The node from leaf a up to leaf b is cut before (a + b) // 2."""

    lows: Array  # (groups, BOX_WIDTH) float32: the corners of each group's box
    highs: Array
    cut_columns: Array  # (groups,) for the node that is cut before each group
    cut_values: Array


class Batch(NamedTuple):
    """Some rows, in the order of their homes."""

    picks: Array  # their places in X
    homes: Array  # the leaf in which each lies, or its guess does
    guesses: Array  # for each row of X, or none: a center that sets its first limit, if one is wanted
    narrow: Array  # (rows, BOX_WIDTH) their sketches for the tree
    codes: Codes
    error: float  # `sketch_error`


class Scratch(NamedTuple):
    columns: Array  # (BOX_WIDTH, CHUNK_ROWS) the chunk's narrow sketches
    limits: Array  # (CHUNK_ROWS,) float32
    bars: Array  # (rows,) each row's limit, less its BASE
    queue: Array  # (CHUNK_ROWS + TILE_ROWS + PANEL_ROWS,) int32
    dots: Array  # (PANEL_ROWS, PANEL) int32


@kernel
def find_homes(narrow: Array, tree: Tree, homes: Array) -> None:
    """Take each narrow sketch down the tree."""
    for i in range(len(narrow)):
        low = 0
        high = len(tree.lows)
        while high - low > 1:
            middle = np.uint32((low + high) // 2)
            is_below = narrow[i, tree.cut_columns[middle]] < tree.cut_values[middle]
            low = where(is_below, low, middle)
            high = where(is_below, middle, high)
        homes[i] = low


@inline
def _lower_limit(i: int, first: int, cost: float, batch: Batch, scratch: Scratch) -> None:
    """For a bound on row i's m-th least cost. `first` is the first row of the chunk."""
    stats = batch.codes.stats
    square = stats[i, BASE] + 2 * stats[i, SLACK]  # at least the row's own
    limit = limit_for(cost, square, batch.error)
    if limit < scratch.limits[i - first]:
        scratch.limits[i - first] = limit
        scratch.bars[i] = limit - stats[i, BASE]


@inline
def _visit(
    span: tuple[int, int],
    count: int,
    first: int,
    X: Array,
    batch: Batch,
    panels: Panels,
    leaders: Leaders,
    scratch: Scratch,
) -> None:
    """Score the `count` queued rows against a span of panels. Measure those that pass, the lowest first."""
    queue = scratch.queue
    for spare in range(count, count + PANEL_ROWS):  # the first row repeats, to fill the last PANEL_ROWS
        queue[spare] = queue[0]
    last = leaders.costs.shape[1] - 1
    for panel in range(span[0], span[1]):
        slot = panel * PANEL
        for at in range(0, count, PANEL_ROWS):
            score_panel(panels.codes, panel, batch.codes.codes, queue, at, scratch.dots)
            terms = panel_terms(panels, slot)
            for place in range(minimum(count - at, PANEL_ROWS)):
                i = np.uint32(queue[np.uint32(at + place)])
                scores = coded_score(scratch.dots, place, batch.codes, i, terms)
                while bits(scores < scratch.bars[i]):
                    lane = first_bit(bits(scores == least(scores)))
                    scores = where(lane_numbers(PANEL) == lane, np.inf, scores)
                    center = panels.center_at[slot + lane]
                    cost = pair_cost(SQUARES, X, batch.picks[i], panels.centers, center, panels.scale)
                    if cost < leaders.costs[i, last]:
                        insert_leader(i, center, cost, last, leaders)
                        _lower_limit(i, first, leaders.costs[i, last - 1], batch, scratch)


@inline
def _queue_housemates(i: int, stop: int, homes: Array, queue: Array) -> int:
    """Queue row i, and the next ones that have its home. Returns their number."""
    count: int = np.intp(0)
    while i + count < stop and homes[i + count] == homes[i]:
        queue[count] = i + count
        count += 1
    return count


@inline
def _outward(middle: int, turn: int, groups: int) -> int:
    """The group whose turn it is: the middle one, then the next, then the one before, and so on around."""
    step = (turn + 1) // 2
    return (middle + (step if turn % 2 else groups - step)) % groups


@inline
def _queue_reaching(group: int, first: int, stop: int, homes: Array, tree: Tree, scratch: Scratch) -> int:
    """Queue the rows whose limits a group's box is within, unless it is their home. Returns their number."""
    count: int = np.intp(0)
    for at in range(0, stop - first, TILE_ROWS):
        costs = fill(np.float32(0), TILE_ROWS)
        for f in range(BOX_WIDTH):
            x = load(scratch.columns, f * CHUNK_ROWS + at, TILE_ROWS)
            gap = x - minimum(maximum(x, tree.lows[group, f]), tree.highs[group, f])
            costs = fma(gap, gap, costs)
        lanes = bits(costs * _BOX_DOWN < load(scratch.limits, at, TILE_ROWS))
        if lanes:
            lanes &= bits(load_head(homes, first + at, TILE_ROWS, stop - first - at) != group)
            count = append_lanes(scratch.queue, count, lanes, first + at)
    return count


@inline
def _begin_chunk(first: int, stop: int, X: Array, batch: Batch, panels: Panels, scratch: Scratch) -> None:
    """A row that is too far to be coded passes no test, and so is left in doubt."""
    for r in range(CHUNK_ROWS):
        scratch.limits[r] = 0
    for i in range(first, stop):
        is_coded = batch.codes.stats[i, SLACK] < SLACK_CEILING
        scratch.bars[i] = np.inf if is_coded else -np.inf
        scratch.limits[i - first] = np.inf if is_coded else 0
        for f in range(BOX_WIDTH):
            scratch.columns[f, i - first] = batch.narrow[i, f]
        if len(batch.guesses):
            row = batch.picks[i]
            cost = pair_cost(SQUARES, X, row, panels.centers, batch.guesses[row], panels.scale)
            _lower_limit(np.uint32(i), first, cost, batch, scratch)


@kernel
def find_leaders(
    X: Array, batch: Batch, panels: Panels, tree: Tree, leaders: Leaders, scratch: Scratch, doubts: Array
) -> int:
    """Find each row's m + 1 leaders, of which the last only shows ties.

    List the places of the rows in doubt, and return their number.
    """
    groups = len(tree.lows)
    per_group = len(panels.codes) // groups
    doubted = 0
    for first in range(0, len(batch.picks), CHUNK_ROWS):
        stop = minimum(first + CHUNK_ROWS, len(batch.picks))
        _begin_chunk(first, stop, X, batch, panels, scratch)

        # Each row visits its home, which lowers its limit most. Then the whole chunk visits each group in
        # turn. One loop does both, so that `_visit` is compiled once.
        waiting = first  # the first row that has not been home
        middle = batch.homes[(first + stop) // 2]
        turn = 0
        while turn < groups:
            if waiting < stop:
                group = np.intp(batch.homes[waiting])
                count = _queue_housemates(waiting, stop, batch.homes, scratch.queue)
                waiting += count
            else:
                group = _outward(middle, turn, groups)
                count = _queue_reaching(group, first, stop, batch.homes, tree, scratch)
                turn += 1
            if count:
                span = group * per_group, (group + 1) * per_group
                _visit(span, count, first, X, batch, panels, leaders, scratch)

        for i in range(first, stop):
            doubts[doubted] = i
            doubted += not is_order_sure(i, leaders.costs)
    return doubted
