"""Centers laid out for the filter-and-refine search of `kernels/pruning.py`, and that search on threads."""

import math
from collections.abc import Callable

import numpy as np

from ..arrays import Array, aligned, plain, shortened
from ..blocks.frame import Frame
from ..blocks.members import sort_rows
from ..kernels.cpu import PANEL, PANEL_ROWS, SPAN, TILE_ROWS
from ..kernels.float_screen import CEILING
from ..kernels.int_screen import Codes
from ..kernels.nearest import Leaders
from ..kernels.pruning import BOX_WIDTH, CHUNK_ROWS, Batch, Scratch, Tree, find_homes, find_leaders
from ..slabs import ceil_div, round_up, runs
from ..threads import spread
from .ranking import empty_leaders
from .screens.codes import empty_codes, encode
from .screens.groups import Groups
from .sketches import Sketcher
from .work import measuring_work, scoring_work

_BATCH_VALUES = 2**18  # of the rows in a batch, which are read twice and stay in the cache between
_GROUPS_A_ROOT = 6  # times sqrt(k): testing more boxes would take longer than scoring the centers they spare
_USUAL_SCORED_SHARE = 0.2  # of the sketched centers: assumed when the work is cut up for threads
_DESCENT_WORK = 200  # cycles for a row to go down the tree
_USUAL_MEASURES = 8  # for each center that is wanted, likewise

NO_GUESSES = np.empty(0, np.int32)
_NO_POINTS = np.empty((0, 0), np.float32)
_NO_TREE = Tree(_NO_POINTS, _NO_POINTS, np.empty(0, np.uint8), np.empty(0, np.float32))

# It gets the places in X of a batch of rows, their leaders, and the places in X of those in doubt.
type Consumer = Callable[[Array, Leaders, Array], None]


def group_size(k: int) -> int:
    """The centers in a box."""
    return round_up(math.ceil(k**0.5 / _GROUPS_A_ROOT), PANEL)


def can_code(points: Array) -> bool:
    """Whether no point of a frame is so far that the slack on its code could overflow."""
    return bool(np.einsum("ij,ij->i", points, points).max() < CEILING / 2)


class CenterIndex:
    """It filters by the centers' own codes, and so scores every pair. Costs are in the units of `frame`.

    `points` are the centers in that frame, and must pass `can_code`.
    """

    _tree = _NO_TREE

    def __init__(
        self,
        centers: Array,
        points: Array,
        frame: Frame,
        code: type,
        order: Array | None = None,
        size: int = PANEL,
    ) -> None:
        self.frame = frame
        self._code = code
        self._d = centers.shape[1]
        self._no_shift = np.zeros(round_up(points.shape[1], SPAN), points.dtype)
        groups = Groups(np.arange(len(points)) if order is None else order, self._no_shift, code, size)
        self._panels = groups.pack(points, centers, centers, frame.scale)._replace(centers=shortened(centers))

    def search(
        self, X: Array, m: int, n_jobs: int | None, consume: Consumer, guesses: Array = NO_GUESSES
    ) -> float:
        """Find each row's m nearest centers, and one more to show ties. Returns the pairs measured a row.

        For an m of 1, `guesses` may give each row a center that is likely to be near.
        """
        order, homes = self._sort_rows(X, n_jobs)
        view = plain(X)
        batch_rows = round_up(ceil_div(_BATCH_VALUES, self._d + 4 * m), CHUNK_ROWS)

        def job(start: int, stop: int) -> int:
            measures = 0
            scratch = _scratch(batch_rows)
            doubts = np.empty(batch_rows, np.int32)
            for part in runs(start, stop, batch_rows):
                picks = order[part]
                batch = self._batch(X, picks, homes[part], guesses)
                leaders = empty_leaders(len(picks), m + 1)
                doubted, measured = find_leaders(
                    view, batch, self._panels, self._tree, leaders, scratch, doubts
                )
                consume(picks, leaders, picks[doubts[:doubted]])
                measures += measured
            return measures

        row_work = self._filter_work() + _USUAL_MEASURES * m * measuring_work(self._d)
        return sum(spread(job, len(X), len(X) * row_work, n_jobs, CHUNK_ROWS)) / len(X)

    def _filter_work(self) -> float:
        return len(self._panels.centers) * scoring_work(len(self._no_shift))

    def _sort_rows(self, X: Array, n_jobs: int | None) -> tuple[Array, Array]:
        """The order to take the rows in, and their home groups in that order."""
        return np.arange(len(X), dtype=np.int32), np.zeros(len(X), np.int32)

    def _batch(self, X: Array, picks: Array, homes: Array, guesses: Array) -> Batch:
        rows = X[picks[0] : picks[-1] + 1]
        codes = self._encode(rows, self.frame.padded_shift(X.dtype), self.frame.scale)
        return Batch(picks, homes, guesses, _NO_POINTS, codes, 0.0)

    def _encode(self, rows: Array, shift: Array, scale: float) -> Codes:
        codes = empty_codes(len(rows), len(shift), self._code)
        encode(plain(rows), shift, scale, codes)
        return codes


class SketchIndex(CenterIndex):
    """It filters by boxes of narrow sketches, and then by the codes of the centers' wider `sketches`."""

    def __init__(self, centers: Array, sketches: Array, sketcher: Sketcher) -> None:
        self._sketcher = sketcher
        self._narrow = sketcher.narrowed(BOX_WIDTH)
        size = group_size(len(centers))
        self._tree, order = _grow_tree(self._narrow.sketch(centers), size)
        super().__init__(centers, sketches, sketcher.frame, np.int16, order, size)

    def _filter_work(self) -> float:
        return self._sketcher.row_work + _USUAL_SCORED_SHARE * super()._filter_work()

    def _sort_rows(self, X: Array, n_jobs: int | None) -> tuple[Array, Array]:
        """Rows of one home visit much the same boxes."""
        homes = np.empty(len(X), np.int32)

        def job(start: int, stop: int) -> None:
            for part in runs(start, stop, _BATCH_VALUES // BOX_WIDTH):
                find_homes(self._narrow.sketch(X[part]), self._tree, homes[part])

        spread(job, len(X), len(X) * (self._narrow.row_work + _DESCENT_WORK), n_jobs, TILE_ROWS)
        order, _ = sort_rows(homes, len(self._tree.lows))
        return order, homes[order]

    def _batch(self, X: Array, picks: Array, homes: Array, guesses: Array) -> Batch:
        codes = self._encode(self._sketcher.sketch(X, picks), self._no_shift, 1.0)
        return Batch(picks, homes, guesses, self._narrow.sketch(X, picks), codes, self._sketcher.error)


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
    """A k-d tree with leaves of `size` points, each node cut across its widest spread; and their order in it."""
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
