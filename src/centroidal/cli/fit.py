"""`centroidal fit`."""

import contextlib
import dataclasses
import importlib.util
import json
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

import centroidal

from ..arrays import Array
from ..estimators.saving import save
from ..metrics.metric import RowKind
from ..metrics.table import TABLE, entry_for
from .columns import learn_features
from .matrix import Matrix
from .options import FitOptions, ReadOptions, WriteOptions
from .output import Labeled, check_targets, write_rows
from .preparation import describe
from .remote import check_scheduler, spread_rows
from .sources import open_table
from .summary import show, summarize
from .table import Table, workspace
from .terminal import counted, tell

_METHODS = {"hard": "KMeans", "soft": "SoftKMeans", "medoids": "KMedoids"}
_LONG = 2e6  # cells, from which work takes long enough to show progress


def _metric_names() -> str:
    return ", ".join(entry.name for entry in TABLE)


def _busy(message: str) -> contextlib.AbstractContextManager[Any]:
    from rich.console import Console

    return Console(stderr=True).status(message) if sys.stderr.isatty() else contextlib.nullcontext()


def _fit(X: Any, matrix: Matrix, options: FitOptions) -> tuple[Any, Any]:
    """The model, and the evidence for k if it was chosen."""
    k, choice = options.k, None
    if len(X) < (k or 3):
        raise ValueError(
            f"There are only {counted(len(X), 'usable row')}, "
            f"too few {f'for {k} clusters' if k else 'to choose k'}. Give a lower -k."
        )
    shared: dict[str, Any] = {
        "metric": options.metric,
        "effort": options.effort,
        "random_state": options.seed,
        "verbose": sys.stderr.isatty() and X.size * (1 if k else 20) > _LONG,
    }
    if k is None:
        if entry_for(options.metric).center_rule is None:
            raise ValueError(f"k is chosen only for the metrics {_metric_names()}. Give -k.")
        choice = centroidal.choose_k(X, sample_weight=matrix.weights, **shared)
        choice = choice._renumbered(np.flatnonzero(matrix.usable) + 1)
        k, tried = choice.best_k, choice.scores["k"]
        matrix.notes += [
            f"Chose k={k}, which has the best silhouette "
            f"({np.nanmax(choice.scores['silhouette'], initial=-1):.2f}) from {tried[0]} to {tried[-1]}.",
            *choice.notes,
        ]
        if options.method == "hard":
            return choice.model, choice
    model = getattr(centroidal, _METHODS[options.method])(k, **shared)
    return model.fit(X, sample_weight=matrix.weights), choice


def _labeled_parts(table: Table, matrix: Matrix, labels: Array) -> Iterator[Labeled]:
    stop = 0
    for part in table.parts:
        usable = matrix.usable[part.start : part.stop]
        start, stop = stop, stop + int(usable.sum())
        yield Labeled(matrix.X[start:stop], usable, labels[start:stop])


def run(source: ReadOptions, options: FitOptions, targets: WriteOptions) -> None:
    check_targets([source.file], targets)
    entry = entry_for(options.metric)
    if entry.rows is RowKind.DISTANCES or (entry.center_rule is None and options.method != "medoids"):
        raise ValueError(
            f"--metric takes {_metric_names()} or, with --method medoids, "
            f"another of SciPy's; not {options.metric!r}."
        )
    if targets.report and not importlib.util.find_spec("matplotlib"):
        raise ValueError("--report needs Matplotlib. Install centroidal with its plot extra.")
    check_scheduler(options.scheduler)
    with workspace() as space:
        with _busy("Reading"):
            table = open_table(space, source)
            matrix = learn_features(table, options)
        with spread_rows(options.scheduler, matrix.X, space.folder) as X:
            model, choice = _fit(X, matrix, options)
            model.labels_ = np.asarray(model.labels_)
        summary = summarize(model, matrix, options, choice)
        notes = summary["notes"] = describe(matrix.features, matrix.left_out, matrix.filled) + matrix.notes
        if targets.out:
            with _busy("Writing"):
                notes += write_rows(table, model, _labeled_parts(table, matrix, model.labels_), targets)
        if targets.report:
            from .report import write_report

            write_report(targets.report, source.file, table, matrix, model, summary, choice)
    if targets.model:
        model.verbose, model.feature_names_in_ = 0, np.array([f.formula for f in matrix.features], object)
        del model.labels_  # those are in the output
        save(model, targets.model, {"features": list(map(dataclasses.asdict, matrix.features))})
    for note in notes:
        tell(note)
    if targets.json:
        print(json.dumps(summary, indent=2))
    else:
        show(summary, sys.stderr if targets.out == "-" else sys.stdout)
