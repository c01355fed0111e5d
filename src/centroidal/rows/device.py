"""A block of rows on a GPU. Only centers, sums and a value or two for each row leave it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..arrays import Array, float_type, to_host
from ..kernels.gpu import calls, codes
from .block import UNWEIGHTED, Block, Sweep, same_centers
from .dense import DenseBlock, label_rows
from .exact_labels import repeats
from .frame import Frame, frame_of

_LAUNCHES = 5e5  # host cycles that a sweep takes, however small


class DeviceBlock(Block):
    """`X` is a contiguous tensor."""

    X: Tensor

    def forget(self) -> None:
        super().forget()
        self._codes: codes.Codes | None = None
        self._assigned: tuple[Array, Tensor] | None = None
        self._device_weights: Tensor | None = None

    def _send(self, array: Array) -> Tensor:
        return torch.tensor(np.ascontiguousarray(array), device=self.X.device)

    def _measure(self) -> Frame:
        extremes = torch.stack(self.X.aminmax(dim=0))
        return frame_of(to_host(torch.cat([self.X[:: self.n // 60 + 1], extremes]).double()))

    def _encode(self, centers: Tensor) -> tuple[codes.Codes, codes.Codes | None]:
        shift, scale = self._send(self.frame.shift), self.frame.scale
        self._codes = self._codes or codes.encode_rows(self.X, shift, scale)
        return self._codes, codes.encode_centers(centers, shift, scale)

    def _assign(self, centers: Array) -> Tensor:
        if self._assigned and same_centers(centers, self._assigned[0]):
            return self._assigned[1]
        rows, coded = self._encode(sent := self._send(centers))
        if coded is None:
            unsure = torch.arange(self.n, device=self.X.device)
            labels = torch.empty_like(unsure, dtype=torch.int32)
        else:
            coded.terms[0, self._send(repeats(centers))] = torch.inf
            labels, unsure = calls.label(self.X, rows, sent, coded, self.frame.scale)
        for part in unsure.split(max(1, 2**24 // self.d)) if len(unsure) else ():
            labels[part] = self._send(
                label_rows(to_host(self.X[part]), centers, self.metric.form, self.n_jobs)
            )
        self._assigned = centers, labels
        return labels

    def _label(self, centers: Array, repeated: bool) -> Array:
        return np.array(to_host(self._assign(centers)))

    def nearest(self, centers: Array) -> Array:
        rows, coded = self._encode(self._send(centers))
        return super().nearest(centers) if coded is None else to_host(calls.screen(rows, coded)[0].T)

    def sweep(self, centers: Array) -> Sweep:
        if self._device_weights is None:
            self._device_weights = self._send(self.weights).expand(self.n).contiguous()
        labels = self._assign(centers)
        return Sweep(
            *calls.find_means(self.X, self._device_weights, labels, len(centers), self.frame.scale), np.inf
        )

    def costs_under(self, labels: Array, centers: Array) -> Array:
        rows = torch.arange(self.n, device=self.X.device)
        return to_host(calls.measure(self.X, rows, self._send(centers), self._send(labels), self.frame.scale))

    def differs(self, labels: Array, centers: Array) -> Array:
        own, points = self._send(labels), self._send(centers)
        parts = ((self.X[part].double() != points[own[part]]).any(dim=1) for part in codes.slabs(self.X))
        return to_host(torch.cat(list(parts)))

    def _tables(self, points: Array, frame: Frame) -> Iterator[tuple[slice, Tensor]]:
        sent, shift = self._send(points), self._send(frame.shift)
        for part in codes.slabs(self.X, len(points)):
            yield part, calls.tabulate(self.X[part], sent, shift, frame.scale)

    def rough_costs(self, points: Array) -> Array:
        table: Array = np.empty((len(points), self.n), self.rough_type)
        for part, costs in self._tables(points, self.frame):
            torch.from_numpy(table)[:, part] = costs.T
        return table

    def distances(self, points: Array) -> Array:
        frame = self.frame.merge(frame_of(points))
        table: Array = np.empty((self.n, len(points)), float_type(self.X))
        for part, costs in self._tables(points, frame):
            torch.from_numpy(table)[part] = costs.sqrt_() / frame.scale
        return self.metric.report(table)

    def points(self, rows: Array) -> Array:
        return to_host(self.X[self._send(rows)].double())

    def like(self, points: Array) -> Block:
        return DeviceBlock(self._send(points), UNWEIGHTED, self.metric, self.n_jobs, self.frame)

    def _stack(self, parts: list[Any]) -> Any:
        return torch.cat(parts)

    def sharpen(self) -> bool:
        was_blunt, self.rough_type = self.rough_type is not np.float64, np.float64
        return was_blunt

    def sweep_work(self, k: int) -> float:
        return _LAUNCHES + self.n * (2 + self.d / 50 + k * self.d / 20_000)

    def on_host(self, most_values: float = np.inf) -> Block:
        if self.n * self.d > most_values:
            return self
        return DenseBlock(to_host(self.X), self.weights, self.metric, self.n_jobs, self.frame)
