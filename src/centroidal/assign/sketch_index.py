"""Centers laid out for the filter-and-refine search of `kernels/pruning.py`, and that search on threads."""

import math

import numpy as np

from ..arrays import Array, aligned, plain, shortened
from ..blocks.members import sort_rows
from ..kernels.cpu import PANEL, PANEL_ROWS, TILE_ROWS
from ..kernels.pruning import BOX_WIDTH, CHUNK_ROWS, Batch, Scratch, Tree, find_homes, find_leaders
from ..kernels.sketch import narrow_sketches
from ..slabs import ceil_div, round_up, runs
from ..threads import spread
from .ranking import Consumer, count_batch_rows, empty_leaders
from .screens.codes import empty_codes, encode
from .screens.groups import Groups
from .sketches import Sketcher
from .work import measuring_work, scoring_work

_HOMED_ROWS = 2**15  # at a time, so that their sketches take little room
_GROUPS_A_ROOT = 6  # times sqrt(k): testing more boxes would take longer than scoring the centers they spare
_USUAL_SCORED_SHARE = 0.2  # of the sketched centers: assumed when the work is cut up for threads
_USUAL_MEASURES = 8  # for each center that is wanted, likewise
_DESCENT_WORK = 200  # cycles for a row to go down the tree

NO_GUESSES = np.empty(0, np.int32)


def group_size(k: int) -> int:
    """The centers in a box."""
    return round_up(math.ceil(k**0.5 / _GROUPS_A_ROOT), PANEL)


class SketchIndex:
    """For centers and their `sketches`, which must pass `can_code`. Costs are in the sketcher's frame.

    For a search with an m of 1, `guesses` may give each of its rows a center that is likely to be near.
    """

    def __init__(
        self, centers: Array, sketches: Array, sketcher: Sketcher, guesses: Array = NO_GUESSES
    ) -> None:
        self._guesses = guesses
        self._sketcher = sketcher
        self._no_shift = np.zeros(sketcher.width, np.float32)
        size = group_size(len(centers))
        self._tree, order = _grow_tree(_narrowed(sketches), size)
        groups = Groups(order, self._no_shift, np.int16, size)
        self._panels = groups.pack_once(sketches, shortened(centers), sketcher.frame.scale)

    def search(self, X: Array, m: int, n_jobs: int | None, consume: Consumer) -> None:
        """Find each row's m nearest centers, and one more to show ties."""
        n, d = X.shape
        sketcher = self._sketcher
        guesses = self._guesses
        order, homes = self._sort_by_guess(guesses) if len(guesses) else self._sort_rows(X, n_jobs)
        batch_rows = round_up(count_batch_rows(d, m), CHUNK_ROWS)

        def job(start: int, stop: int) -> None:
            scratch = _scratch(batch_rows)
            codes = empty_codes(batch_rows, sketcher.width, np.int16)
            doubts = np.empty(batch_rows, np.int32)
            for part in runs(start, stop, batch_rows):
                picks = order[part]
                sketches = sketcher.sketch(X, picks)
                encode(plain(sketches), self._no_shift, 1.0, codes)
                batch = Batch(picks, homes[part], guesses, _narrowed(sketches), codes, sketcher.error)
                leaders = empty_leaders(len(picks), m + 1)
                count = find_leaders(plain(X), batch, self._panels, self._tree, leaders, scratch, doubts)
                consume(picks, leaders, picks[doubts[:count]])

        scoring = _USUAL_SCORED_SHARE * len(self._panels.centers) * scoring_work(sketcher.width)
        measuring = _USUAL_MEASURES * m * measuring_work(d)
        spread(job, n, n * (sketcher.row_work + scoring + measuring), n_jobs, CHUNK_ROWS)

    def _sort_by_guess(self, guesses: Array) -> tuple[Array, Array]:
        k = len(self._panels.centers)
        slot_of = np.argsort(self._panels.center_at[:k]).astype(np.int32)
        order, _ = sort_rows(slot_of[guesses], k)
        return order, self._panels.group_of[guesses[order]]

    def _sort_rows(self, X: Array, n_jobs: int | None) -> tuple[Array, Array]:
        """The rows by their homes, and those homes. Rows of one home visit much the same boxes."""
        narrow = self._sketcher.narrowed(BOX_WIDTH)
        homes = np.empty(len(X), np.int32)

        def job(start: int, stop: int) -> None:
            for part in runs(start, stop, _HOMED_ROWS):
                find_homes(narrow.sketch(X[part]), self._tree, homes[part])

        spread(job, len(X), len(X) * (narrow.row_work + _DESCENT_WORK), n_jobs, TILE_ROWS)
        order, _ = sort_rows(homes, len(self._tree.lows))
        return order, homes[order]


def _narrowed(sketches: Array) -> Array:
    narrow = np.empty((len(sketches), BOX_WIDTH), np.float32)
    narrow_sketches(sketches, narrow)
    return narrow


def _scratch(batch_rows: int) -> Scratch:
    columns = aligned((BOX_WIDTH, CHUNK_ROWS), np.float32)
    columns.fill(0)
    return Scratch(
        columns=columns,
        limits=aligned((CHUNK_ROWS,), np.float32),
        bars=np.empty(batch_rows, np.float32),
        queue=np.empty(CHUNK_ROWS + TILE_ROWS + PANEL_ROWS, np.int32),
        dots=aligned((PANEL_ROWS, PANEL), np.int32),
    )


def _grow_tree(points: Array, size: int) -> tuple[Tree, Array]:
    """A k-d tree with leaves of `size` points, cut across their widest spread; and their order in it."""
    leaves = ceil_div(len(points), size)
    order = np.arange(len(points))
    cut_columns = np.zeros(leaves, np.uint8)
    cut_values = np.zeros(leaves, np.float32)
    nodes = [(0, leaves)]
    while nodes:
        low, high = nodes.pop()
        if high - low == 1:
            continue
        middle = (low + high) // 2
        members = order[low * size : high * size]
        held = points.take(members, axis=0)
        gaps = held - np.einsum("ij->j", held) / len(held)
        column = np.einsum("ij,ij->j", gaps, gaps).argmax()
        cut = (middle - low) * size
        places = held[:, column].argpartition(cut)
        members[:] = members[places]
        cut_columns[middle] = column
        cut_values[middle] = held[places[cut], column]
        nodes += [(low, middle), (middle, high)]
    ordered = points[order]
    starts = np.arange(0, len(points), size)
    lows = np.minimum.reduceat(ordered, starts)
    highs = np.maximum.reduceat(ordered, starts)
    return Tree(lows, highs, cut_columns, cut_values), order
