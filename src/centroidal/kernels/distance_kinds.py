"""The kinds of distance: how a kernel folds the columns of two points into one number, their *score*.

A kind is an empty tuple with a class of its own, so Numba compiles one kernel for each.
"""

from typing import NamedTuple


class Products(NamedTuple):
    """The sum of products."""


class Squares(NamedTuple):
    """The sum of squared differences, with fused multiply-adds."""


class PlainSquares(NamedTuple):
    """The sum of squared differences, each step rounded, as the definition in `nearest.py` asks."""


class Absolutes(NamedTuple):
    """The sum of absolute differences."""


DistanceKind = Products | Squares | PlainSquares | Absolutes
PRODUCTS = Products()
SQUARES = Squares()
PLAIN_SQUARES = PlainSquares()
ABSOLUTES = Absolutes()
