"""The screen for many centers, which rules out most of them by their sketches and never scores them whole."""

import numpy as np

from ...arrays import Array
from ...kernels.nearest import Leaders
from ..nearest import Labeling
from ..sketch_index import NO_GUESSES
from ..sketch_plan import SketchPlan
from .screen import Outcome, Screen

_MOST_DOUBTS = 0.05  # of the rows, each of which costs several times what any plain screen would


class SketchScreen(Screen):
    """It keeps only the axes from pass to pass. They give true bounds for any centers."""

    def __init__(self, labeling: Labeling, plan: SketchPlan) -> None:
        super().__init__(labeling, plan.sketcher.frame)
        self._plan = plan

    def kept_arrays(self) -> list[Array]:
        return [self._plan.sketcher.axes]

    def _screen(self, centers: Array) -> Outcome | None:
        labeling = self._labeling
        guesses = labeling.labels if labeling.are_guesses else NO_GUESSES
        index = self._plan.lay_out(centers, labeling.n_jobs, guesses)
        if index is None:
            return None
        doubted: list[Array] = []

        def consume(rows: Array, leaders: Leaders, doubts: Array) -> None:
            labeling.labels[rows] = leaders.centers[:, 0]
            doubted.append(doubts)

        index.search(labeling.X, 1, labeling.n_jobs, consume)
        labeling.are_guesses = True
        doubts = np.sort(np.concatenate(doubted))
        labeling.settle_all(centers, doubts)
        return Outcome.MANY_DOUBTS if len(doubts) > _MOST_DOUBTS * len(labeling.X) else Outcome.FINE
