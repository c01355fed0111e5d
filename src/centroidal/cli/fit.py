"""`centroidal fit`."""

import contextlib
import importlib.util
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

import centroidal

from ..estimators.segmenter import Segmenter
from ..metrics.metric import RowKind
from ..metrics.table import TABLE, entry_for
from ..tables.cells import Cells
from ..tables.kinds import Selection
from ..tables.labeling import is_soft, result_cells, result_names
from ..tables.learning import Matrix, learn_matrix
from ..tables.opening import open_table
from ..tables.preparation import Preparation
from ..tables.table import Part, ReadOptions
from ..tables.wording import counted
from ..tables.writing import Added, check_room, write_table
from .options import FitOptions, WriteOptions
from .remote import check_scheduler, spread_rows
from .summary import show, summarize
from .targets import check_targets
from .terminal import tell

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


def _added_columns(model: Any, matrix: Matrix) -> Added:
    firsts = np.concatenate([[0], np.cumsum(matrix.usable)])  # among the usable rows, for each of the table's

    def cells(part: Part) -> list[Cells]:
        rows = slice(firsts[part.start], firsts[part.stop])
        usable = matrix.usable[part.start : part.stop]
        return result_cells(model, matrix.X[rows] if is_soft(model) else None, usable, model.labels_[rows])

    return Added(result_names(model), cells)


def _save(path: Path, model: Any, preparation: Preparation) -> None:
    model.verbose = 0
    model.feature_names_in_ = np.array(preparation.formulas(), object)
    del model.labels_  # those are in the output
    Segmenter(model, preparation).save(path)


def run(file: str, reading: ReadOptions, options: FitOptions, targets: WriteOptions) -> None:
    check_targets([file], targets)
    entry = entry_for(options.metric)
    if entry.rows is RowKind.DISTANCES or (entry.center_rule is None and options.method != "medoids"):
        raise ValueError(
            f"--metric takes {_metric_names()} or, with --method medoids, "
            f"another of SciPy's; not {options.metric!r}."
        )
    if targets.report and not importlib.util.find_spec("matplotlib"):
        raise ValueError("--report needs Matplotlib. Install centroidal with its plot extra.")
    check_scheduler(options.scheduler)
    selection = Selection(options.columns, options.exclude, options.weight, options.scale, entry.rows)
    with _busy("Reading"):
        survey = open_table(file, reading)
        if targets.out:
            check_room(targets.out, survey.table)
        matrix = learn_matrix(survey, selection)
    with spread_rows(options.scheduler, matrix.X) as X:
        model, choice = _fit(X, matrix, options)
        model.labels_ = np.asarray(model.labels_)
    summary = summarize(model, matrix, options, choice)
    notes = summary["notes"] = matrix.preparation.describe(matrix.left_out, matrix.filled) + matrix.notes
    if targets.out:
        with _busy("Writing"):
            notes += write_table(survey, file, _added_columns(model, matrix), targets.out, not targets.raw)
    if targets.report:
        from .report import write_report

        write_report(targets.report, file, survey.table, matrix, model, summary, choice)
    if targets.model:
        _save(targets.model, model, matrix.preparation)
    for note in notes:
        tell(note)
    if targets.json:
        print(json.dumps(summary, indent=2))
    else:
        show(summary, sys.stderr if targets.out == "-" else sys.stdout)
