"""The metrics that the kernels compute on the rows as they are."""

from ..kernels.distance_kinds import ABSOLUTES, SQUARES
from .metric import Metric


class Euclidean(Metric):
    kind = SQUARES
    power = 2


class Manhattan(Metric):
    kind = ABSOLUTES
    power = 1
