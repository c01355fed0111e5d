"""The state of sequential k-means (MacQueen 1967), laid out for its kernels."""

from typing import Any

import numpy as np

from ...arrays import Array, aligned, plain
from ...kernels import online
from ...kernels.cpu import SPAN
from ...kernels.online import HEADER
from ...slabs import round_up

_TERMS_A_CALL = 2**24  # coordinates compared in one call, between which Ctrl-C is noticed
_WATCH = slice(online.ROWS_SEEN, online.WORST + 1)  # the header's record of the watch for stranded centers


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
        self._first_line = HEADER + 2 * self._lanes
        self.state = _resized(np.zeros(0), self._first_line)
        self.state[online.K] = k
        self.state[online.LANES] = self._lanes
        self.state[online.POWER] = power
        self.state[online.UNPROVEN] = k if revive else 0
        self.set_rate(rate)

    def set_rate(self, rate: float | None) -> None:
        self.state[online.RATE] = online.RUNNING_MEAN if rate is None else rate

    def expect(self, cost: float) -> None:
        """Say what a row of weight 1 usually costs."""
        self.state[online.USUAL] = cost

    @property
    def surprise(self) -> float:
        """The most by which the rows learned so far have cost more than was expected."""
        return self.state.item(online.SURPRISE)

    @property
    def d(self) -> int:
        return int(self.state[online.FEATURES])

    def _lines(self) -> Array:
        return self.state[self._first_line :].reshape(-1, 2 * self._lanes + SPAN)

    def _progress(self) -> Array:
        """A (2, k) view: the rows that each center has won, and when it last won one."""
        return self.state[HEADER : self._first_line].reshape(2, -1)[:, : self.k]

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
        room, line_length = self._lines().shape
        if new_d > room:  # at least double it, so that features arriving one by one cost little
            self.state = _resized(self.state, len(self.state) + max(new_d - room, old_d) * line_length)
        self.state[online.FEATURES] = new_d
        self.centers[:, old_d:] = coordinates

    def place(self, centers: Array, sizes: Array) -> None:
        """Start over from centers that were put in place on purpose, and so are never stranded."""
        self.state = _resized(self.state[: self._first_line], self._first_line)
        self.state[online.FEATURES] = 0
        self.state[online.UNPROVEN] = 0
        self.widen(centers)
        self.weights[:] = sizes[:, None]

    def run(self, X: Array, numbers: Array, weights: Array) -> Array:
        """Label float64 rows of the features `numbers`, learning each by its weight, if positive."""
        labels = np.empty(len(X), np.int32)
        X = plain(X)
        weights = plain(weights)
        length = 1 + _TERMS_A_CALL // (self._lanes * (self.d + 1))
        for start in range(0, len(X), length):
            part = slice(start, start + length)
            online.step_rows(self.state, X[part], numbers, weights[part], labels[part])
        return labels

    def export(self) -> dict[str, Array]:
        """The state, free of its layout and its scratch."""
        return {
            "centers": self.centers.copy(),
            "weights": self.weights.copy(),
            "progress": self._progress().copy(),
            "watch": self.state[_WATCH].copy(),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.place(saved["centers"], np.zeros(self.k))
        self.weights[:] = saved["weights"]
        self._progress()[:] = saved["progress"]
        self.state[_WATCH] = saved["watch"]
