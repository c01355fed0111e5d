"""One-pass clustering: a summary of the stream, and centers that depend on its rows alone.

Learning only stores rows, and condenses them whenever the buffer fills. Centers are worked out
when asked for, by a rule in which the time of asking plays no part:

1. The rows up to a round count are clustered by the batch search.
2. Later rows move those centers as running means. If they cost more than the earlier rows
   foretold, a nearer round count is taken instead, and at last the count itself.
3. Each clustering is numbered after an *anchor*: the one at the last power of two.

What has been worked out is kept, and is sound at every moment: a tracker is taken out while it
moves, so an interrupt or a fork can only lose it.
"""

import math
import os
import threading
import weakref
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ...slabs import slabs
from .condense import Weighted, add_losses, condense
from .recluster import recluster
from .sequential import Sequential
from .summary import BUFFERS, MOST_SNAPSHOTS, Summary

_ROUND_BITS = 3  # a round count keeps so many leading bits, and each nearer one so many more

# Later rows may cost this much more than foretold, as shares of the earlier rows' cost.
_ALLOWED_EXCESS = 0.005  # about what a new search could win back
_CHANCE_EXCESS = 0.7  # over the root of their count: a sum of so many costs strays about this far

# One thread at a time works out a stream's centers. The locks are kept apart from the streams, so that
# a stream can be copied, and so that a forked child starts with none held.
_locks: weakref.WeakKeyDictionary[Stream, threading.RLock] = weakref.WeakKeyDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_locks.clear)


@dataclass
class _Tracker:
    """The clustering at a round count, moved on by later rows."""

    start: int  # that count
    position: int  # the rows that it has seen
    model: Sequential
    allowed_surprise: float  # in units of the cost of a usual row of weight 1

    @property
    def is_surprised(self) -> bool:
        return not self.model.surprise <= self.allowed_surprise


class Stream:
    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self._anchors: list[Array] = []  # the centers of as many snapshots as were asked for
        self._trackers: dict[int, _Tracker] = {}  # for each of the round counts, from the roundest
        self._latest: tuple[int, Sequential] | None = None  # a count of rows, and the centers for it

    def __reduce__(self) -> tuple[type, tuple[Summary]]:
        """What has been worked out does not travel, since another thread may be adding to it."""
        return Stream, (self.summary,)

    # Learning

    def widen(self, count: int) -> None:
        """Add features, in which all earlier rows are 0."""
        self.summary.widen(count)
        self._anchors = []
        self._forget_centers()

    def add_loss(self, lost: float) -> None:
        """Count the cost inside points that another stream condensed."""
        self.summary.lost = add_losses(self.summary.lost, lost)
        self._forget_centers()

    def _forget_centers(self) -> None:
        self._trackers = {}
        self._latest = None

    def learn(self, X: Array, weights: Array) -> None:
        """A row of weight 0 is left out. A NaN takes its value from the row's nearest center."""
        if np.count_nonzero(weights) == len(X) and not math.isnan(X.min(initial=0)):
            self._store(X, weights)
            return
        for part in slabs(*X.shape):
            counts = weights[part] > 0
            self._store_sifted(X[part][counts], weights[part][counts])

    def _store_sifted(self, X: Array, weights: Array) -> None:
        done = 0
        for i in np.flatnonzero(np.isnan(X).any(axis=1)).tolist():
            self._store(X[done:i], weights[done:i])
            done = i + 1
            self._store_with_gaps(X[i:done], weights[i:done])
        self._store(X[done:], weights[done:])

    def store_one(self, row: tuple[float, ...], weight: float) -> bool:
        """Store a whole row, unless that takes more than a free place. Return whether it was stored."""
        summary = self.summary
        used = summary.used
        if used + 1 >= min(len(summary.points), summary.condensed + BUFFERS * summary.size):
            return False
        summary.points[used] = row
        summary.weights[used] = weight
        summary.used += 1
        summary.count += 1
        return True

    def _store_with_gaps(self, row: Array, weight: Array) -> None:
        if not np.isnan(row).all():
            model = self.model()
            center = model.centers[model.run(row, np.arange(model.d), np.zeros(1))]
            self._store(np.where(np.isnan(row), center, row), weight)

    def _store(self, X: Array, weights: Array) -> None:
        summary = self.summary
        done = 0
        while done < len(X):
            part = slice(done, done + summary.buffer_size - summary.buffered)
            summary.append(X[part], weights[part])
            done = part.stop
            if summary.buffered == summary.buffer_size:
                self._flush()

    def _flush(self) -> None:
        summary = self.summary
        if not summary.flushed:  # the first anchors are all prefixes of the first snapshot
            summary.snapshots = [summary.up_to(self._early_counts(summary.count)[-1]).copy()]
        condensed = condense(summary.up_to(summary.count), summary.size)
        summary.replace(condensed)
        self._trackers = {}
        flushes = summary.count // summary.buffer_size
        if flushes.bit_count() == 1:
            summary.snapshots = [*summary.snapshots, condensed]
        if len(summary.snapshots) > MOST_SNAPSHOTS:
            anchors_in_the_first = len(self._anchor_rows(summary.count)) - len(summary.snapshots) + 1
            summary.origin = self._anchor(anchors_in_the_first)
            summary.snapshots = summary.snapshots[1:]
            self._anchors = []

    # Anchors

    def _early_counts(self, count: int) -> list[int]:
        """The powers of two that are anchors before anything is condensed, up to a count."""
        return [1 << j for j in range(min(self.summary.size, count).bit_length())]

    def _anchor_rows(self, count: int) -> list[Weighted]:
        """The rows of each anchor since `origin`, up to a count."""
        summary = self.summary
        if summary.origin is not None:
            return summary.snapshots
        first = summary.snapshots[0] if summary.snapshots else summary.up_to(summary.count)
        early = [Weighted(first.points[:n], first.weights[:n]) for n in self._early_counts(count)]
        return early + summary.snapshots[1:]

    def _anchor(self, number: int) -> Array:
        """The centers after so many anchors since `origin`."""
        summary = self.summary
        for rows in self._anchor_rows(summary.count)[len(self._anchors) : number]:
            earlier = self._anchors[-1] if self._anchors else summary.origin
            self._anchors.append(recluster(rows, summary.k, summary.seed, earlier, "fast").centers)
        return self._anchors[number - 1]

    # Centers

    def model(self) -> Sequential:
        """The centers for the rows so far, of which there must be some."""
        latest = self._latest
        if latest is None or latest[0] != self.summary.count:
            with _locks.get(self) or _locks.setdefault(self, threading.RLock()):
                latest = self._latest = self.summary.count, self._track()
        return latest[1]

    def _track(self) -> Sequential:
        for level, start in self._round_counts():
            tracker = self._trackers.pop(level, None)
            if tracker is None or tracker.start != start:
                tracker = self._track_from(start)
            if not tracker.is_surprised:
                self._catch_up(tracker)
            self._trackers[level] = tracker
            if not tracker.is_surprised:  # the last has no later rows, so nothing can surprise it
                break
        return self._trackers[level].model

    def _round_counts(self) -> Iterator[tuple[int, int]]:
        """Ever nearer counts, each with its level, ending with that of all the rows."""
        summary = self.summary
        dropped_bits = summary.count.bit_length()
        last = level = -1
        while last != summary.count:
            level += 1
            dropped_bits = max(0, dropped_bits - _ROUND_BITS)
            start = max(summary.flushed, summary.count >> dropped_bits << dropped_bits)
            if start != last:
                yield level, start
            last = start

    def _track_from(self, start: int) -> _Tracker:
        summary = self.summary
        anchor = self._anchor(len(self._anchor_rows(start)))
        centers, sizes, spread = recluster(summary.up_to(start), summary.k, summary.seed, anchor, "stream")
        model = Sequential(summary.k, rate=None, power=2, revive=False)
        model.place(centers, sizes)
        foretells = 0 < spread < np.inf
        model.expect(spread if foretells else 0.0)
        allowed = sizes.sum() * (_ALLOWED_EXCESS + _CHANCE_EXCESS / start**0.5) if foretells else 0
        return _Tracker(start, start, model, allowed)

    def _catch_up(self, tracker: _Tracker) -> None:
        summary = self.summary
        unseen = slice(summary.used - (summary.count - tracker.position), summary.used)
        tracker.model.run(summary.points[unseen], np.arange(summary.points.shape[1]), summary.weights[unseen])
        tracker.position = summary.count
