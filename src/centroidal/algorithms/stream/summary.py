"""All that a stream has stored. A saved model holds its fields by these names."""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from .condense import Weighted

BUFFERS = 7  # the buffer holds this many summaries, so condensing costs little more than the new rows
MOST_SNAPSHOTS = 7  # anchors whose clustering is put off until someone asks
_GROWTH = 8  # of the buffer, each time that it is full, until it has its whole size
_LARGEST_COUNT = 2**62  # in a file, so that sums of counts fit in 64 bits


class Checkpoint(NamedTuple):
    """What it takes to undo a batch."""

    values: tuple[Any, ...]  # of the summary's fields
    at_risk: Weighted | None  # a copy of the first points, if condensing is going to overwrite them

    def restore(self) -> Summary:
        summary = Summary(*self.values)
        if self.at_risk is not None:
            points, weights, _ = self.at_risk
            summary.points[: len(points)] = points
            summary.weights[: len(points)] = weights
        return summary


@dataclass(slots=True)
class Summary:
    """A `Checkpoint` shares these fields, so none but `points` and `weights` is ever changed in place."""

    k: int
    size: int  # the points that rows are condensed to
    seed: int
    points: Array  # (room, d): `condensed` means, then rows as they came, up to `used`
    weights: Array
    used: int = 0
    condensed: int = 0
    lost: float = 0.0
    count: int = 0  # rows learned
    origin: Array | None = None  # the centers of the last anchor whose rows were dropped
    snapshots: list[Weighted] = field(default_factory=list)  # the rows of the anchors since

    @property
    def buffered(self) -> int:
        """The rows that are held as they came."""
        return self.used - self.condensed

    @property
    def flushed(self) -> int:
        """The rows that have been condensed."""
        return self.count - self.buffered

    @property
    def buffer_size(self) -> int:
        return BUFFERS * self.size

    def up_to(self, count: int) -> Weighted:
        """A view of what stands for the first `count` rows, which must include all the flushed ones."""
        stop = self.used - (self.count - count)
        return Weighted(self.points[:stop], self.weights[:stop], self.lost)

    def export(self) -> dict[str, Any]:
        """The fields by name, as plain values, and without the room for more rows."""
        points, weights, _ = self.up_to(self.count)
        stored = {"points": points, "weights": weights, "snapshots": [tuple(rows) for rows in self.snapshots]}
        return dict(zip(_FIELD_NAMES, _field_values(self), strict=True)) | stored

    def checkpoint(self, rows: int) -> Checkpoint:
        """Prepare to undo new features, and so many rows. Only a batch that fills the buffer needs a copy."""
        at_risk = None
        if self.buffered + rows >= self.buffer_size:
            first = slice(min(self.used, self.size + rows))
            at_risk = Weighted(self.points[first], self.weights[first]).copy()
        return Checkpoint(_field_values(self), at_risk)

    def append(self, X: Array, weights: Array) -> None:
        """Store rows, for which the buffer must have room."""
        stop = self.used + len(X)
        if stop > len(self.points):
            room = min(max(_GROWTH * self.used, stop), self.buffer_size + self.size)
            old = self.up_to(self.count)
            self.points = np.empty((room, X.shape[1]))
            self.weights = np.empty(room)
            self.points[: self.used] = old.points
            self.weights[: self.used] = old.weights
        self.points[self.used : stop] = X
        self.weights[self.used : stop] = weights
        self.used = stop
        self.count += len(X)

    def replace(self, condensed: Weighted) -> None:
        """Put these points in the place of all that it holds."""
        self.used = self.condensed = len(condensed.points)
        self.points[: self.used] = condensed.points
        self.weights[: self.used] = condensed.weights
        self.lost = condensed.lost

    def widen(self, count: int) -> None:
        """Add features, in which all earlier rows are 0."""

        def pad(points: Array) -> Array:
            return np.pad(points, [(0, 0), (0, count)])

        self.points = pad(self.points)
        self.origin = None if self.origin is None else pad(self.origin)
        self.snapshots = [rows._replace(points=pad(rows.points)) for rows in self.snapshots]

    def is_consistent(self) -> bool:
        """For one that was read from a file."""
        counts = self.k, self.size, self.seed, self.used, self.condensed, self.count
        if not all(type(count) is int and 0 <= count < _LARGEST_COUNT for count in counts):
            return False
        if self.used != len(self.points):
            return False
        if not self.points.shape[1]:
            return not (self.count or self.used or self.size or self.snapshots)
        return (
            2 * self.k <= self.size
            and self.condensed <= min(self.size, self.flushed)
            and 0 <= self.buffered < self.buffer_size
            and bool(self.flushed) == bool(self.condensed) == bool(self.snapshots)
            and len(self.snapshots) <= MOST_SNAPSHOTS
            and all(len(rows.points) for rows in self.snapshots)
        )


_FIELD_NAMES = [each.name for each in fields(Summary)]
_field_values = attrgetter(*_FIELD_NAMES)
