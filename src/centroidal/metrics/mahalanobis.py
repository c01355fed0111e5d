"""The Mahalanobis metric: Euclidean, after whitening."""

from typing import Any, Self

import numpy as np

from ..arrays import Array, float_type
from ..assign.dense_labels import label_rows
from ..blocks.matrices import product
from ..kernels.distance_kinds import SQUARES
from .metric import Entry, Training, refuse_params
from .moments import survey_columns
from .norms import Norm
from .whitening import whiten_by_inverse, whiten_rows


class Mahalanobis(Norm):
    """It embeds float32 rows in float32, unless it is `precise`.

    It must be where there are far cells, since whitening mixes each with the other cells of its row.
    """

    kind = SQUARES
    power = 2

    def __init__(
        self, entry: Entry, origin: Array, forward: Array, backward: Array, precise: bool = False
    ) -> None:
        super().__init__(entry)
        self.origin = origin
        self.forward = np.asfortranarray(forward)  # as `product` reads them
        self.backward = np.asfortranarray(backward)
        self.precise = precise

    @classmethod
    def learn(cls, entry: Entry, params: dict[str, Any], training: Training) -> Self:
        refuse_params(entry, params, but=("VI",))
        columns = survey_columns(training)
        if params.get("VI") is not None:
            whitening = whiten_by_inverse(params["VI"], training.d, training.n_jobs)
        elif training.reduce is None:
            raise ValueError('Without rows to learn it from, mahalanobis needs metric_params={"VI": ...}.')
        else:
            whitening = whiten_rows(training, columns)
        factors = np.maximum(whitening.forward.max(axis=1), -whitening.forward.min(axis=1))
        return cls(entry, columns.origin, *whitening, precise=columns.has_far_cells(factors))

    def state(self) -> dict[str, Any]:
        state = {"origin": self.origin, "forward": self.forward, "backward": self.backward}
        return state | {"precise": True} if self.precise else state

    @classmethod
    def from_state(cls, entry: Entry, state: dict[str, Any], d: int) -> Self:
        metric = cls(entry, **state)
        rank = len(metric.backward)
        arrays = metric.origin, metric.forward, metric.backward
        has_shapes = [array.shape for array in arrays] == [(d,), (d, rank), (rank, d)]
        if not (rank and has_shapes and all(array.dtype == np.float64 for array in arrays)):
            raise ValueError("its whitening is wrong")
        return metric

    def embed(self, X: Any, n_jobs: int | None = 1) -> Any:
        return product(X, self.forward, n_jobs, self.origin, np.float64 if self.precise else float_type(X))

    def unembed(self, centers: Array) -> Array:
        return np.asarray(product(centers, self.backward, 1) + self.origin)

    def unembed_near(self, centers: Array, anchors: Array) -> Array:
        """From the origin, the rounding of a far cell would swamp the center's other cells."""
        embedded = self.embed_centers(anchors)
        nearest = label_rows(centers, embedded, self.kind, 1)
        return np.asarray(product(centers - embedded[nearest], self.backward, 1) + anchors[nearest])
