"""Scores for a few rows, in one pass over centers that are read as they lie."""

import numpy as np

from ..arrays import Array
from .cpu import REGISTER
from .distance_kinds import DistanceKind
from .float_screen import CEILING
from .jit import kernel
from .simd.memory import load, load_head, store
from .simd.pairs import add_gap
from .simd.vector import cast, fill, four_totals, maximum, minimum

CENTERS_AT_ONCE = 4


@kernel
def score_few_rows(kind: DistanceKind, X: Array, centers: Array, out: Array, start: int, stop: int) -> None:
    """Write the scores at some centers, in the type of `X`, to `out` (rows, k padded to a multiple of 4)."""
    k, d = centers.shape
    whole = d - d % REGISTER
    for j in range(start, stop, CENTERS_AT_ONCE):
        first = j * d
        second = minimum(j + 1, k - 1) * d
        third = minimum(j + 2, k - 1) * d
        fourth = minimum(j + 3, k - 1) * d
        for i in range(len(X)):
            a = b = c = e = cast(fill(np.float32(0), REGISTER), X)
            for f in range(0, whole, REGISTER):
                x = load(X, i * d + f, REGISTER)
                a = add_gap(kind, a, x - load(centers, first + f, REGISTER))
                b = add_gap(kind, b, x - load(centers, second + f, REGISTER))
                c = add_gap(kind, c, x - load(centers, third + f, REGISTER))
                e = add_gap(kind, e, x - load(centers, fourth + f, REGISTER))
            if whole < d:
                x = load_head(X, i * d + whole, REGISTER, d - whole)
                a = add_gap(kind, a, x - load_head(centers, first + whole, REGISTER, d - whole))
                b = add_gap(kind, b, x - load_head(centers, second + whole, REGISTER, d - whole))
                c = add_gap(kind, c, x - load_head(centers, third + whole, REGISTER, d - whole))
                e = add_gap(kind, e, x - load_head(centers, fourth + whole, REGISTER, d - whole))
            store(out, i * out.shape[1] + j, four_totals(a, b, c, e))


@kernel
def pick_clear_winners(table: Array, k: int, factor: float, margin: float, labels: Array) -> bool:
    """Write the place of each row's lowest score, among its first k.

    Say whether, in every row, that score times `factor` plus `margin` is below all the others.
    """
    for i in range(len(table)):
        best = second = np.inf
        for j in range(k):
            score = np.float64(table[i, j])
            if not score >= second:
                if score != score:  # NaN
                    return False
                labels[i] = j if score < best else labels[i]
                second = maximum(score, best)
                best = minimum(best, score)
        if not (best < CEILING and best * factor + margin < second):
            return False
    return True
