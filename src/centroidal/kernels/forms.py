"""Forms: how a kernel folds the columns of two points into one number.

A form is an empty tuple with a class of its own, so Numba compiles one kernel for each.
"""

from typing import NamedTuple


class Products(NamedTuple):
    """The sum of products."""


class Squares(NamedTuple):
    """The sum of squared differences, with fused multiply-adds."""


class PlainSquares(NamedTuple):
    """The sum of squared differences, each step rounded: the definition of "nearest"."""


class Absolutes(NamedTuple):
    """The sum of absolute differences."""


Form = Products | Squares | PlainSquares | Absolutes
PRODUCTS, SQUARES, PLAIN_SQUARES, ABSOLUTES = Products(), Squares(), PlainSquares(), Absolutes()
