"""Soft centers, from the centers of a hard fit."""

import numpy as np

from ...centers.rule import Descent
from ...data.rows import MemoryRows, Rows
from ...slabs import SLAB_VALUES
from ..lloyd import Run, Step, lloyd
from ..momentum import AcceleratedStep
from ..options import Limits
from ..search.plan import tapered_size
from ..sensitivity import draw_stand_in, sensitivity_sample
from ..shelf import Shelved, unshelve
from ..stopping import MovementStopRule
from .memberships import Responsibility
from .step import SoftStep

_LEAST_ROWS_A_CENTER = 4  # in the sample that centers other than means come from


def soft_centers(
    rows: Rows,
    centers: Shelved,
    responsibility: Responsibility,
    limits: Limits,
    rng: np.random.Generator,
    accelerate: bool,
    stand_in: MemoryRows | None,
) -> Run:
    """Lloyd's loop with a soft step. `accelerate` and `stand_in` are as for `hard_lloyd`."""
    k = centers.shape[0]
    if not rows.metric.center_rule.is_mean:
        size = tapered_size(rows.n, max(_LEAST_ROWS_A_CENTER * k, SLAB_VALUES // (2 * (k + rows.d))))
        sample = sensitivity_sample(rows, k, size, rng)
        return _soft_lloyd(sample, centers, responsibility, limits, accelerate)
    if accelerate:
        stand_in = stand_in or draw_stand_in(rows, k, 0, rng)
        if stand_in is not None:
            centers = soft_centers(stand_in, centers, responsibility, limits, rng, accelerate, None).centers
    return _soft_lloyd(rows, centers, responsibility, limits, accelerate, stand_in)


def _soft_lloyd(
    rows: Rows,
    centers: Shelved,
    responsibility: Responsibility,
    limits: Limits,
    accelerate: bool,
    stand_in: MemoryRows | None = None,
) -> Run:
    step: Step = SoftStep(rows, responsibility)
    allows_momentum = rows.metric.center_rule.descent is Descent.QUADRATIC and not rows.is_cramped(
        centers.shape[0]
    )
    if accelerate and limits.tol and allows_momentum:
        step = AcceleratedStep(step, rows, is_soft=True)
    return lloyd(step, MovementStopRule(rows, limits.tol, stand_in), unshelve(centers), limits)
