"""The Manhattan metric, whose center is the median of each column."""

import numpy as np

from ..arrays import Array
from ..kernels.forms import ABSOLUTES
from .metric import Metric


class Manhattan(Metric):
    name, form, power, uses_median = "manhattan", ABSOLUTES, 1, True


def medians(columns: Array, weights: Array | None = None, order: Array | None = None) -> Array:
    """The weighted median of each line of `columns`; midway between two values that tie.

    With no weights it shuffles the lines. `order` is their argsort, if the caller has it.
    """
    n = columns.shape[1]
    if weights is None:
        columns.partition(n // 2, axis=1)
        high = columns[:, n // 2]
        low = high if n % 2 else columns[:, : n // 2].max(axis=1)
    else:
        order = columns.argsort(axis=1) if order is None else order
        running, lines = weights[order].cumsum(axis=1), np.arange(len(columns))
        half = running[:, -1:] / 2
        low, high = (
            columns[lines, order[lines, past.argmax(axis=1)]] for past in (running >= half, running > half)
        )
    return low + (high.astype(np.float64) - low) / 2
