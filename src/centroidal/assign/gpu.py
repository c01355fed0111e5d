"""The assigner for rows on a GPU. Only centers, and a value or two for each row, leave the device."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..arrays import Array, to_device, to_host
from ..blocks.block import Block
from ..blocks.frame import Frame, frame_of
from ..kernels.gpu import calls, codes
from ..slabs import slabs
from .assigner import Assigner, Distance, same_centers
from .dense_labels import label_rows
from .nearest import repeats

_LAUNCHES = 5e5  # host cycles that a sweep takes, however small
_LISTED = 2  # centers that the screen gives for each row


class GpuAssigner(Assigner):
    def __init__(self, block: Block, metric: Distance) -> None:
        super().__init__(block, metric)
        self._codes: codes.Codes | None = None
        self._stored: tuple[Array, Tensor] | None = None  # the last centers, and their labels

    def sweep_work(self, k: int) -> float:
        d = self.block.d
        return _LAUNCHES + self.block.n * (2 + d / 50 + k * d / 20_000)

    def kept_arrays(self) -> list[Any]:
        return [*super().kept_arrays(), *(self._codes or ()), *(self._stored or ())]

    def trim(self) -> None:
        self._codes = self._stored = None

    def stored_labels(self, centers: Array) -> Tensor:
        if self._stored is None or not same_centers(centers, self._stored[0]):
            labels, unsure = self._screen(centers)
            for part in slabs(len(unsure), self.block.d):
                rows = to_host(self.block.X[unsure[part]])
                settled = label_rows(rows, centers, self.metric.kind, self.block.n_jobs)
                labels[unsure[part]] = self._send(settled)
            self._stored = centers, labels
        return self._stored[1]

    def costs_under(self, labels: Array, centers: Array, scale: float | None = None) -> Array:
        X = self.block.X
        rows = torch.arange(len(X), device=X.device)
        costs = calls.measure(
            X, rows, self._send(centers), self._send(labels), scale or self.block.frame.scale
        )
        return to_host(costs)

    def _label(self, centers: Array, repeated: bool) -> Array:
        return np.array(to_host(self.stored_labels(centers)))

    def _screen(self, centers: Array) -> tuple[Tensor, Tensor]:
        """The labels, and the rows that only the definition on the host can settle."""
        X = self.block.X
        sent = self._send(centers)
        row_codes, center_codes = self._encode(sent)
        if center_codes is None:
            every_row = torch.arange(len(X), device=X.device)
            return torch.empty_like(every_row, dtype=torch.int32), every_row
        center_codes.terms[0, self._send(repeats(centers))] = torch.inf
        return calls.label(X, row_codes, sent, center_codes, self.block.frame.scale)

    def _list_nearest(self, centers: Array, count: int) -> Array | None:
        row_codes, center_codes = self._encode(self._send(centers))
        if center_codes is None or count > _LISTED:
            return None
        near, _ = calls.screen(row_codes, center_codes)
        return to_host(near.T)

    def _fill_costs(self, out: Array, points: Array, rows: slice) -> None:
        for columns, costs in self._tables(points, rows, self.block.frame):
            torch.from_numpy(out)[:, columns] = costs.T

    def _fill_exact_distances(self, out: Array, points: Array, rows: slice) -> None:
        frame = self.block.frame.merge(frame_of(points))
        for columns, costs in self._tables(points, rows, frame):
            torch.from_numpy(out)[:, columns] = (costs.sqrt_() / frame.scale).T
        self.metric.report(out[:, : rows.stop - rows.start])

    def _tables(self, points: Array, rows: slice, frame: Frame) -> Iterator[tuple[slice, Tensor]]:
        """The (rows, points) costs, in slabs that suit the device."""
        X = self.block.X[rows]
        sent = self._send(points)
        shift = self._send(frame.shift)
        for part in codes.slabs(X, len(points)):
            costs = calls.tabulate(X[part], sent, shift, frame.scale)
            yield slice(part.start, part.start + len(costs)), costs

    def _encode(self, centers: Tensor) -> tuple[codes.Codes, codes.Codes | None]:
        frame = self.block.frame
        shift = self._send(frame.shift)
        self._codes = self._codes or codes.encode_rows(self.block.X, shift, frame.scale)
        return self._codes, codes.encode_centers(centers, shift, frame.scale)

    def _send(self, array: Array) -> Tensor:
        return to_device(array, self.block.X)
