"""The Manhattan metric, whose center is the median of each column."""

from ..kernels.distance_kinds import ABSOLUTES
from .metric import Metric


class Manhattan(Metric):
    name, form, power, uses_median = "manhattan", ABSOLUTES, 1, True
