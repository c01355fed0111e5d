"""What every center rule offers."""

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..blocks.block import Block


class Sweep(NamedTuple):
    """What one pass of Lloyd's iteration finds."""

    centers: Array  # (k, d) the best center for each cluster; undefined for an empty one
    weights: Array  # (k,)
    cost: float = np.inf  # about those centers, if the pass finds it on the way

    def merge(self, other: Sweep) -> Sweep:
        """This holds for means alone. See `CenterRule.is_mean`."""
        weights = self.weights + other.weights
        share = np.divide(other.weights, weights, out=np.zeros_like(weights), where=weights > 0)
        base = np.where(self.weights[:, None] > 0, self.centers, other.centers)
        return Sweep(base + share[:, None] * (other.centers - base), weights)


class Descent(Enum):
    """What moving a center to where its rule puts it does to the cluster's cost."""

    QUADRATIC = auto()  # it falls by the cluster's weight times the squared shift
    MONOTONE = auto()  # it falls, by an amount that must be measured
    NON_MONOTONE = auto()  # it may rise


class CenterFinder(ABC):
    """Finds the centers of one block's clusters. It may keep what makes the next call quicker."""

    def __init__(self, block: Block) -> None:
        self.block = block

    @abstractmethod
    def find(self, labels: Any, weights: Array, k: int) -> Sweep:
        """`labels` are stored as the rows are. A single weight stands for every row."""

    def restart(self) -> None:  # noqa: B027
        """Drop what it keeps about the last labels."""

    def kept_arrays(self) -> list[Any]:
        """The arrays that it holds between calls."""
        return []


class CenterRule(ABC):
    """The defaults suit any rule that minimizes its metric's cost."""

    descent = Descent.MONOTONE
    # Means merge across blocks. Any other rule needs all of a cluster at once, so it runs on rows in memory.
    is_mean = False

    @abstractmethod
    def finder(self, block: Block) -> CenterFinder: ...

    def project(self, found: Array, old: Array) -> Array:
        """The centers for what the finders found, such as a mean put on the sphere. May overwrite `found`."""
        return found

    def can_transfer(self, block: Block) -> bool:
        """Whether Hartigan's moves apply, in which the centers follow single rows."""
        return False
