"""The screen in 8- or 16-bit integers, with a bound for each group of centers (Yinyang; Ding et al. 2015)."""

import contextlib
from typing import NamedTuple

import numpy as np

from ...arrays import Array, aligned
from ...blocks.frame import Frame
from ...blocks.room import are_large
from ...blocks.sampling import evenly_spread
from ...blocks.values import BadValueError
from ...kernels import int_screen
from ...kernels.cpu import PANEL, SPAN, WORD_DOT
from ...kernels.int_screen import Codes, GroupBounds, Panels
from ...slabs import round_up, runs
from ...threads import spread
from ..nearest import Labeling
from .codes import empty_codes, encode, some_codes
from .groups import Groups, neighborly_groups
from .screen import Outcome, Screen

# The bounds' share of the memory promise.
_BOUNDS_BYTES = 120e6
_BOUNDS_BYTES_A_ROW = 24

_BATCHES_ENCODED = 4  # at a time, when the codes are not kept
_BOUNDED_WORK = 0.4  # of a first pass: assumed for a later one, when the work is cut up for threads

# It gives way when a row's rechecks cost more than scoring it in finer arithmetic would.
_FLOAT32_PAIRS_A_RECHECK = 10
_INT16_PAIRS_A_RECHECK = 150  # far more, since 8 bits save only a little over 16

TRIAL_ROWS = 256  # on which 8 bits are tried
_SAVED_PAIRS_A_RECHECK = 70  # in that trial, a recheck costs what 8 bits save on so many long pairs
_RECHECK_COLUMNS = 200  # and has an overhead like that of so many more columns
_PAIRS_A_SCORED_ONE = 8  # once bounds are carried


class _Bounds(NamedTuple):
    """For each row."""

    upper: Array
    lower: Array


def pass_work(n: int, d: int, k: int) -> float:
    return n * (100 + d + round_up(k, PANEL) * (d + 32) / 28)


class GroupedScreen(Screen):
    """`code` is int8 or int16. It keeps the rows' bounds only if `repeated`.

    It then keeps their codes too, but not beside large centers: those need the room, and take so long to
    score that encoding adds little.
    """

    def __init__(self, labeling: Labeling, frame: Frame, repeated: bool, code: type) -> None:
        super().__init__(labeling, frame)
        self._repeated = repeated
        self._code = code
        self._centers: Array | None = None  # those that the bounds hold for
        self._bounds: _Bounds | None = None
        self._codes: Codes | None = None
        self.rechecks = 0.0  # pairs for each row, in the last pass

    def kept_arrays(self) -> list[Array]:
        return [*(self._codes or ()), *(self._bounds or ())]

    def _screen(self, centers: Array) -> Outcome | None:
        n, d = self._labeling.X.shape
        old = self._centers
        self._centers = None
        points = self._place_for_coding(centers)
        if points is None:
            return None
        is_first = old is None
        if is_first:
            self._regroup(points)
        panels = self.groups.pack(points, centers, centers if old is None else old, self._frame.scale)

        def job(start: int, stop: int) -> int:
            return self._screen_run(panels, is_first, start, stop)

        cycles = pass_work(n, d, len(centers)) * (1 if is_first else _BOUNDED_WORK)
        self.rechecks = sum(spread(job, n, cycles, self._labeling.n_jobs)) / n
        if self._repeated:
            self._centers = centers
        has_finer_codes = self._code is np.int8 and WORD_DOT
        price = _INT16_PAIRS_A_RECHECK if has_finer_codes else _FLOAT32_PAIRS_A_RECHECK
        if not is_first and self.rechecks > max(1, len(centers) / price):
            return Outcome.MANY_DOUBTS
        return Outcome.FINE

    def _regroup(self, points: Array) -> None:
        """Sort the centers into groups, as many as the bounds have room for."""
        if not self._repeated:
            self.groups = Groups(np.arange(len(points)), self._shift, self._code)
            return
        n = len(self._labeling.X)
        bounds_a_row = int((_BOUNDS_BYTES / n + _BOUNDS_BYTES_A_ROW) / 4)
        most_groups = max(SPAN, bounds_a_row // SPAN * SPAN)
        self.groups = neighborly_groups(points, self._shift, self._code, most_groups)
        self._bounds = self._empty_bounds(n)
        if not are_large(points.size):
            self._codes = self._empty_codes(n)

    def _empty_codes(self, n: int) -> Codes:
        return empty_codes(n, len(self._shift), self._code)

    def _empty_bounds(self, n: int) -> _Bounds:
        return _Bounds(np.empty(n, np.float32), aligned((n, self.groups.padded_count), np.float32))

    def _screen_run(self, panels: Panels, is_first: bool, start: int, stop: int) -> int:
        """Label a run of rows. Returns the pairs that were rechecked."""
        labeling = self._labeling
        length = stop - start
        if self._codes is None:
            length = min(length, _BATCHES_ENCODED * self.groups.batch_rows)
        all_codes = self._codes or self._empty_codes(length)
        upper, lower = self._bounds or self._empty_bounds(length)
        scratch = self.groups.scratch(length)
        rechecks = 0
        for rows in runs(start, stop, length):
            head = slice(rows.stop - rows.start)  # of an array that serves one run after another
            codes = some_codes(all_codes, rows if self._codes else head)
            bounded = rows if self._bounds else head
            bounds = GroupBounds(labeling.labels[rows], upper[bounded], lower[bounded])
            if is_first or self._codes is None:
                encode(labeling.view[rows], self._shift, self._frame.scale, codes)
            if is_first:
                bounds.upper[:] = np.inf
                bounds.labels[:] = 0
            doubts, rechecked = int_screen.screen_codes(labeling.view[rows], codes, panels, bounds, scratch)
            labeling.settle(panels.centers, scratch.doubts[:doubts] + np.int32(rows.start), 0, doubts)
            # The definition takes a pair in about half the time of a recheck.
            rechecks += rechecked + doubts * len(panels.centers) // 2
        return rechecks


def int8_repays(labeling: Labeling, frame: Frame, centers: Array, repeated: bool) -> bool:
    """8 bits halve the products of 16, but leave more pairs to recheck. A trial shows how many."""
    d = labeling.X.shape[1]
    few = Labeling(evenly_spread(labeling.X, TRIAL_ROWS).copy(), labeling.kind, 1)
    trial = GroupedScreen(few, frame, False, np.int8)
    with contextlib.suppress(BadValueError):  # it is found again, with its true row
        trial.label(centers)
    price = _SAVED_PAIRS_A_RECHECK * (1 + _RECHECK_COLUMNS / d)
    scored_pairs = len(centers) / (_PAIRS_A_SCORED_ONE if repeated else 1)
    return trial.rechecks * price < scored_pairs
