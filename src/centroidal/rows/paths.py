"""The one place that chooses how dense rows are labeled. Every path gives the same labels."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..kernels import cpu
from ..kernels.forms import PRODUCTS, Form, Squares
from ..kernels.screen import rounding
from .ball_labels import BallLabeler
from .coded_labels import CodedLabeler
from .exact_labels import ExactLabeler
from .float_labels import FloatLabeler
from .frame import Frame

_SMALL_JOB = 2e5  # rows x centers x columns below which a screen takes longer to set up than it saves
_WIDEST = 2**17  # the screens' error bounds hold below this many columns
_BYTE_COLUMNS = 48  # narrower rows spend their time outside the products, and 8 bits only add doubt


def code_type(n: int, d: int, k: int, repeated: bool) -> type | None:
    """The integer type to screen in, or None where float32 is as fast."""
    if repeated:
        repays = d >= 24 and d * k >= 2500 and n * k * d >= 2e7
    else:  # encoding the rows has one sweep in which to repay itself
        repays = d >= 64 and k >= 96 and n >= 1000
    if not repays or d >= _WIDEST:
        return None
    if cpu.BYTE_DOT and d >= _BYTE_COLUMNS:
        return np.int8
    return np.int16 if cpu.WORD_DOT else None


def _balls_repay(n: int, d: int, k: int, repeated: bool) -> bool:
    """Whether clusters are many tiles across, with enough of them to repay sorting the rows."""
    return d <= 4 and n >= max(8000, 2**d * 4 * k) and k >= (6 if repeated else 128)


def choose_labeler(
    X: Array,
    k: int,
    form: Form,
    n_jobs: int | None,
    frame: Callable[[bool], Frame],
    repeated: bool,
    failed: ExactLabeler | None = None,
) -> ExactLabeler:
    """The fastest labeler for the job, or the next after one that `failed` to settle its rows.

    `frame(whole)` gives a frame: one that covers every row if `whole`, or else any that is cheap.
    """
    n, d = X.shape
    if n * k * (d + 1) < _SMALL_JOB or n <= cpu.ROWS or d >= _WIDEST:
        return ExactLabeler(X, form, n_jobs)
    if _balls_repay(n, d, k, repeated):
        return BallLabeler(X, form, n_jobs, frame(True))
    if not isinstance(form, Squares):
        return failed or FloatLabeler(X, form, n_jobs, frame(False), form, repeated)
    if isinstance(failed, FloatLabeler):
        return (
            FloatLabeler(X, form, n_jobs, frame(False), form, repeated)
            if failed.scoring is PRODUCTS
            else failed
        )
    if failed is None and (code := code_type(n, d, k, repeated)):
        return CodedLabeler(X, n_jobs, frame(False), code, repeated)
    # Products blur centers that lie close together for the data's size; differences do not.
    crowded = k ** (2 / d) * rounding(d) > 0.005
    return FloatLabeler(X, form, n_jobs, frame(False), form if crowded else PRODUCTS, repeated)
