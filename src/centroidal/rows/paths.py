"""The one place that chooses how dense rows are labeled. Every path gives the same labels."""

import contextlib
from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..kernels import cpu
from ..kernels.distance_kinds import PRODUCTS, DistanceKind, Squares
from ..kernels.float_screen import rounding
from .ball_labels import BallLabeler
from .coded_labels import CodedLabeler
from .exact_labels import ExactLabeler
from .float_labels import FloatLabeler
from .frame import BadValueError, Frame
from .word_labels import WordLabeler

_SMALL_JOB = 2e5  # rows x centers x columns below which a screen takes longer to set up than it saves
_WIDEST = 2**17  # the screens' error bounds hold below this many columns
_PROBED = 256  # rows on which the 8-bit screen is tried


def _codes_repay(n: int, d: int, k: int, repeated: bool) -> bool:
    if not (cpu.WORD_DOT or (cpu.BYTE_DOT and d >= 128)):
        return False
    if repeated:
        return n * k * d >= 2e7 and ((d >= 24 and d * k >= 875 * cpu.REGISTER) or (d >= 256 and k >= 8))
    return d >= 64 and k >= 96 and n >= 1000  # encoding the rows has one sweep in which to repay itself


def _words_repay(n: int, d: int, k: int) -> bool:
    return bool(cpu.WORD_DOT) and d >= 20 and (d * k >= 1500 or d >= 96) and n * k * d >= 2e7


def rough_code(n: int, d: int, k: int) -> type | None:
    """The integer type to score in where nothing is rechecked, or None where float32 is as fast."""
    if not _codes_repay(n, d, k, False) or d >= _WIDEST:
        return None
    return np.int8 if cpu.BYTE_DOT else np.int16


def _choose_code(X: Array, centers: Array, frame: Frame, repeated: bool) -> type:
    """8 bits halve the products, but leave more rows to recheck. A trial shows how many."""
    (n, d), k = X.shape, len(centers)
    if not cpu.WORD_DOT:
        return np.int8
    if not cpu.BYTE_DOT or d < 128 or k < 96 or n < 16 * _PROBED:
        return np.int16
    trial = CodedLabeler(X[:: n // _PROBED].copy(), 1, frame, np.int8, False)
    with contextlib.suppress(BadValueError):  # it is found again, with its true row
        trial.label(centers)
    # A recheck costs what 8 bits save on about 70 pairs. Bounds leave an eighth of the pairs.
    return np.int8 if trial.rechecks * 70 * (1 + 200 / d) < k / (8 if repeated else 1) else np.int16


def _balls_repay(n: int, d: int, k: int, repeated: bool) -> bool:
    """Whether clusters are many tiles across, with enough of them to repay sorting the rows."""
    return d <= 4 and n >= max(8000, 2**d * 4 * k) and k >= (6 if repeated else 128)


def choose_labeler(
    X: Array,
    centers: Array,
    form: DistanceKind,
    n_jobs: int | None,
    frame: Callable[[bool], Frame],
    repeated: bool,
    last: ExactLabeler | None = None,
) -> ExactLabeler:
    """The fastest labeler for the job, or the next after a `last` one that is slower than it might be.

    `frame(whole)` gives a frame: one that covers every row if `whole`, or else any that is cheap.
    """
    (n, d), k = X.shape, len(centers)
    if n * k * (d + 1) < _SMALL_JOB or n <= cpu.TILE_ROWS or d >= _WIDEST:
        return ExactLabeler(X, form, n_jobs)
    if _balls_repay(n, d, k, repeated):
        return BallLabeler(X, form, n_jobs, frame(True))
    if not isinstance(form, Squares):
        return last or FloatLabeler(X, form, n_jobs, frame(False), form, repeated)
    if type(last) is FloatLabeler:
        if last.struggling and last.scoring is PRODUCTS:
            return FloatLabeler(X, form, n_jobs, frame(False), form, repeated)
        return WordLabeler(X, n_jobs, frame(False)) if last.crawling and _words_repay(n, d, k) else last
    if last is None and _codes_repay(n, d, k, repeated):
        box = frame(False)
        return CodedLabeler(X, n_jobs, box, _choose_code(X, centers, box, repeated), repeated)
    if isinstance(last, CodedLabeler) and last.code is np.int8 and cpu.WORD_DOT:
        return CodedLabeler(X, n_jobs, frame(False), np.int16, repeated)
    # Products blur centers that lie close together for the data's size; differences do not.
    crowded = k ** (2 / d) * rounding(d) > 0.005
    if last is None and repeated and not crowded and _words_repay(n, d, k) and d * k >= 5000:
        return WordLabeler(X, n_jobs, frame(False))
    labeler = FloatLabeler(X, form, n_jobs, frame(False), form if crowded else PRODUCTS, repeated)
    labeler.patience = labeler.patience if last is None and not crowded else -1
    return labeler
