"""`centroidal predict`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..estimators.saving import load_with_extras
from ..metrics.metric import RowKind
from ..metrics.table import entry_for
from .cells import Cells
from .matrix import Preparer
from .options import ReadOptions, WriteOptions
from .output import Labeled, check_targets, write_rows
from .preparation import Feature, describe, saved_features
from .sources import open_table
from .table import Table, workspace
from .terminal import tell


def _plain_features(model: Any, table: Table) -> list[Feature]:
    """For a model that was saved from Python: its columns as they are, with nothing to fill from."""
    names: list[Any] = (
        list(model.centers[0])
        if hasattr(model, "learn_one")
        else list(getattr(model, "feature_names_in_", range(model.n_features_in_)))
    )
    if not all(isinstance(name, str) for name in names):
        if len(names) != len(table.names):
            raise ValueError(
                f"The model has {len(names)} unnamed features, but the table has {len(table.names)} columns."
            )
        names = table.names
    return [Feature(name, np.nan) for name in names]


def run(path: Path, source: ReadOptions, targets: WriteOptions) -> None:
    check_targets([source.file, path], targets)
    model, extras = load_with_extras(path, {})
    kind = entry_for(getattr(model, "metric", "euclidean")).rows
    if kind is RowKind.DISTANCES:
        raise ValueError("A model of precomputed distances can only predict from Python.")
    with workspace() as space:
        table = open_table(space, source)
        features = saved_features(extras) if extras else _plain_features(model, table)
        preparer = Preparer(Cells(table), features, whole=kind is RowKind.COORDINATES or not extras)
        vars(model).pop("feature_names_in_", None)  # the columns have been matched already
        notes: list[str] = []

        def label_parts() -> Iterator[Labeled]:
            predict = model.predict_many if hasattr(model, "learn_one") else model.predict
            for part in table.parts:
                X, usable = preparer.prepare(part)
                if part is table.parts[-1]:
                    notes.extend(preparer.notes())  # raises if no row was usable
                yield Labeled(X, usable, predict(X) if len(X) else np.empty(0, np.int32))

        written = write_rows(table, model, label_parts(), targets)
    unused = {name: "not in the model" for c, name in enumerate(table.names) if c not in preparer.columns}
    notes = describe(features, unused, preparer.filled) + notes + written
    for note in notes:
        tell(note)
