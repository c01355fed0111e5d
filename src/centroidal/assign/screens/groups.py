"""Centers sorted into groups of neighbors, and packed as the panels of codes that `int_screen` reads."""

import numpy as np

from ...arrays import Array, aligned, plain
from ...kernels import float_screen
from ...kernels.cpu import BYTE_BIAS, PANEL, PANEL_ROWS, SPAN
from ...kernels.distance_kinds import SQUARES
from ...kernels.int_screen import BASE, STEP, Panels, Scratch
from ...slabs import SLAB_VALUES, ceil_div, round_up, slabs
from .codes import empty_codes, encode, some_codes

_HALVING_ROUNDS = 3  # of 2-means; the groups need only be roughly compact
_BATCH_CODE_BYTES = 2**18  # the codes of a batch of rows stay in the second-level cache while panels pass by
_BATCH_SCORE_BYTES = 2**20  # and its scores nearly so
_MOST_BATCH_ROWS = 512  # more would save nothing on loading the panels
_LEAST_BATCH_ROWS = 8 * PANEL_ROWS  # fewer would often leave the registers part empty
_SLOTS_A_RIVAL = 8  # a row that must recheck more than one center in so many goes to the definition
_NO_DRIFTS = np.empty(0, np.float32)


def _neighborly_order(points: Array, size: int) -> Array:
    """Order the points so that each run of `size` lies close together, by halving at 2-means."""
    if len(points) <= size:
        return np.arange(len(points))
    cut = round_up(len(points) // 2, size)
    points = points - points.mean(axis=0)
    axis = points[np.einsum("ij,ij->i", points, points).argmax()]
    for _ in range(_HALVING_ROUNDS):
        along = np.einsum("ij,j->i", points, axis / (np.abs(axis).max() or 1))
        order = along.argsort(kind="stable")
        axis = points[order[cut:]].sum(axis=0)
    halves = order[:cut], order[cut:]
    return np.concatenate([half[_neighborly_order(points[half], size)] for half in halves])


def neighborly_groups(points: Array, shift: Array, code: type, most_groups: int) -> Groups:
    size = PANEL * ceil_div(ceil_div(len(points), PANEL), most_groups)
    some_columns = points[:, :: ceil_div(points.size, SLAB_VALUES)]  # ordering takes several copies
    return Groups(_neighborly_order(some_columns, size), shift, code, size)


class Groups:
    """The slot of each center. Each run of `size` in their `order` is a group, of whole panels."""

    def __init__(self, order: Array, shift: Array, code: type, size: int = PANEL) -> None:
        k = len(order)
        self._no_shift = np.zeros_like(shift)
        self._code = code
        self._order = order
        self.size = size
        self.count = ceil_div(k, self.size)
        self.padded_count = round_up(self.count, SPAN)
        self._slots = self.count * self.size
        row_bytes = len(shift) * np.dtype(code).itemsize
        fitting = min(_BATCH_CODE_BYTES // row_bytes, _BATCH_SCORE_BYTES // (4 * k), _MOST_BATCH_ROWS)
        self.batch_rows = max(fitting, _LEAST_BATCH_ROWS)

    def pack(self, points: Array, centers: Array, old: Array, scale: float) -> Panels:
        """`points` are the `centers` in the frame, and `old` those that the bounds hold for."""
        drifts, group_drifts = self._drifts(old, centers, scale)
        return self.pack_once(points, centers, scale)._replace(drifts=drifts, group_drifts=group_drifts)

    def pack_once(self, points: Array, centers: Array, scale: float) -> Panels:
        """For a pass that carries no bounds. The `points` may be sketches of the centers."""
        k, d = points.shape
        center_at = np.zeros(self._slots, np.int32)
        center_at[:k] = self._order
        encoded = empty_codes(self._slots, len(self._no_shift), self._code)
        for slots in slabs(self._slots, d):
            encode(plain(points[center_at[slots]]), self._no_shift, 1.0, some_codes(encoded, slots))
        stats = encoded.stats.T.copy()
        stats[STEP] *= -2
        stats[BASE, k:] = np.inf
        group_of = (np.argsort(self._order) // self.size).astype(np.int32)
        codes = self._interleave(encoded.codes, d)
        return Panels(codes, stats, center_at, group_of, _NO_DRIFTS, _NO_DRIFTS, centers, scale)

    def _interleave(self, codes: Array, d: int) -> Array:
        """Give each center of a panel one 32-bit lane."""
        if self._code is np.int8:
            codes = codes ^ np.int8(-BYTE_BIAS)
        depth = ceil_div(d * codes.itemsize, 4)
        packed = aligned((self._slots // PANEL, depth, PANEL), np.int32)
        packed[:] = codes.view(np.int32)[:, :depth].reshape(-1, PANEL, depth).transpose(0, 2, 1)
        return packed

    def _drifts(self, old: Array, centers: Array, scale: float) -> tuple[Array, Array]:
        """How far each center has moved, and the farthest in each group."""
        moves = np.empty((len(centers), 4), np.float32)
        float_screen.describe_moves(SQUARES, old, centers, scale, False, moves)
        drifts = moves[:, 0] * np.float32(float_screen.UP)
        group_drifts = np.zeros(self.padded_count, np.float32)
        starts = np.arange(0, len(centers), self.size)
        group_drifts[: self.count] = np.maximum.reduceat(drifts[self._order], starts)
        return drifts, group_drifts

    def scratch(self, n: int) -> Scratch:
        """For one thread, and `n` rows at a time."""
        batch = min(n, self.batch_rows)
        rivals = _SLOTS_A_RIVAL + self._slots // _SLOTS_A_RIVAL
        return Scratch(
            scores=aligned((batch, self._slots), np.float32),
            queues=np.empty((self.count, batch + PANEL_ROWS), np.int32),
            lengths=np.empty(self.count, np.int32),
            lowest=aligned((batch, self.padded_count), np.float32),
            scored=np.empty(batch, np.int32),
            dots=aligned((PANEL_ROWS, PANEL), np.int32),
            rivals=np.empty(rivals, np.int32),
            rival_costs=np.empty(rivals),
            doubts=np.empty(n, np.int32),
            group_size=self.size,
        )
