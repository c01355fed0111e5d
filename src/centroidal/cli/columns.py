"""Which columns of a table to cluster on, and what is learned from them."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..data import stores
from ..metrics.metric import RowKind
from ..metrics.table import entry_for
from .cells import Cells
from .matrix import Matrix, Preparer, assemble
from .options import FitOptions
from .preparation import Feature, has_id_name, is_id, is_result, words
from .spelling import find_column, find_columns, is_number
from .table import Table
from .terminal import listing

_MOST_CATEGORIES = 200


class _Scan(NamedTuple):
    """Some columns. The sample is every row of a table that fits in memory, or else evenly spaced ones."""

    sample: Array
    lows: Array
    highs: Array
    totals: Array
    last: Array
    has_gaps: bool


def _scan(cells: Cells, columns: list[int]) -> _Scan:
    table, has_gaps = cells.table, False
    size = 8 * table.n * len(columns)
    step = 1 if size <= stores.HELD_BYTES else 1 + 4 * size // stores.HELD_BYTES
    sample = np.empty((len(range(0, table.n, step)), len(columns)), order="F")
    lows, highs, totals = np.full(len(columns), np.nan), np.full(len(columns), np.nan), np.zeros(len(columns))
    for part in table.parts:
        values = cells.read(part, columns)
        sample[-(-part.start // step) : -(-part.stop // step)] = values[-part.start % step :: step]
        lows, highs = np.fmin(lows, np.fmin.reduce(values)), np.fmax(highs, np.fmax.reduce(values))
        with np.errstate(all="ignore"):
            if np.isnan(sums := values.sum(axis=0, dtype=np.float64)).any():
                sums, has_gaps = np.nansum(values, axis=0, dtype=np.float64), True
            totals += sums
    for c in np.flatnonzero(~(np.fmin.reduce(sample) < np.fmax.reduce(sample))) if step > 1 else ():
        sample[:2, c] = lows[c], highs[c]  # the sample missed the few rows that differ
    return _Scan(sample, lows, highs, totals, values[-1].copy(), has_gaps)


def _first_reason(cells: Cells, column: int, named: bool) -> str | None:
    """Why to leave a column out, as far as its name and first cells tell."""
    name = cells.table.names[column]
    if not named and is_result(name):
        return "an earlier result"
    if not named and column in cells.table.index:
        return "the index"
    if not cells.is_numeric(column):
        return "an id" if has_id_name(name) else "text"
    if not named and has_id_name(name) and not all(map(is_number, cells.sample(column))):
        return "an id"
    return None


def _coordinates(names: list[str], chosen: list[int], named: bool) -> list[int]:
    """Latitude, then longitude."""
    spellings = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}
    found = [[c for c in chosen if known & set(words(names[c]))] for known in spellings]
    if list(map(len, found)) == [1, 1] and not (named and len(chosen) > 2):
        return found[0] + found[1]
    return chosen


def _refuse_totals(table: Table, scan: _Scan, places: list[int]) -> None:
    """A row of totals would become a cluster of its own, and squash every column's scale."""
    last, lows, highs = scan.last[places], scan.lows[places], scan.highs[places]
    is_top = (np.abs(last) >= np.maximum(highs, -lows)) & (last != 0)
    is_total = is_top & np.isclose(last, scan.totals[places] / 2, rtol=1e-4, atol=0)
    has_spread = (
        np.count_nonzero(np.nan_to_num(scan.sample[:-1, places]), axis=0) > 1 if is_total.any() else False
    )
    if (
        table.n > 5
        and table.array is None
        and 2 * (is_total & has_spread).sum() >= max(1, (last == last).sum())
    ):
        raise ValueError(
            f"The last row, at {table.place(table.n - 1)}, holds the totals of the others. Remove it."
        )


def _read_weights(cells: Cells, column: int, usable: Array) -> Array:
    table = cells.table
    weights = np.concatenate([cells.read(part, [column])[:, 0] for part in table.parts])
    if (bad := ~(weights >= 0) & usable).any():
        raise ValueError(
            f"The weight in column {table.names[column]!r} is missing or "
            f"negative at {table.place(int(bad.argmax()))}."
        )
    if not weights[usable].any():
        raise ValueError(f"The weight in column {table.names[column]!r} is zero in every row.")
    return np.asarray(weights[usable])


def _candidates(
    cells: Cells, options: FitOptions, weight: int | None
) -> tuple[list[int], dict[str, str], bool]:
    """The columns worth reading, why the others are not, and whether the user chose them."""
    names = cells.table.names
    named = find_columns(names, options.columns)
    left_out = {names[column]: "excluded" for column in find_columns(names, options.exclude)}
    if weight is not None and weight not in named:
        left_out[names[weight]] = "the weight"
    chosen = [column for column in named or range(len(names)) if names[column] not in left_out]
    on_sphere = entry_for(options.metric).rows is RowKind.COORDINATES
    if on_sphere:
        chosen = _coordinates(names, chosen, bool(named))
    insist = bool(named) or cells.table.array is not None or (on_sphere and len(chosen) == 2)
    left_out |= {
        name: "not chosen" for c, name in enumerate(names) if c not in chosen and name not in left_out
    }
    for column in chosen:
        if reason := _first_reason(cells, column, insist):
            if not named:
                left_out[names[column]] = reason
            else:
                cells.categorize(column, _MOST_CATEGORIES)
    return [column for column in chosen if names[column] not in left_out], left_out, insist


def learn_features(table: Table, options: FitOptions) -> Matrix:
    cells = Cells(table)
    names = table.names
    kind = entry_for(options.metric).rows
    on_sphere = kind is RowKind.COORDINATES
    weight = None if options.weight is None else find_column(names, options.weight)
    columns, left_out, insist = _candidates(cells, options, weight)
    scale = options.scale and table.array is None and kind is RowKind.FEATURES
    features: list[Feature] = []
    scan = _scan(cells, columns) if columns else None
    for place, column in enumerate(columns):
        assert scan is not None
        name, values, span = (
            names[column],
            scan.sample[:, place],
            (scan.lows[place], scan.highs[place], table.n),
        )
        if np.isnan(scan.lows[place]):
            left_out[name] = "empty"
        elif column in cells.categories:
            for code, category in enumerate(cells.categories[column]):
                fill = np.median(values[~np.isnan(values)] == code)
                features.append(Feature(name, float(fill), category=category))
        elif not insist and is_id(name, values, cells.sample(column), span):
            left_out[name] = "an id"
        elif not insist and scan.lows[place] == scan.highs[place]:
            left_out[name] = "constant"
        else:
            features.append(Feature.learn(name, values, scale))
    left_out = {name: left_out[name] for name in names if name in left_out}
    if not features or scan is None:
        raise ValueError(
            "No column can be used. Left out: "
            f"{listing([f'{name} ({why})' for name, why in left_out.items()])}. "
            "Name some with --columns, or give the right --separator."
        )
    if on_sphere and len(features) != 2:
        raise ValueError("haversine needs two columns. Name them with --columns LATITUDE,LONGITUDE.")
    preparer = Preparer(cells, features, on_sphere)
    places = [columns.index(column) for column in preparer.columns]
    _refuse_totals(table, scan, [place for place in places if columns[place] not in cells.categories])
    if table.array is not None and not scan.has_gaps and preparer.columns == list(range(len(names))):
        matrix = Matrix(features, table.array, np.ones(table.n, bool), {}, table.notes)
    else:
        is_whole = len(scan.sample) == table.n and table.array is None
        values = scan.sample if len(places) == len(columns) else scan.sample[:, places]
        matrix = assemble(preparer, values if is_whole else None)
    matrix.left_out = left_out
    matrix.weights = None if weight is None else _read_weights(cells, weight, matrix.usable)
    if len(scan.sample) < table.n and (scale or scan.has_gaps):
        matrix.notes.append(f"The medians and scales come from {len(scan.sample):,} evenly spaced rows.")
    return matrix
