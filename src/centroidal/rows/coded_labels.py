"""Labels through the integer screen, with bounds for groups of centers."""

import numpy as np

from ..arrays import Array, plain
from ..kernels import int_screen as coded
from ..kernels.cpu import BYTE_BIAS, PANEL, PANEL_ROWS, SPAN, WORD_DOT
from ..kernels.distance_kinds import SQUARES
from ..kernels.float_screen import CEILING, UP, describe_moves, rounding
from ..threads import spread
from .exact_labels import ExactLabeler
from .frame import Frame, aligned

_BOUNDS_BYTES = 120e6, 24  # the bounds' share of the memory promise: in all, and for each row
_CHUNK_BYTES = 2**18  # the codes of a chunk stay in the second-level cache while panels pass by
_SCORES_BYTES = 2**20  # and its scores nearly so
_BATCH = 4  # chunks encoded at a time, when the codes are not kept


def _whole(count: int, step: int) -> int:
    return -(-count // step) * step


def _neighborly_order(points: Array, size: int) -> Array:
    """Order the points so that each run of `size` lies close together, by halving at 2-means."""
    if len(points) <= size:
        return np.arange(len(points))
    cut = _whole(len(points) // 2, size)
    points = points - points.mean(axis=0)
    axis = points[np.einsum("ij,ij->i", points, points).argmax()]
    for _ in range(3):
        order = np.einsum("ij,j->i", points, axis / (np.abs(axis).max() or 1)).argsort(kind="stable")
        axis = points[order[cut:]].sum(axis=0)
    return np.concatenate(
        [part[_neighborly_order(points[part], size)] for part in (order[:cut], order[cut:])]
    )


class CodedLabeler(ExactLabeler):
    """`code` is int8 or int16. With `repeated`, it keeps the rows' codes and bounds."""

    rechecks = 0.0  # pairs for each row, in the last call

    def __init__(self, X: Array, n_jobs: int | None, frame: Frame, code: type, repeated: bool) -> None:
        super().__init__(X, SQUARES, n_jobs)
        self._frame, self.code, self._repeated = frame, code, repeated
        self._shift = frame.padded_shift(X.dtype)
        self._centers: Array | None = None  # those that the bounds hold for

    def _screen(self, centers: Array) -> bool:
        n, k = len(self.X), len(centers)
        old, self._centers = self._centers, None
        points = self._frame.place(centers, self._shift.dtype.type)
        if not np.einsum("ij,ij->i", points, points).max() < CEILING / 2:
            return False
        fresh = old is None or not self._repeated
        if fresh:
            self._arrange(points)
        panels = self._pack(points, centers, centers if old is None else old)

        def job(start: int, stop: int) -> int:
            size = stop - start if self._repeated else min(stop - start, _BATCH * self._chunk)
            scratch, rechecks = self._scratch(size), 0
            rows, upper, lower = (
                (self._rows, self._upper, self._lower) if self._repeated else self._state(size)
            )
            for a in range(start, stop, size):
                part = slice(a, min(a + size, stop))
                held = part if self._repeated else slice(part.stop - a)
                codes = coded.Codes(*(array[held] for array in rows))
                bounds = coded.GroupBounds(self.labels[part], upper[held], lower[held])
                if fresh:
                    self._encode(self.view[part], self._shift, self._frame.scale, codes)
                    bounds.upper[:], bounds.labels[:] = np.inf, 0
                doubts, rechecked = coded.screen_codes(self.view[part], codes, panels, bounds, scratch)
                self.settle(centers, scratch.doubts[:doubts] + np.int32(a), 0, doubts)
                rechecks += rechecked + doubts * k // 2
            return rechecks

        self.rechecks = sum(spread(job, n, self._cycles(k) * (1 if fresh else 0.4), self.n_jobs)) / n
        # A recheck costs about as much as ten pairs in the float screen. 8 bits give way much sooner.
        self.struggling = not fresh and self.rechecks > max(
            1, k / (150 if self.code is np.int8 and WORD_DOT else 10)
        )
        self._centers = centers
        return True

    def list_nearest(self, centers: Array, count: int) -> Array:
        """Roughly each row's `count` nearest centers, in order. All must lie within the frame."""
        near, points = (
            np.empty((len(self.X), count), np.int32),
            self._frame.place(centers, self._shift.dtype.type),
        )
        self._arrange(points)
        panels = self._pack(points, centers, centers)

        def job(start: int, stop: int) -> None:
            scratch, codes = self._scratch(self._chunk), self._codes(self._chunk)
            for a in range(start, stop, self._chunk):
                part = slice(a, min(a + self._chunk, stop))
                self._encode(self.view[part], self._shift, self._frame.scale, codes)
                scratch.lowest[:] = np.inf
                coded.list_lowest(codes, panels, scratch, near[part])

        spread(job, len(near), self._cycles(len(centers)), self.n_jobs)
        return near

    def _cycles(self, k: int) -> float:
        n, d = self.X.shape
        return n * (100 + d + _whole(k, PANEL) * (d + 32) / 28)

    def _arrange(self, points: Array) -> None:
        """Sort the centers into groups, as many as the bounds have room for."""
        n, k = len(self.X), len(points)
        panels = -(-k // PANEL)
        room = max(SPAN, int((_BOUNDS_BYTES[0] / n + _BOUNDS_BYTES[1]) / 4) // SPAN * SPAN)
        self._group_size = PANEL * (-(-panels // room) if self._repeated else 1)
        self._groups = -(-k // self._group_size)
        chunk = min(
            _CHUNK_BYTES // (len(self._shift) * np.dtype(self.code).itemsize), _SCORES_BYTES // (4 * k), 512
        )
        self._chunk = max(chunk, 8 * PANEL_ROWS)
        self._center_at = _neighborly_order(points, self._group_size) if self._repeated else np.arange(k)
        self._rows, self._upper, self._lower = self._state(n if self._repeated else 0)

    def _codes(self, n: int) -> coded.Codes:
        codes: Array = np.empty((n, len(self._shift)), self.code)
        return coded.Codes(codes, np.empty((n, 3), np.float32), np.empty(n, np.int32))

    def _state(self, n: int) -> tuple[coded.Codes, Array, Array]:
        return (self._codes(n), np.empty(n, np.float32), aligned((n, _whole(self._groups, SPAN)), np.float32))

    def _encode(self, view: Array, shift: Array, scale: float, out: coded.Codes) -> None:
        coded.encode_rows(view, shift, scale, rounding(view.shape[1]), np.empty(len(shift), np.float32), out)

    def _pack(self, points: Array, centers: Array, old: Array) -> coded.Panels:
        (k, d), slots, scale = centers.shape, self._groups * self._group_size, self._frame.scale
        center_at = np.zeros(slots, np.int32)
        center_at[:k] = self._center_at
        encoded = self._codes(slots)
        self._encode(plain(points[center_at]), np.zeros_like(self._shift), 1.0, encoded)
        codes = encoded.codes ^ np.int8(-BYTE_BIAS) if self.code is np.int8 else encoded.codes
        words = -(-d * codes.itemsize // 4)
        packed = aligned((slots // PANEL, words, PANEL), np.int32)
        packed[:] = codes.view(np.int32)[:, :words].reshape(-1, PANEL, words).transpose(0, 2, 1)
        stats = encoded.stats.T.copy()
        stats[coded.STEP] *= -2
        stats[coded.BASE, k:] = np.inf
        moves = np.empty((k, 4), np.float32)
        describe_moves(SQUARES, old, centers, scale, False, moves)
        drifts = moves[:, 0] * np.float32(UP)
        group_drifts = np.zeros(_whole(self._groups, SPAN), np.float32)
        group_drifts[: self._groups] = np.maximum.reduceat(
            drifts[self._center_at], np.arange(0, k, self._group_size)
        )
        group_of = (np.argsort(self._center_at) // self._group_size).astype(np.int32)
        return coded.Panels(packed, stats, center_at, group_of, drifts, group_drifts, centers, scale)

    def _scratch(self, n: int) -> coded.Scratch:
        chunk, slots = min(n, self._chunk), self._groups * self._group_size
        return coded.Scratch(
            scores=aligned((chunk, slots), np.float32),
            queues=np.empty((self._groups, chunk + PANEL_ROWS), np.int32),
            lengths=np.empty(self._groups, np.int32),
            lowest=aligned((chunk, _whole(self._groups, SPAN)), np.float32),
            scored=np.empty(chunk, np.int32),
            dots=aligned((PANEL_ROWS, PANEL), np.int32),
            rivals=np.empty(8 + slots // 8, np.int32),
            rival_costs=np.empty(8 + slots // 8),
            doubts=np.empty(n, np.int32),
            group_size=self._group_size,
        )
