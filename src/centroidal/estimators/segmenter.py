"""A model together with the preparation of its table."""

import os
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from ..arrays import Array
from ..tables.frames import table_in_memory
from ..tables.labeling import NO_CLUSTER, Labeler, for_all_rows, is_online
from ..tables.opening import open_table
from ..tables.preparation import Preparation
from ..tables.survey import Survey
from ..tables.table import ReadOptions
from .saving import Saveable, export_model, require, restore_model


class Segmenter(Saveable):
    """What `load` gives for a model from the command line. It takes tables as they come.

    A table is a pandas or Polars frame, an Arrow table, the path of any file that the command line reads,
    or rows with no names. `model_` is the estimator itself, which takes prepared rows; its fitted
    attributes, such as `cluster_centers_`, can be read from here too.
    """

    _saved_as = "Segmenter"

    def __init__(self, model: Any, preparation: Preparation, streamed_rows: int | None = None) -> None:
        """`streamed_rows` makes it a checkpoint, from which `centroidal stream` can go on."""
        self.model_ = model
        self._preparation = preparation
        self._streamed_rows = streamed_rows

    def __repr__(self) -> str:
        return f"<Segmenter of {self.model_!r}>"

    def __getattr__(self, name: str) -> Any:
        is_result = name.endswith("_") and not name.startswith("_") and name != "model_"
        if is_result or name in ("n_clusters", "centers"):
            return getattr(self.model_, name)
        raise AttributeError(f"A Segmenter has no {name}. The estimator itself is its model_.")

    @property
    def feature_names_in_(self) -> Array:
        """The columns that it uses."""
        return np.array([column.name for column in self._preparation.columns], object)

    @property
    def n_features_in_(self) -> int:
        return len(self._preparation.columns)

    def predict(self, table: Any) -> Array:
        """The cluster of each row, as `centroidal predict` gives it. That of a row with no value is -1."""
        labeler, parts = self._prepare(table)
        labels = [for_all_rows(labeler.predict(X), usable, NO_CLUSTER) for X, usable in parts]
        return np.concatenate(labels) if labels else np.empty(0, np.int32)

    def transform(self, table: Any) -> Array:
        """The (rows, clusters) distances to the centers, once the rows are prepared."""
        return self._by_cluster(table, "transform")

    def predict_proba(self, table: Any) -> Array:
        """The (rows, clusters) memberships, if the model is soft."""
        return self._by_cluster(table, "predict_proba")

    def _by_cluster(self, table: Any, method: str) -> Array:
        """NaN for a row with no value."""
        if not hasattr(self.model_, method):
            raise ValueError(f"Its model is a {type(self.model_).__name__}, which has no {method}.")
        labeler, parts = self._prepare(table)
        answer: Callable[[Array], Array] = getattr(labeler.model, method)
        nothing = np.empty((0, self.model_.n_clusters))
        found = [for_all_rows(answer(X) if len(X) else nothing, usable, np.nan) for X, usable in parts]
        return np.concatenate(found) if found else nothing

    def _prepare(self, table: Any) -> tuple[Labeler, Iterator[tuple[Array, Array]]]:
        if isinstance(table, str | os.PathLike):
            survey = open_table(os.fsdecode(table), ReadOptions(), self._preparation.header)
        else:
            survey = Survey(table_in_memory(table))
        labeler = Labeler(self.model_, self._preparation, survey)
        return labeler, map(labeler.features, survey.table.parts(labeler.places))

    def _export(self) -> dict[str, Any]:
        return {
            "options": {},
            "estimator": export_model(self.model_),
            "preparation": self._preparation.export(),
            "streamed_rows": self._streamed_rows,
        }

    @classmethod
    def _restore(cls, saved: dict[str, Any]) -> Self:
        require(saved["estimator"]["class"] != cls._saved_as, "class")
        require(not saved["estimator"]["functions"], "list of functions")
        model = restore_model(saved["estimator"], {})
        preparation = Preparation.from_saved(saved["preparation"])
        require(is_online(model) or model.n_features_in_ == len(preparation.fills), "list of columns")
        rows = saved["streamed_rows"]
        require(rows is None or (is_online(model) and type(rows) is int and rows >= 0), "number of rows")
        return cls(model, preparation, rows)
