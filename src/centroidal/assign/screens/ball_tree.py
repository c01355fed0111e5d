"""The screen for many rows of a few columns: a ball tree, down which the centers are filtered.

It is the filtering algorithm of Kanungo et al. (2002), on balls of rows that lie along a Hilbert curve.
"""

import numpy as np

from ...arrays import LEAST_DIVISOR, Array, aligned
from ...blocks.frame import Frame
from ...blocks.sampling import evenly_spread
from ...blocks.tiles import make_tile
from ...kernels import ball_tree
from ...kernels.ball_tree import BRANCH
from ...kernels.cpu import POINTS_AT_ONCE, TILE_ROWS
from ...kernels.float_screen import rounding
from ...slabs import ceil_div
from ...threads import count_threads, spread
from ..nearest import Labeling, repeats
from .screen import Outcome, Screen

_SORTED_ROWS = 2**18  # together: a longer run has tighter balls, but leaves the cache
_FAR = 2.0**60  # where the point that pads each list lies: float32 still holds its square
_FARTHEST_CENTER = _FAR / 2**10  # so that the padding is never the nearest

# The curve covers the bulk of the rows, so that a few far ones cannot coarsen its cells.
_BULK_ROWS = 512  # that the bulk is read from
_TAIL = 200  # one row in so many is left out at each end
_MARGIN = 0.1  # of the curve's width, left below the bulk; a little more is left above
_WIDENING = 1.25
_KEY_BITS = 22  # of a place on the curve, at the least: many more cells than there are rows in a run


class BallTreeScreen(Screen):
    """`frame` must cover every row."""

    def __init__(self, labeling: Labeling, frame: Frame) -> None:
        super().__init__(labeling, frame)
        n, d = labeling.X.shape
        self._branches = ceil_div(n, BRANCH)
        twigs = self._branches * TILE_ROWS
        leaves = twigs * TILE_ROWS
        crowns = ceil_div(self._branches, TILE_ROWS)
        nodes = aligned((leaves + twigs + self._branches + crowns, d + 1, TILE_ROWS), np.float32)
        nodes[-1] = 0  # the last crown may have lanes to spare
        self._tree = ball_tree.Tree(
            nodes=nodes,
            rows=np.empty(leaves * TILE_ROWS, np.int32),
            held=np.empty(leaves * TILE_ROWS, np.int32),
            owners=np.empty(twigs, np.int32),
            error=rounding(d),
        )
        self._forget_labels()
        self._grow()

    def kept_arrays(self) -> list[Array]:
        return [self._tree.nodes, self._tree.rows, self._tree.held, self._tree.owners]

    def _forget_labels(self) -> None:
        self._tree.held[:] = -1
        self._tree.owners[:] = -1
        self._is_first = True

    def _bulk(self) -> tuple[Array, float]:
        """The low corner and the width of a cube round nearly all the rows."""
        few = np.sort(evenly_spread(self._labeling.X, _BULK_ROWS).astype(np.float64), axis=0)
        tail = len(few) // _TAIL
        width = float((few[-1 - tail] - few[tail]).max()) * _WIDENING
        return few[tail] - _MARGIN * width, max(width, LEAST_DIVISOR)

    def _grow(self) -> None:
        n = len(self._labeling.X)
        corner, width = self._bulk()
        threads = count_threads(self._labeling.n_jobs)
        run_count = min(self._branches, threads * ceil_div(n, _SORTED_ROWS * threads))
        cuts = [self._branches * run // run_count for run in range(run_count + 1)]

        def job(first_run: int, last_run: int) -> None:
            for run in range(first_run, last_run):
                self._grow_branches(cuts[run], cuts[run + 1], corner, width)

        spread(job, run_count, 60 * n, self._labeling.n_jobs)

    def _grow_branches(self, first: int, last: int, corner: Array, width: float) -> None:
        """Sort the rows of some branches along the curve, and put balls round them."""
        view = self._labeling.view
        n, d = view.shape
        start = first * BRANCH
        stop = min(last * BRANCH, n)
        depth = _KEY_BITS // d + 1
        cells = make_tile(corner.astype(self._shift.dtype), d, np.float32, 2**depth / width)
        keys = np.empty(stop - start + TILE_ROWS, np.int64)
        ball_tree.find_keys(view[start:stop], 0, stop - start, cells, depth, keys)
        keys = keys[: stop - start]
        keys.sort()
        rows = self._tree.rows
        np.add(keys, start, out=rows[start:stop], casting="unsafe")  # a key's low half is its row
        rows[stop : last * BRANCH] = rows[stop - 1]
        tile = make_tile(self._shift, d, np.float32, self._frame.scale)
        ball_tree.grow_branches(self._labeling.kind, view, tile, self._tree, first, last)

    def _screen(self, centers: Array) -> Outcome | None:
        k, d = centers.shape
        labeling = self._labeling
        points = np.empty((k + 1, d), np.float32)
        points[:k] = self._frame.place(centers, np.float32)
        points[k] = _FAR
        if not np.abs(points[:k]).max() < _FARTHEST_CENTER:
            self._forget_labels()
            return None
        listed = np.delete(np.arange(k), repeats(centers)) if self._is_first else np.arange(k)

        def job(first: int, last: int) -> None:
            lists = _start_lists(listed, k, (last - first) * BRANCH)
            count = ball_tree.sift_branches(
                labeling.kind, points, self._tree, lists, first, last, labeling.labels
            )
            labeling.settle(centers, lists.doubts, 0, count)

        spread(job, self._branches, len(labeling.X) * (6 + k / 200), labeling.n_jobs)
        self._is_first = False
        return Outcome.FINE


def _start_lists(listed: Array, k: int, n: int) -> ball_tree.Lists:
    """One thread's scratch for `n` rows. Its last line has the `listed` centers, and then the far point."""
    lines = 3 * TILE_ROWS + 1
    centers = np.empty((lines, k + POINTS_AT_ONCE), np.int32)
    centers[-1] = k
    centers[-1, : len(listed)] = listed
    counts = np.empty(lines, np.int32)
    counts[-1] = len(listed)
    scores = np.empty((k + POINTS_AT_ONCE, TILE_ROWS), np.float32)
    return ball_tree.Lists(centers, counts, scores, np.empty(n + 1, np.int32))
