"""Labeling a table's rows with a model that was fitted before."""

import copy
from typing import Any

import numpy as np
import pyarrow as pa

from ..arrays import Array
from ..metrics.metric import RowKind
from ..metrics.table import entry_for
from .cells import Cells
from .names import Names
from .preparation import Preparation
from .preparer import Preparer, find_places, open_values, reading_notes
from .survey import Survey
from .table import Part
from .values import Column
from .wording import listing

NO_CLUSTER = -1


def row_kind(model: Any) -> RowKind:
    return entry_for(getattr(model, "metric", "euclidean")).rows


def is_online(model: Any) -> bool:
    return hasattr(model, "learn_one")


def is_soft(model: Any) -> bool:
    return hasattr(model, "predict_proba")


def result_names(model: Any) -> list[str]:
    return ["cluster", *(f"membership_{j}" for j in range(model.n_clusters if is_soft(model) else 0))]


def result_cells(model: Any, X: Array | None, usable: Array, labels: Array) -> list[Cells]:
    """The columns of `result_names`, from the labels of the usable rows and, if soft, their features."""
    results = [labels]
    if is_soft(model):
        assert X is not None
        results += list((model.predict_proba(X) if len(X) else np.empty((0, model.n_clusters), X.dtype)).T)
    return [pa.array(for_all_rows(values, usable, 0), mask=~usable) for values in results]


def for_all_rows(values: Array, usable: Array, blank: float) -> Array:
    """From the values of the usable ones."""
    if len(values) == len(usable):
        return values
    out = np.full((len(usable), *values.shape[1:]), blank, values.dtype)
    out[usable] = values
    return out


def plain_preparation(model: Any, survey: Survey) -> Preparation:
    """For a model that was fitted in Python, on columns as they are."""
    table = survey.table
    if is_online(model):
        features = list(model.centers[0])
    else:
        features = list(getattr(model, "feature_names_in_", range(model.n_features_in_)))
    if all(isinstance(name, str) for name in features):
        return Preparation.as_they_are(_columns_named(features, Names(table.names)))
    if len(features) == len(table.names):
        return Preparation.as_they_are(list(map(Column, table.names)))
    survey.look_at(range(len(table.names)))
    vectors = [name for place, name in enumerate(table.names) if survey[place].length == len(features)]
    if len(vectors) != 1:
        raise ValueError(
            f"The model has {len(features)} unnamed features, but the table has {len(table.names)} columns."
        )
    return Preparation.as_they_are([Column(vectors[0], length=len(features))])


def _columns_named(features: list[str], names: Names) -> list[Column]:
    """`e[0]`, `e[1]` and so on are the vectors `e`, unless the table has columns of those very names."""
    columns: list[Column] = []
    for feature in features:
        last = columns[-1] if columns else Column("")
        if last.length and feature == f"{last.name}[{last.length}]":
            columns[-1] = last._replace(length=last.length + 1)
        elif feature.endswith("[0]") and names.get(feature) is None:
            columns.append(Column(feature.removesuffix("[0]"), length=1))
        else:
            columns.append(Column(feature))
    return columns


class Labeler:
    """Prepares the parts of a table as those of the fit were, and labels them."""

    def __init__(self, model: Any, preparation: Preparation, survey: Survey) -> None:
        self.model = copy.copy(model) if hasattr(model, "feature_names_in_") else model
        vars(self.model).pop("feature_names_in_", None)  # the columns are matched here
        self.places = find_places(preparation, survey.table)
        self._survey = survey
        self._preparation = preparation
        self._reader = open_values(survey, self.places, preparation.columns)
        self._preparer = Preparer(preparation, survey.table, row_kind(model) is RowKind.COORDINATES)

    def features(self, part: Part) -> tuple[Array, Array]:
        """Those of the usable rows, and which those are."""
        return self._preparer.prepare(self._reader.read(part), part.start)

    def predict(self, X: Array) -> Array:
        if not len(X):
            return np.empty(0, np.int32)
        return np.asarray(self.model.predict_many(X) if is_online(self.model) else self.model.predict(X))

    def cells(self, part: Part) -> list[Cells]:
        """The columns of `result_names`."""
        X, usable = self.features(part)
        if part.stop == self._survey.table.n:
            self._preparer.check_any_usable()
        return result_cells(self.model, X, usable, self.predict(X))

    def notes(self) -> list[str]:
        """Once every part is labeled."""
        table = self._survey.table
        columns = self._preparation.columns
        is_all_used = table.array is not None and len(self._preparation.fills) == len(table.names)
        unused = [] if is_all_used else sorted(set(range(len(table.names))) - set(self.places))
        left_out = {table.names[place]: "not in the model" for place in unused}
        notes = self._preparation.describe(left_out, self._preparer.filled) + table.notes
        if not table.has_header and table.array is None:
            notes.append("Found no header, so the columns were taken in the order of the fit.")
        notes += reading_notes(self._survey, self.places, columns) + self._preparer.notes()
        for name, values in self._reader.new_values.items():
            if values:
                notes.append(
                    f"In {name}, these values are new and match no category: {listing(sorted(values))}."
                )
        return notes
