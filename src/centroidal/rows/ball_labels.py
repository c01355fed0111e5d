"""Labels through a tree of balls, for many rows of a few columns."""

import numpy as np

from ..arrays import Array
from ..kernels import ball_tree as balls
from ..kernels.ball_tree import BRANCH
from ..kernels.cpu import POINTS_AT_ONCE, TILE_ROWS
from ..kernels.distance_kinds import DistanceKind
from ..kernels.float_screen import rounding
from ..threads import count_threads, spread
from .exact_labels import ExactLabeler, repeats
from .frame import Frame, aligned, make_tile

_RUN = 2**18  # rows sorted together: a longer run has tighter balls, but leaves the cache
_FAR = 2.0**60  # beyond any center that is screened, with a square that float32 holds


class BallLabeler(ExactLabeler):
    def __init__(self, X: Array, form: DistanceKind, n_jobs: int | None, frame: Frame) -> None:
        super().__init__(X, form, n_jobs)
        n, d = X.shape
        self._frame, self._branches = frame, -(-n // BRANCH)
        leaves = self._branches * TILE_ROWS**2
        nodes = aligned(
            (
                leaves + leaves // TILE_ROWS + self._branches + -(-self._branches // TILE_ROWS),
                d + 1,
                TILE_ROWS,
            ),
            np.float32,
        )
        nodes[-1] = 0
        self._tree = balls.Tree(
            nodes,
            np.empty(leaves * TILE_ROWS, np.int32),
            np.empty(leaves * TILE_ROWS, np.int32),
            np.empty(leaves // TILE_ROWS, np.int32),
            rounding(d),
        )
        self._forget()
        self._grow()

    def _forget(self) -> None:
        self._tree.held[:] = self._tree.owners[:] = -1
        self._is_first = True

    def _grow(self) -> None:
        (n, d), tree = self.X.shape, self._tree
        shift = self._frame.padded_shift(self.X.dtype)
        # The curve covers the bulk of the rows, so that a few far ones cannot coarsen its cells.
        probe = np.sort(self.X[:: n // 512 + 1].astype(np.float64), axis=0)
        cut = len(probe) // 200
        low, width = probe[cut], float((probe[-1 - cut] - probe[cut]).max()) * 1.25
        depth = 22 // d + 1
        corner, stretch = (low - width / 10).astype(shift.dtype), 2**depth / max(width, 1e-300)

        def job(first: int, last: int) -> None:
            start, stop = first * BRANCH, min(last * BRANCH, n)
            keys = np.empty(stop - start + TILE_ROWS, np.int64)
            balls.find_keys(
                self.view[start:stop], 0, stop - start, make_tile(corner, d, np.float32, stretch), depth, keys
            )
            keys = keys[: stop - start]
            keys.sort()
            np.add(keys, start, out=tree.rows[start:stop], casting="unsafe")  # keeps the low half
            tree.rows[stop : last * BRANCH] = tree.rows[stop - 1]
            balls.grow_branches(
                self.form, self.view, make_tile(shift, d, np.float32, self._frame.scale), tree, first, last
            )

        threads = count_threads(self.n_jobs)
        runs = min(self._branches, threads * -(-n // (_RUN * threads)))
        cuts = [self._branches * run // runs for run in range(runs + 1)]
        spread(lambda a, b: list(map(job, cuts[a:b], cuts[a + 1 :])), runs, 60 * n, self.n_jobs)

    def _screen(self, centers: Array) -> bool:
        k, d = centers.shape
        points = np.empty((k + 1, d), np.float32)
        points[:k], points[k] = self._frame.place(centers, np.float32), _FAR
        if not np.abs(points[:k]).max() < _FAR / 2**10:
            self._forget()
            return False
        listed = np.delete(np.arange(k), repeats(centers)) if self._is_first else np.arange(k)

        def job(first: int, last: int) -> None:
            lists = balls.Lists(
                np.empty((3 * TILE_ROWS + 1, k + POINTS_AT_ONCE), np.int32),
                np.empty(3 * TILE_ROWS + 1, np.int32),
                np.empty((k + POINTS_AT_ONCE, TILE_ROWS), np.float32),
                np.empty((last - first) * BRANCH + 1, np.int32),
            )
            lists.centers[-1], lists.centers[-1, : len(listed)], lists.counts[-1] = (k, listed, len(listed))
            doubts = balls.sift_branches(self.form, points, self._tree, lists, first, last, self.labels)
            self.settle(centers, lists.doubts, 0, doubts)

        spread(job, self._branches, len(self.X) * (6 + k / 200), self.n_jobs)
        self._is_first = False
        return True
