"""Labels for dense rows through a screen, which is changed for another when it fares badly."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..blocks.block import Block
from ..blocks.dense import DenseBlock
from ..blocks.frame import Frame, frame_of
from ..kernels.distance_kinds import DistanceKind, Squares
from .choose_screen import HOST, Choice, Job, choose_screen, work_to_beat
from .nearest import Labeling
from .screens.ball_tree import BallTreeScreen
from .screens.float32 import Float32Screen
from .screens.grouped import GroupedScreen, int8_repays
from .screens.int16 import Int16Screen
from .screens.screen import Outcome, Screen
from .screens.sketch import SketchScreen
from .sketch_trial import Need, plan_sketches


def make_screen(choice: Choice, labeling: Labeling, frame: Frame, repeated: bool) -> Screen:
    """Any but that of sketches, whose axes come from a trial."""
    match choice:
        case Choice.BALL_TREE:
            return BallTreeScreen(labeling, frame)
        case Choice.INT16:
            return Int16Screen(labeling, frame)
        case Choice.GROUPED_INT16:
            return GroupedScreen(labeling, frame, repeated, np.int16)
        case Choice.GROUPED_INT8:
            return GroupedScreen(labeling, frame, repeated, np.int8)
    return Float32Screen(labeling, frame, repeated, by_products=choice is Choice.FLOAT32_PRODUCTS)


class Labeler:
    """Labels a block for one series of k centers, each set near the last."""

    def __init__(self, block: Block, kind: DistanceKind, k: int, repeated: bool) -> None:
        self._block = block
        self._job = Job(block.n, block.d, k, isinstance(kind, Squares), repeated)
        self._labeling = Labeling(block.X, kind, block.n_jobs)
        self._outcomes: dict[Choice, Outcome] = {}
        self._choice = choose_screen(self._job, self._outcomes)
        self._screen: Screen | None = None
        self._is_open = True  # to more centers

    def serves(self, k: int, repeated: bool) -> bool:
        return self._is_open and k == self._job.k and (self._job.repeated or not repeated)

    def guess(self, labels: Array) -> None:
        """Before any centers: labels that are likely to be right, or nearly."""
        self._labeling.labels[:] = labels
        self._labeling.are_guesses = True

    def label(self, centers: Array) -> Array:
        if self._choice is Choice.NO_SCREEN:
            self._labeling.begin()
            self._labeling.settle_all(centers)
        else:
            self._screen = self._screen or self._start_screen(centers)
            self._note(self._screen.label(centers))
        return self._labeling.labels

    def _note(self, outcome: Outcome) -> None:
        if outcome is Outcome.FINE:
            return
        self._outcomes[self._choice] = outcome
        choice = choose_screen(self._job, self._outcomes)
        if choice is not self._choice:
            self._choice = choice
            self._screen = None

    def _start_screen(self, centers: Array) -> Screen:
        """But for the tree, a screen checks the values as it goes, so it needs no pass to find a frame."""
        block = self._block
        repeated = self._job.repeated
        if self._choice is Choice.BALL_TREE:
            frame = block.frame
        else:
            frame = block.known_frame or frame_of(centers, block.n_jobs)
        if self._choice is Choice.SKETCHES:
            need = Need(1, repeated or self._labeling.are_guesses, work_to_beat(self._job))
            plan = plan_sketches(block.X, centers, frame, need, block.n_jobs)
            if plan is not None:
                return SketchScreen(self._labeling, plan)
            self._note(Outcome.MANY_DOUBTS)
        needs_trial = self._choice is Choice.GROUPED_INT8 and HOST.has_int16_dot
        if needs_trial and not int8_repays(self._labeling, frame, centers, repeated):
            self._note(Outcome.MANY_DOUBTS)
        return make_screen(self._choice, self._labeling, frame, repeated)

    def renumber(self, order: Array, centers: Array) -> None:
        """See `Labeling.renumber`. The screen's bounds do not follow, so this ends the series."""
        self.close()
        self._labeling.renumber(order, centers)

    def close(self) -> None:
        """End the series. The labels stay, and can still be renumbered."""
        self._is_open = False
        self._screen = None

    def kept_arrays(self) -> list[Any]:
        return self._screen.kept_arrays() if self._screen else []


def label_rows(X: Array, centers: Array, kind: DistanceKind, n_jobs: int | None) -> Array:
    """Label the rows of a clean array once."""
    return Labeler(DenseBlock(X, n_jobs=n_jobs), kind, len(centers), repeated=False).label(centers)
