"""Roughly the cycles that the parts of a search for the nearest centers take, to choose among them by."""

import math

_CODES_A_CYCLE = 28  # of 16 bits, that are multiplied and added
_PAIR_OVERHEAD = 12  # in codes: scaling a product, and comparing it
_INSERTION = 100  # for each center that is wanted, since several come and go
_GROUPING = 3000  # for each center, to sort it into its box


def scoring_work(width: float) -> float:
    """For a pair of 16-bit codes. Those of 8 bits count as half as wide."""
    return (width + _PAIR_OVERHEAD) / _CODES_A_CYCLE


def measuring_work(d: int) -> float:
    """For one pair in float64, whose center is seldom in the nearest cache."""
    return 100 + d / 2


def selecting_work(k: int, m: int) -> float:
    """For keeping k scores in a table, and listing the m lowest in order."""
    return k / 2 + m * (40 + m / 2)


def defining_work(d: int, k: int, m: int) -> float:
    """For a row's m nearest centers, by the definition."""
    return k * (d + 4) / 4 + m * _INSERTION


def sketching_work(d: int, width: int) -> float:
    """For one point."""
    return d * (1 + width / 24) + 2 * width


def indexing_work(d: int, k: int, width: int) -> float:
    """For laying out all the centers, which one thread does."""
    return k * (sketching_work(d, width) + 10 * width * math.log2(k) + _GROUPING)
