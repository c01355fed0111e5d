"""The two ways to rule out centers by their sketches."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .coded_centers import CodedCenters
from .screens.codes import can_code
from .sketch_index import NO_GUESSES, SketchIndex
from .sketches import Sketcher

type Index = SketchIndex | CodedCenters


class SketchPlan(NamedTuple):
    sketcher: Sketcher
    is_boxed: bool  # whether a tree's boxes come before the codes; if not, every sketch is scored

    def lay_out(self, centers: Array, n_jobs: int | None, guesses: Array = NO_GUESSES) -> Index | None:
        """None if a center is too far to be coded. Only boxes gain by `guesses`: see `SketchIndex`."""
        sketches = self.sketcher.sketch(centers, n_jobs=n_jobs)
        if not can_code(sketches):
            return None
        if self.is_boxed:
            return SketchIndex(centers, sketches, self.sketcher, guesses)
        return CodedCenters(centers, sketches, self.sketcher.frame, np.int16, self.sketcher)
