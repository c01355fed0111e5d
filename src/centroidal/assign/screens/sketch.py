"""The screen for many centers, which rules out most of them by their sketches and never scores them whole."""

import numpy as np

from ...arrays import Array
from ...blocks.frame import Frame
from ...kernels.cpu import SPAN
from ...kernels.nearest import Leaders
from ...slabs import round_up
from ..nearest import Labeling
from ..sketch_index import NO_GUESSES, SketchIndex
from ..sketches import Sketcher, principal_sketcher
from .codes import can_code
from .screen import Outcome, Screen

_COLUMNS_AN_AXIS = 4  # where no trial has chosen the axes
_MOST_DOUBTS = 0.05  # of the rows, each of which costs several times what any plain screen would


class SketchScreen(Screen):
    """It keeps only the axes from pass to pass. They give true bounds for any centers."""

    def __init__(self, labeling: Labeling, frame: Frame, sketcher: Sketcher | None = None) -> None:
        super().__init__(labeling, frame)
        self._sketcher = sketcher

    def kept_arrays(self) -> list[Array]:
        return [self._sketcher.axes] if self._sketcher else []

    def _screen(self, centers: Array) -> Outcome | None:
        labeling = self._labeling
        if self._sketcher is None:
            width = round_up(centers.shape[1] // _COLUMNS_AN_AXIS + 1, SPAN)
            with np.errstate(all="ignore"):
                self._sketcher = principal_sketcher(centers, self._frame, width, labeling.n_jobs)
        sketches = self._sketcher.sketch(centers, n_jobs=labeling.n_jobs)
        if not can_code(sketches):
            self._sketcher = None  # the far center may have spoiled the axes too
            return None
        doubted: list[Array] = []

        def consume(rows: Array, leaders: Leaders, doubts: Array) -> None:
            labeling.labels[rows] = leaders.centers[:, 0]
            doubted.append(doubts)

        guesses = labeling.labels if labeling.are_guesses else NO_GUESSES
        SketchIndex(centers, sketches, self._sketcher).search(
            labeling.X, 1, labeling.n_jobs, consume, guesses
        )
        labeling.are_guesses = True
        doubts = np.sort(np.concatenate(doubted))
        labeling.settle_all(centers, doubts)
        return Outcome.MANY_DOUBTS if len(doubts) > _MOST_DOUBTS * len(labeling.X) else Outcome.FINE
