"""What every screen offers."""

from abc import ABC, abstractmethod
from enum import Enum, auto

from ...arrays import Array
from ...blocks.frame import Frame
from ..nearest import Labeling
from .codes import can_code


class Outcome(Enum):
    """How a pass went. The labels are exact whatever it is."""

    FINE = auto()
    MANY_DOUBTS = auto()  # its arithmetic is too coarse for these rows
    LOOSE_BOUNDS = auto()  # its bounds settle few rows, so cheaper products would help


class Screen(ABC):
    """Keeps a `Labeling` at the nearest of the centers last given, in less time than the definition takes."""

    def __init__(self, labeling: Labeling, frame: Frame) -> None:
        self._labeling = labeling
        self._frame = frame
        self._shift = frame.padded_shift(labeling.X.dtype)

    def label(self, centers: Array) -> Outcome:
        self._labeling.begin()
        outcome = self._screen(centers)
        if outcome is None:
            self._labeling.settle_all(centers)
        return outcome or Outcome.FINE

    @abstractmethod
    def _screen(self, centers: Array) -> Outcome | None:
        """Label every row, and settle those in doubt. If a center is too far, do nothing and give None."""

    @abstractmethod
    def kept_arrays(self) -> list[Array]:
        """The arrays that it holds between passes."""

    def _place_for_coding(self, centers: Array) -> Array | None:
        """The centers in the frame, or None if one is so far that the slack on its code could overflow."""
        points = self._frame.place(centers, self._shift.dtype.type)
        return points if can_code(points) else None
