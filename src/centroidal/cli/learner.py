"""The model of `centroidal stream`, which learns from each row and labels it."""

from pathlib import Path
from typing import Any, Self

import numpy as np

import centroidal

from ..arrays import Array
from ..estimators.saving import load
from ..estimators.segmenter import Segmenter
from ..tables.preparation import Preparation
from .options import StreamOptions

_STALEST = 1024  # rows that may be labeled by the same centers
_FETCHES_A_DOUBLING = 32  # of the stream: early on, its centers move quickly


class Learner:
    def __init__(self, model: Any, preparation: Preparation, rows: int = 0) -> None:
        self.model = model
        self.preparation = preparation
        self.rows = rows
        self._labeler: Any = None

    @classmethod
    def start(cls, options: StreamOptions, preparation: Preparation) -> Self:
        assert options.k is not None
        if options.halflife is None:
            return cls(centroidal.StreamKMeans(options.k, random_state=options.seed), preparation)
        return cls(centroidal.OnlineKMeans(options.k, options.halflife, seed=options.seed), preparation)

    @classmethod
    def resume(cls, path: Path, options: StreamOptions) -> Self:
        saved = load(path)
        if not isinstance(saved, Segmenter) or saved._streamed_rows is None:
            raise ValueError(
                f"{path} was not written by `centroidal stream`, so it cannot be resumed. "
                "Choose another name."
            )
        model = saved.model_
        if options.k not in (None, model.n_clusters):
            raise ValueError(f"{path} has k={model.n_clusters}, not {options.k}. Remove it to start over.")
        if options.halflife is not None:
            if not isinstance(model, centroidal.OnlineKMeans):
                raise ValueError(f"{path} was started without --halflife. Remove it to start over.")
            model.halflife = options.halflife
        return cls(model, saved._preparation, saved._streamed_rows)

    def save(self, path: Path) -> None:
        Segmenter(self.model, self.preparation, self.rows).save(path)

    def label_together(self, values: Array) -> list[int]:
        """Learn all the rows, and then label them."""
        X = self.preparation.scale(values, np.float64)
        self.model.learn_many(X)
        self.rows += len(X)
        return list(self.model.predict_many(X).tolist())

    def label(self, values: Array) -> list[int]:
        """Learn rows and label them. The labels do not depend on how the rows were batched."""
        X = self.preparation.scale(values, np.float64)
        if isinstance(self.model, centroidal.OnlineKMeans):
            self.rows += len(X)
            return [self.model.learn_predict_one(dict(enumerate(row))) for row in X.tolist()]
        labels: list[int] = []
        while len(labels) < len(X):
            period = self._period()
            must_fetch = self._labeler is None or not self.rows % period
            count = 1 if must_fetch else period - self.rows % period
            part = X[len(labels) : len(labels) + count]
            self.model.learn_many(part)
            if must_fetch:
                self._labeler = centroidal.OnlineKMeans(self.model.n_clusters)
                self._labeler.centers = self.model.centers
            labels += self._labeler.predict_many(part).tolist()
            self.rows += len(part)
        return labels

    def _period(self) -> int:
        """The rows from one fetching of the centers to the next, which is a power of two."""
        rounded_rows = 1 << max(0, self.rows.bit_length() - 1)
        return min(_STALEST, max(1, rounded_rows // _FETCHES_A_DOUBLING))
