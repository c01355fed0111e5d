"""The screen for many centers, which rules out most of them by their sketches and never scores them whole."""

import numpy as np

from ...arrays import Array
from ...kernels.nearest import Leaders
from ..nearest import Labeling
from ..sketch_index import NO_GUESSES, SketchIndex
from ..sketches import Sketcher
from .codes import can_code
from .screen import Outcome, Screen

_MOST_DOUBTS = 0.05  # of the rows, each of which costs several times what any plain screen would


class SketchScreen(Screen):
    """It keeps only the axes from pass to pass. They give true bounds for any centers."""

    def __init__(self, labeling: Labeling, sketcher: Sketcher) -> None:
        super().__init__(labeling, sketcher.frame)
        self._sketcher = sketcher

    def kept_arrays(self) -> list[Array]:
        return [self._sketcher.axes]

    def _screen(self, centers: Array) -> Outcome | None:
        labeling = self._labeling
        sketches = self._sketcher.sketch(centers, n_jobs=labeling.n_jobs)
        if not can_code(sketches):
            return None
        doubted: list[Array] = []

        def consume(rows: Array, leaders: Leaders, doubts: Array) -> None:
            labeling.labels[rows] = leaders.centers[:, 0]
            doubted.append(doubts)

        guesses = labeling.labels if labeling.are_guesses else NO_GUESSES
        index = SketchIndex(centers, sketches, self._sketcher)
        index.search(labeling.X, 1, labeling.n_jobs, consume, guesses)
        labeling.are_guesses = True
        doubts = np.sort(np.concatenate(doubted))
        labeling.settle_all(centers, doubts)
        return Outcome.MANY_DOUBTS if len(doubts) > _MOST_DOUBTS * len(labeling.X) else Outcome.FINE
