"""Each cluster's weighted median in each column, from one walk along the column's sorted rows."""

import numpy as np

from ..arrays import Array
from .jit import kernel
from .simd.memory import item


@kernel
def find_medians(
    X: Array, orders: Array, labels: Array, weights: Array, halves: Array, span: tuple[int, int], out: Array
) -> None:
    """Write the medians of the columns in `span`. Between two values that tie, go midway.

    `halves` is half of each cluster's weight, and then k places for what is left of that half.
    """
    k = len(out)
    for f in range(span[0], span[1]):
        pending = 0
        for j in range(k):
            halves[k + j] = halves[j]
            pending += halves[j] > 0
        for place in range(orders.shape[1]):
            i = np.uint32(orders[f, place])
            j = labels[i]
            left = np.uint64(k + j)
            weight = weights[i] if len(weights) > 1 else weights[0]
            before = halves[left]
            after = before - weight
            halves[left] = after
            if after <= 0 and after < before:
                value = item(X, i * X.shape[1] + f)
                if before > 0:
                    out[j, f] = value
                else:  # an earlier row used up exactly half
                    out[j, f] += (value - out[j, f]) / 2
                if after < 0:
                    halves[left] = np.inf  # no later row can use this up
                    pending -= 1
                    if not pending:
                        break
