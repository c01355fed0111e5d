"""Whether a row of numbers is a header. Years, hours and wavelengths make a pattern that data does not."""

import numpy as np

from ..arrays import Array

_YEARS = 1700, 2200
_LONGEST_STEP = 10  # years, from one census to the next

# How many numbers make each pattern. The least is enough only with further evidence.
_LEAST_SPACED = 3  # any two are evenly spaced
_LEAST_ORDERED = 4  # by chance, once in 12 times
_SURELY_COUNTING = 3, 4  # from 0, as pandas names columns; or from 1, which answers do once in 625 times
_SURELY_SPACED = 5
_SURELY_ORDERED = 8  # by chance, once in 20,000 times


class Patterns:
    """Which rows of numbers are of each. The first row is the one in question."""

    def __init__(self, rows: Array) -> None:
        self.count = rows.shape[1]
        with np.errstate(invalid="ignore", over="ignore"):
            steps = np.diff(rows, axis=1)
            self.ordered = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
            self.spaced = self.ordered & np.isclose(steps, steps[:, :1], rtol=1e-6, atol=0).all(axis=1)
        self.years = ((rows >= _YEARS[0]) & (rows <= _YEARS[1]) & (rows == np.floor(rows))).all(axis=1)
        self.near_years = self.years & self.ordered & (np.abs(steps) <= _LONGEST_STEP).all(axis=1)
        self.counting = [(rows == np.arange(self.count) + first).all(axis=1) for first in (0, 1)]

    def is_beyond_chance(self) -> bool:
        count = self.count
        counts_up = any(self.counting[first][0] and count >= _SURELY_COUNTING[first] for first in (0, 1))
        return bool(
            (count > 1 and self.near_years[0] and _is_special(self.years))
            or ((counts_up or count >= _SURELY_SPACED) and _is_special(self.spaced))
            or (count >= _SURELY_ORDERED and len(self.ordered) > 1 and _is_alone(self.ordered))
        )

    def is_suggestive(self) -> bool:
        return bool(
            _is_special(self.years)
            or (self.count > 1 and _is_alone(self.counting[0]))
            or (self.count >= _LEAST_SPACED and _is_special(self.spaced))
            or (self.count >= _LEAST_ORDERED and _is_special(self.ordered))
        )


def _is_special(has_pattern: Array) -> bool:
    """Whether the first row has it, and most others do not."""
    return bool(has_pattern[0] and 2 * has_pattern[1:].sum() < max(1, len(has_pattern) - 1))


def _is_alone(has_pattern: Array) -> bool:
    return bool(has_pattern[0] and not has_pattern[1:].any())


def lies_apart(rows: Array) -> bool:
    """Whether most of the first row is farther outside the range of the others than that range is wide."""
    first = rows[0]
    others = rows[1:]
    if len(others) < 2:
        return False
    lows = np.fmin.reduce(others)
    highs = np.fmax.reduce(others)
    with np.errstate(invalid="ignore", over="ignore"):
        is_outside = np.maximum(lows - first, first - highs) > highs - lows
    return bool(2 * is_outside.sum() > len(first))
