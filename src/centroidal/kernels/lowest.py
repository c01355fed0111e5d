"""Each row's few nearest centers, from a table of every pair's score in integer codes (`int_screen.py`).

Taking out a row's lowest scores one by one would wait on each. Instead its slots are dealt into classes, in
turn, and each class keeps its least score. At least m scores are then no higher than the m-th lowest of
those, the *bar*, and with 2m classes about 1.4m are. So one more pass over the scores finds a short list.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .costs import pair_cost
from .cpu import PANEL, PANEL_ROWS, TILE_ROWS
from .distance_kinds import SQUARES
from .int_screen import BASE, SLACK, SLACK_CEILING, Codes, Panels, coded_score, panel_terms
from .jit import inline, kernel
from .nearest import Leaders, insert_leader, is_order_sure
from .simd.memory import append_lanes, load, store
from .simd.pairs import score_panel
from .simd.vector import bits, fill, greatest, maximum, minimum, where
from .sketch import limit_for

_FREE = -1  # a place in the list that no slot has taken
_HIGHEST = np.finfo(np.float32).max  # is above every score, but for those of unused slots


class Table(NamedTuple):
    """Scratch for one thread."""

    width: int  # the slots, rounded up to a multiple of the classes
    scores: Array  # (chunk, width or more) float32, and infinite past the slots
    minima: Array  # (classes,) float32: a multiple of both PANEL and TILE_ROWS
    slots: Array  # (width + TILE_ROWS,) int32: the short list
    unsorted: Array  # (head,) int32: as many of those as are ever sorted
    keys: Array  # (head + PANEL,) float32: their scores
    ranks: Array  # (head + PANEL,) int32
    queue: Array  # (chunk,) int32
    dots: Array  # (PANEL_ROWS, PANEL) int32


@inline
def _score_chunk(first: int, stop: int, rows: Codes, panels: Panels, table: Table) -> None:
    """The table's lines must be a multiple of PANEL_ROWS. The last row repeats, to fill them."""
    queue = table.queue
    stride = table.scores.shape[1]
    for r in range(len(queue)):
        queue[r] = minimum(first + r, stop - 1)
    for panel in range(len(panels.codes)):
        slot = panel * PANEL
        for at in range(0, stop - first, PANEL_ROWS):
            score_panel(panels.codes, panel, rows.codes, queue, at, table.dots)
            terms = panel_terms(panels, slot)
            for place in range(PANEL_ROWS):
                i = np.uint32(queue[np.uint32(at + place)])
                store(
                    table.scores, (at + place) * stride + slot, coded_score(table.dots, place, rows, i, terms)
                )


@inline
def _count_lower(values: Array, count: int, these: Array) -> Array:
    """For each of these, how many of the first `count` values are lower."""
    lower = fill(np.int32(0), PANEL)
    for j in range(count):
        lower = where(values[np.uint32(j)] < these, lower + 1, lower)
    return lower


@inline
def _find_bar(r: int, m: int, table: Table) -> float:
    """For line r of the table."""
    minima = table.minima
    classes = len(minima)
    stride = table.scores.shape[1]
    for first in range(0, classes, PANEL):
        lows = fill(np.float32(np.inf), PANEL)
        for slot in range(first, table.width, classes):
            lows = minimum(load(table.scores, r * stride + slot, PANEL), lows)
        store(minima, first, lows)
    bars = fill(np.float32(-np.inf), PANEL)
    for first in range(0, classes, PANEL):
        lows = load(minima, first, PANEL)
        bars = where(_count_lower(minima, classes, lows) < m, maximum(lows, bars), bars)
    return greatest(bars)


@inline
def _list_between(r: int, floor: float, bar: float, table: Table) -> int:
    """List the slots whose scores are above the floor, up to the bar. Returns their number."""
    stride = table.scores.shape[1]
    count: int = np.intp(0)
    for slot in range(0, table.width, TILE_ROWS):
        scores = load(table.scores, r * stride + slot, TILE_ROWS)
        lanes = bits((floor < scores) & (scores <= bar))
        if lanes:
            count = append_lanes(table.slots, count, lanes, slot)
    return count


@inline
def _sort_list(r: int, listed: int, table: Table) -> None:
    """By counting, which takes no branch. Of a long list, it sorts only the head."""
    count = minimum(listed, len(table.unsorted))
    for j in range(count):
        table.unsorted[j] = table.slots[j]
        table.keys[j] = table.scores[r, np.uint32(table.slots[j])]
        table.slots[j] = _FREE
    for first in range(0, count, PANEL):
        store(table.ranks, first, _count_lower(table.keys, count, load(table.keys, first, PANEL)))
    for j in range(count):
        place = np.uint64(table.ranks[j])
        while table.slots[place] != _FREE:  # equal scores have one rank
            place += np.uint64(1)
        table.slots[place] = table.unsorted[j]


@inline
def _insert_tail(r: int, m: int, listed: int, table: Table) -> None:
    """Bring the m lowest of a list to its front, if some lie past its sorted head."""
    slots = table.slots
    for j in range(len(table.unsorted), listed):
        slot = slots[j]
        place = m
        while place and table.scores[r, slot] < table.scores[r, slots[place - 1]]:
            slots[place] = slots[place - 1]
            place -= 1
        slots[place] = slot


@kernel
def list_lowest(rows: Codes, panels: Panels, table: Table, near: Array) -> None:
    """List each row's centers of lowest score, in order. Every row must have been coded."""
    m = near.shape[1]
    for first in range(0, len(near), len(table.queue)):
        stop = minimum(first + len(table.queue), len(near))
        _score_chunk(first, stop, rows, panels, table)
        for r in range(stop - first):
            listed = _list_between(r, np.float32(-np.inf), _find_bar(r, m, table), table)
            _sort_list(r, listed, table)
            _insert_tail(r, m, listed, table)
            for place in range(m):
                near[first + r, place] = panels.center_at[np.uint32(table.slots[place])]


@inline
def _rank_row(
    X: Array, i: int, r: int, rows: Codes, error: float, panels: Panels, table: Table, leaders: Leaders
) -> int:
    """Measure the short list, and then any other center that is under the limit which that left.

    Row i has line r of the table. Returns the pairs that were measured.
    """
    m = leaders.costs.shape[1] - 1
    base = rows.stats[i, BASE]
    square = base + 2 * rows.stats[i, SLACK]
    floor = np.float32(-np.inf)
    bar = _find_bar(r, m, table)
    limit = _HIGHEST  # less the row's BASE, as the scores are
    measured: int = np.intp(0)
    while floor < bar:
        listed = _list_between(r, floor, bar, table)
        _sort_list(r, listed, table)
        for place in range(listed):
            slot = np.uint32(table.slots[place])
            if table.scores[r, slot] <= limit:
                center = panels.center_at[slot]
                cost = pair_cost(SQUARES, X, i, panels.centers, center, panels.scale)
                if cost < leaders.costs[i, m]:
                    insert_leader(i, center, cost, minimum(measured, m), leaders)
                    limit = np.float32(
                        minimum(limit_for(leaders.costs[i, m - 1], square, error) - base, limit)
                    )
                measured += 1
        floor = bar
        bar = limit
    return measured


@kernel
def rank_lowest(
    X: Array, rows: Codes, error: float, panels: Panels, table: Table, leaders: Leaders, doubts: Array
) -> tuple[int, int]:
    """Find each row's m + 1 leaders, of which the last only shows ties, and list the rows in doubt.

    The codes may be those of sketches, with that `error`. Returns how many rows are in doubt, and how many
    pairs were measured.
    """
    doubted = 0
    measures = 0
    for first in range(0, len(X), len(table.queue)):
        stop = minimum(first + len(table.queue), len(X))
        _score_chunk(first, stop, rows, panels, table)
        for i in range(first, stop):
            if rows.stats[i, SLACK] < SLACK_CEILING:
                measures += _rank_row(X, np.uint32(i), i - first, rows, error, panels, table, leaders)
            doubts[doubted] = i
            doubted += not is_order_sure(i, leaders.costs)
    return doubted, measures
