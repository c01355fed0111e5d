"""Each cluster's weighted median in each column, from one walk along the column's sorted rows."""

import numpy as np

from ..arrays import Array
from .jit import kernel
from .simd.memory import item


@kernel
def find_medians(
    X: Array, orders: Array, labels: Array, weights: Array, halves: Array, span: tuple[int, int], out: Array
) -> None:
    """Between two values that tie, go midway. `halves` is half of each cluster's weight, then scratch."""
    k = len(out)
    for f in range(span[0], span[1]):
        pending = 0
        for j in range(k):
            halves[k + j], pending = halves[j], pending + (halves[j] > 0)
        for place in range(orders.shape[1]):
            i = np.uint32(orders[f, place])
            j, at = labels[i], np.uint64(k + labels[i])
            before = halves[at]
            after = halves[at] = before - (weights[i] if len(weights) > 1 else weights[0])
            if after <= 0 and after < before:
                value = item(X, i * X.shape[1] + f)
                out[j, f] = value if before > 0 else out[j, f] + (value - out[j, f]) / 2
                if after < 0:
                    halves[at], pending = np.inf, pending - 1
                    if not pending:
                        break
