"""Rows of latitude and longitude: which of them comes first, and whether they are in degrees."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..blocks.block import Block
from ..metrics.metric import Metric
from ..metrics.spherical import Haversine, is_longitude_first
from ..warn import warn
from .columns import Columns
from .rows import Each
from .source import Source

_MOST_RADIANS = 3.1416  # pi, as any type rounds it
_CENTER_MARGIN = 1.01  # a mean on the sphere may lie a little nearer to the pole than any of its rows


def are_swapped(metric: Metric, known: Columns, given: Columns) -> bool:
    """Whether their names show that some coordinates come in the other order than those of the fit."""
    if not isinstance(metric, Haversine):
        return False
    longitude_first = is_longitude_first(given.names)
    if longitude_first is None:
        return False
    if known.names is not None and set(known.names) == set(given.names or ()):
        return known.names != given.names  # so a model whose fit did not heed the names stays consistent
    return longitude_first != metric.longitude_first


def takes_longitude_first(metric: Metric, known: Columns, given: Columns) -> bool:
    return isinstance(metric, Haversine) and metric.longitude_first != are_swapped(metric, known, given)


def swapped(metric: Metric) -> Metric:
    """The same metric, for rows whose two columns come in the other order."""
    assert isinstance(metric, Haversine)
    return Haversine(metric.entry, not metric.longitude_first)


def may_be_radians(values: Any, margin: float = 1.0) -> bool:
    """The first value alone clears most data."""
    most = margin * _MOST_RADIANS
    return abs(float(values[0, 0])) <= most and float(np.abs(values, dtype=np.float64).max()) <= most


def check_fit_is_in_degrees(source: Source, centers: Array) -> None:
    """Only centers that may be radians cost a pass over the rows."""
    if may_be_radians(centers, _CENTER_MARGIN) and all(source.reduce(_block_may_be_radians).items):
        warn_of_radians()


def check_new_rows_are_in_degrees(source: Source, centers: Array) -> None:
    """Rows in memory that may be radians are suspect, unless the model has a center among them."""
    if not source.is_resident or not all(source.reduce(_block_may_be_radians).items):
        return
    if np.abs(centers).max(axis=1).min() > _CENTER_MARGIN * _MOST_RADIANS:
        warn_of_radians()


def _block_may_be_radians(block: Block) -> Each:
    return Each([not block.n or may_be_radians(block.X)])


def warn_of_radians() -> None:
    warn(
        "Every coordinate is between -pi and pi, so these look like radians, but haversine takes degrees. "
        "If they are radians, pass np.degrees(X)."
    )
