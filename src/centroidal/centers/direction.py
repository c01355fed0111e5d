"""The mean direction: the mean, put back on the unit sphere."""

import numpy as np

from ..arrays import Array
from .mean import Mean

_FLOAT32_UNIT = 2e-7  # a unit vector in float32 has a length this near to 1
_NO_LENGTH = 1e-100  # a shorter mean is what is left of rows that cancel out


class Direction(Mean):
    def project(self, found: Array, old: Array) -> Array:
        lengths = np.sqrt(np.einsum("ij,ij->i", found, found))
        lengths[np.abs(lengths - 1) < _FLOAT32_UNIT] = 1  # a mean of equal rows stays on them
        cancelled = lengths < _NO_LENGTH
        found[cancelled] = old[cancelled]  # any direction is as good
        lengths[cancelled] = 1
        found /= lengths[:, None]
        return found
