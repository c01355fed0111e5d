"""The user's options, as the algorithms take them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..progress import Progress, silent


class Limits(NamedTuple):
    """For one run of Lloyd's loop, or of medoid swaps."""

    max_iter: int
    tol: float
    progress: Progress = silent


class SearchOptions(NamedTuple):
    k: int
    effort: str
    rng: np.random.Generator
    init: str | Callable[[], Array] = "k-means++"  # or "random", or a function that gives centers
    restarts: int = 1
