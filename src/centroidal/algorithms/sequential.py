"""The state of sequential k-means (MacQueen 1967), laid out for its kernels."""

from typing import Any

import numpy as np

from ..arrays import Array, plain
from ..kernels import online
from ..kernels.cpu import SPAN
from ..kernels.online import HEADER

_CALL = 2**24  # coordinates compared in one call, between which Ctrl-C is noticed


class Sequential:
    """k centers over a growing number of features. `rate` is None for running means."""

    def __init__(self, k: int, rate: float | None, power: float, revive: bool) -> None:
        self.k, self._lanes = k, -(-k // SPAN) * SPAN
        self.state = np.zeros(HEADER + 2 * self._lanes)
        self.state[[online.K, online.LANES, online.POWER, online.UNPROVEN]] = (
            k,
            self._lanes,
            power,
            k * revive,
        )
        self.set_rate(rate)

    def set_rate(self, rate: float | None) -> None:
        self.state[online.RATE] = online.RUNNING_MEAN if rate is None else rate

    @property
    def d(self) -> int:
        return int(self.state[online.FEATURES])

    def _lines(self) -> Array:
        return self.state[HEADER + 2 * self._lanes :].reshape(-1, 2 * self._lanes + SPAN)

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
        old, lines = self.d, self._lines()
        if (new := old + coordinates.shape[1]) > len(lines):
            self.state = np.concatenate([self.state, np.zeros(max(new - len(lines), old) * lines.shape[1])])
        self.state[online.FEATURES] = new
        self.centers[:, old:] = coordinates

    def place(self, centers: Array, sizes: Array) -> None:
        """Start over from centers that were put in place on purpose, and so are never stranded."""
        self.state = self.state[: HEADER + 2 * self._lanes].copy()
        self.state[[online.FEATURES, online.UNPROVEN]] = 0
        self.widen(centers)
        self.weights[:] = sizes[:, None]

    def run(self, X: Array, numbers: Array, weights: Array) -> Array:
        """Label float64 rows of the features `numbers`, learning each by its weight, if positive."""
        labels, step = np.empty(len(X), np.int32), 1 + _CALL // (self._lanes * (self.d + 1))
        X, weights = plain(X), plain(weights)
        for a in range(0, len(X), step):
            online.step_rows(
                self.state, X[a : a + step], numbers, weights[a : a + step], labels[a : a + step]
            )
        return labels

    def export(self) -> dict[str, Array]:
        """The state, free of its layout and its scratch."""
        progress = self.state[HEADER : HEADER + 2 * self._lanes].reshape(2, -1)[:, : self.k]
        watch = self.state[online.ROWS_SEEN : online.WORST + 1]
        arrays = {"centers": self.centers, "weights": self.weights, "progress": progress, "watch": watch}
        return {name: array.copy() for name, array in arrays.items()}

    def restore(self, saved: dict[str, Any]) -> None:
        self.place(saved["centers"], np.zeros(self.k))
        self.weights[:] = saved["weights"]
        self.state[HEADER : HEADER + 2 * self._lanes].reshape(2, -1)[:, : self.k] = saved["progress"]
        self.state[online.ROWS_SEEN : online.WORST + 1] = saved["watch"]
