"""Learning a preparation from a table, and the matrix that a model is then fitted on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..data.file_rows import FileRows
from ..data.inputs import read_rows
from ..metrics.metric import RowKind
from ..slabs import slabs
from .kinds import Candidates, Selection, find_candidates, holds_ids
from .preparation import Preparation, list_reasons
from .preparer import Preparer, open_values, reading_notes
from .scan import Scan, is_large, learn_scales, scan_values
from .survey import Survey
from .values import BadCell, Column, ValueReader

_SLAB_VALUES = 2**17  # prepared at a time, within the cache


class Learned(NamedTuple):
    preparation: Preparation
    left_out: dict[str, str]  # why, by the column's name
    notes: list[str]
    scan: Scan
    features: Array  # the places of the preparation's among those of the scan
    weight: int | None  # the place of that column


@dataclass
class Matrix:
    """A table, as a model sees it."""

    preparation: Preparation
    X: Any  # (usable rows, features): an array or, if it is large, FileRows
    usable: Array  # for each row of the table: whether it has the values that a label needs
    weights: Array | None
    left_out: dict[str, str]
    filled: dict[str, int]  # how many cells, by the column's name
    notes: list[str]


def learn_preparation(
    survey: Survey,
    selection: Selection,
    on_bad_cell: Callable[[BadCell], None] | None = None,
    is_whole: bool = True,
) -> Learned:
    """Unless the table `is_whole`, a column that has been constant so far is kept."""
    table = survey.table
    candidates = find_candidates(survey, selection)
    _check_any_used(survey, candidates.left_out)
    places = list(candidates.columns)
    reader = open_values(survey, places, list(candidates.columns.values()), on_bad_cell)
    scan = scan_values(reader)
    left_out = candidates.left_out | _late_reasons(reader, scan, candidates, is_whole)
    _check_any_used(survey, left_out)
    used = [number for number, place in enumerate(places) if place not in left_out]
    columns = [_with_style(survey, reader, number) for number in used]
    features = np.concatenate([np.arange(*reader.starts[number : number + 2]) for number in used])
    if selection.rows is RowKind.COORDINATES and len(features) != 2:
        raise ValueError("haversine needs two columns. Name them with --columns LATITUDE,LONGITUDE.")
    scales = selection.scale and table.array is None and selection.rows is RowKind.FEATURES
    is_scaled = np.repeat([scales and c.is_plain for c in columns], [c.width for c in columns])
    preparation = Preparation(columns, *learn_scales(scan, features, is_scaled), table.names)
    notes = list(table.notes)
    if not table.has_header and table.array is None:
        notes.append("Found no header, so the columns are column1 and so on. If there is one, pass --header.")
    notes += reading_notes(survey, [places[number] for number in used], columns)
    if len(scan.sample) < table.n and (is_scaled.any() or scan.has_gaps):
        notes.append(f"The medians and scales come from {len(scan.sample):,} rows drawn at random.")
    return Learned(preparation, _by_name(survey, left_out), notes, scan, features, candidates.weight)


def _with_style(survey: Survey, reader: ValueReader, number: int) -> Column:
    """Later rows may have marks in a column that has had none."""
    style = reader.styles[number]
    decimal = style.decimal or survey.table_decimal()
    return reader.columns[number]._replace(style=style._replace(decimal=decimal))


def _by_name(survey: Survey, left_out: dict[int, str]) -> dict[str, str]:
    return {survey.table.names[place]: left_out[place] for place in sorted(left_out)}


def _check_any_used(survey: Survey, left_out: dict[int, str]) -> None:
    if len(left_out) == len(survey.table.names):
        raise ValueError(
            f"No column can be used. Left out: {list_reasons(_by_name(survey, left_out))}. "
            "Name some with --columns, or give the right --separator."
        )


def _late_reasons(reader: ValueReader, scan: Scan, candidates: Candidates, is_whole: bool) -> dict[int, str]:
    """Why to leave columns out, now that their values are known."""
    reasons = {}
    lows = scan.lows.tolist()
    highs = scan.highs.tolist()
    for place, column, at in zip(reader.places, reader.columns, reader.starts, strict=False):
        if lows[at] != lows[at]:
            reasons[place] = "empty"
        elif candidates.are_required or not column.is_plain:
            continue
        elif holds_ids(column.name, scan.sample[:, at], lows[at], highs[at], reader.table.n):
            reasons[place] = "an id"
        elif is_whole and lows[at] == highs[at]:
            reasons[place] = "constant"
    return reasons


def learn_matrix(survey: Survey, selection: Selection) -> Matrix:
    learned = learn_preparation(survey, selection)
    preparer = Preparer(learned.preparation, survey.table, needs_all=selection.rows is RowKind.COORDINATES)
    X, usable = _prepare_all(learned, preparer)
    preparer.check_any_usable()
    weights = None if learned.weight is None else _read_weights(survey, learned.weight, usable)
    notes = learned.notes + preparer.notes()
    return Matrix(learned.preparation, X, usable, weights, learned.left_out, preparer.filled, notes)


def _prepare_all(learned: Learned, preparer: Preparer) -> tuple[Any, Array]:
    """The features of the usable rows, and which those are."""
    scan = learned.scan
    n = len(scan.values)
    width = len(learned.features)
    usable = np.ones(n, bool)
    has_all = width == scan.values.shape[1]
    if has_all and not scan.has_gaps and not learned.preparation.is_scaled.any():
        return read_rows(scan.sample) if scan.values is scan.sample else scan.values, usable
    dtype = scan.sample.dtype
    in_file = FileRows(width, dtype) if is_large(n, width) else None
    X = np.empty((n if in_file is None else 0, width), dtype)
    count = 0
    for rows in slabs(n, scan.values.shape[1], _SLAB_VALUES):
        values = np.asarray(scan.values[rows], dtype)
        prepared, usable[rows] = preparer.prepare(
            values if has_all else values[:, learned.features], rows.start
        )
        if in_file is None:
            X[count : count + len(prepared)] = prepared
        else:
            in_file.append(prepared)
        count += len(prepared)
    return X[:count] if in_file is None else in_file, usable


def _read_weights(survey: Survey, place: int, usable: Array) -> Array:
    table = survey.table
    name = table.names[place]
    reader = open_values(survey, [place], [Column(name)])
    weights = np.concatenate([reader.read(part)[:, 0] for part in table.parts([place])])
    is_bad = ~(weights >= 0) & usable
    if is_bad.any():
        where = table.place(int(is_bad.argmax()))
        raise ValueError(f"The weight in column {name!r} is missing or negative at {where}.")
    if not weights[usable].any():
        raise ValueError(f"The weight in column {name!r} is zero in every row.")
    return np.asarray(weights[usable])
