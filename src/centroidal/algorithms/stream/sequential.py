"""The state of sequential k-means (MacQueen 1967), laid out for its kernels."""

from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, aligned, plain
from ...kernels import online_state as fields
from ...kernels.cpu import SPAN
from ...kernels.nearest import LARGEST_SCALE
from ...kernels.online import ENTRY_PLACES, KEPT_FEATURES, step_rows
from ...kernels.online_state import HEADER, RECORDS
from ...slabs import round_up, runs

_TERMS_A_CALL = 2**23  # rows times the state's length in one call, between which Ctrl-C is noticed
_WATCH = slice(fields.ROWS_SEEN, fields.WORST + 1)  # the header's record of the watch for stranded centers
_NO_JOURNAL = np.empty(0)


class Checkpoint(NamedTuple):
    """What it takes to undo a batch."""

    head: Array  # the header and the records
    journal: Array  # in which the kernel keeps each center before it first moves it


def _resized(state: Array, size: int) -> Array:
    """A copy, padded with zeros. It is aligned, so that no span of centers straddles two cache lines."""
    resized = aligned((size,), np.float64)
    resized[: len(state)] = state
    resized[len(state) :] = 0
    return resized


class Sequential:
    """k centers over a growing number of features. `rate` is None for running means."""

    def __init__(self, k: int, rate: float | None, power: float, revive: bool) -> None:
        self.k = k
        self._lanes = round_up(k, SPAN)
        self._first_line = HEADER + RECORDS * self._lanes
        self._line_length = 2 * self._lanes + SPAN
        self.state = _resized(np.zeros(0), self._first_line)
        self.state[fields.K] = k
        self.state[fields.LANES] = self._lanes
        self.state[fields.POWER] = power
        self.state[fields.UNPROVEN] = k if revive else 0
        self.set_rate(rate)

    def set_rate(self, rate: float | None) -> None:
        self.state[fields.RATE] = fields.RUNNING_MEAN if rate is None else rate

    def expect(self, spread: float) -> None:
        """Say how far a row usually lies from its center, which becomes the unit of `surprise`.

        With a spread of 0, any cost at all is a surprise.
        """
        scale = 1 / spread if spread else np.inf
        self.state[fields.COST_SCALE] = min(scale, LARGEST_SCALE)
        self.state[fields.USUAL] = (spread * self.state[fields.COST_SCALE]) ** 2

    @property
    def surprise(self) -> float:
        """The most by which the rows learned so far have cost more than was expected."""
        return self.state.item(fields.SURPRISE)

    @property
    def d(self) -> int:
        return int(self.state[fields.FEATURES])

    def _lines(self) -> Array:
        return self.state[self._first_line :].reshape(-1, self._line_length)

    def _records(self) -> Array:
        """A (RECORDS, k) view."""
        return self.state[HEADER : self._first_line].reshape(RECORDS, -1)[:, : self.k]

    @property
    def centers(self) -> Array:
        """A (k, d) view."""
        return self._lines()[: self.d, : self.k].T

    @property
    def weights(self) -> Array:
        """A (k, d) view of the weight that each coordinate has learned from."""
        return self._lines()[: self.d, self._lanes : self._lanes + self.k].T

    def widen(self, coordinates: Array) -> None:
        """Add features, given their (k, count) coordinates. May replace `state`."""
        old_d = self.d
        new_d = old_d + coordinates.shape[1]
        room = (len(self.state) - self._first_line) // self._line_length
        if new_d > room:  # at least double it, so that features arriving one by one cost little
            more = max(new_d - room, old_d)
            self.state = _resized(self.state, len(self.state) + more * self._line_length)
        self.state[fields.FEATURES] = new_d
        self._lines()[old_d:new_d, : self.k] = coordinates.T

    def place(self, centers: Array, sizes: Array) -> None:
        """Start over from centers that were put in place on purpose, and so are never stranded."""
        self.state = _resized(self.state[:HEADER], self._first_line)
        self.state[fields.FEATURES] = 0
        self.state[fields.UNPROVEN] = 0
        self.widen(centers)
        self.weights[:] = sizes[:, None]

    def run(self, X: Array, numbers: Array, weights: Array, journal: Array = _NO_JOURNAL) -> Array:
        """Label float64 rows of the features `numbers`, learning each by its weight, if positive."""
        labels = np.empty(len(X), np.int32)
        X = plain(X)
        weights = plain(weights)
        length = 1 + _TERMS_A_CALL // len(self.state)
        if len(X) <= length:
            step_rows(self.state, X, numbers, weights, journal, labels)
            return labels
        for part in runs(0, len(X), length):
            step_rows(self.state, X[part], numbers, weights[part], journal, labels[part])
        return labels

    def checkpoint(self, rows: int) -> Checkpoint:
        """Prepare to undo new features, and so many rows, which must be run with its journal."""
        head = self.state[: self._first_line].copy()
        if not rows:
            return Checkpoint(head, _NO_JOURNAL)
        d = self.d
        moved = min(2 * rows, self.k)  # a row that revives a center changes two
        journal = np.empty(ENTRY_PLACES + self.k + moved * 2 * d)
        journal[: ENTRY_PLACES + self.k] = 0
        journal[KEPT_FEATURES] = d
        return Checkpoint(head, journal)

    def can_roll_back(self, checkpoint: Checkpoint) -> bool:
        """Rows that were learned with no journal cannot be undone."""
        head, journal = checkpoint
        return bool(len(journal) or head[fields.ROWS_SEEN] == self.state[fields.ROWS_SEEN])

    def roll_back(self, checkpoint: Checkpoint) -> None:
        head, journal = checkpoint
        self.state[: self._first_line] = head
        self._lines()[self.d :] = 0
        places = journal[ENTRY_PLACES:][: self.k].astype(np.intp)
        for j in np.flatnonzero(places):
            entry = journal[places[j] :][: 2 * self.d]
            self.centers[j] = entry[0::2]
            self.weights[j] = entry[1::2]

    def export(self) -> dict[str, Array]:
        """The state, free of its layout and its scratch. The last win of a revived center is negated."""
        wins, last_wins, revived = self._records()
        return {
            "centers": self.centers.copy(),
            "weights": self.weights.copy(),
            "progress": np.array([wins, np.where(revived, -last_wins, last_wins)]),
            "watch": self.state[_WATCH].copy(),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.place(saved["centers"], np.zeros(self.k))
        self.weights[:] = saved["weights"]
        wins, last_wins = saved["progress"]
        self._records()[:] = wins, np.abs(last_wins), last_wins < 0
        self.state[_WATCH] = saved["watch"]
