"""A table as the matrix that a model sees."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array, float_type
from .cells import Cells
from .options import FitOptions
from .preparation import Feature, has_id_name, is_id, is_result, words
from .spelling import MARKS, find_column, find_columns, is_number
from .table import Table
from .terminal import counted, listing

_MOST_CATEGORIES = 200


@dataclass
class Matrix:
    features: list[Feature]
    X: Array  # (usable rows, features)
    usable: Array  # (n,) which rows have any value
    filled: dict[str, int]
    notes: list[str]
    left_out: dict[str, str] = field(default_factory=dict)
    weights: Array | None = None

    def restore(self, points: Array) -> Array:
        """Points in the original units."""
        return np.asarray(points * [f.unit for f in self.features] + [f.offset for f in self.features])


def _assemble(cells: Cells, features: list[Feature], columns: dict[str, Array], whole: bool) -> Matrix:
    """`columns` holds each feature's raw values, by name. With `whole`, a row needs all of them."""
    table = cells.table
    missing = {f.column: np.isnan(columns[f.name]) for f in features}
    usable = ~(np.logical_or if whole else np.logical_and).reduce(list(missing.values()))
    if not usable.any():
        raise ValueError("No row has a usable value.")
    rows = slice(None) if usable.all() else usable
    X: Array = np.empty((int(usable.sum()), len(features)), float_type(table.array), order="F")
    for place, f in enumerate(features):
        X[:, place] = (np.where(missing[f.column], f.fill, columns[f.name])[rows] - f.offset) / f.unit
    filled = {name: count for name, gaps in missing.items() if (count := int(gaps[rows].sum()))}
    notes = [
        f"In {table.names[column]}, read {MARKS[style][1]!r} as separating thousands."
        for column, style in cells.styles.items()
    ]
    if not usable.all():
        notes.append(
            f"No cluster for {counted(int((~usable).sum()), 'row')} with no usable value, "
            f"the first at {table.place(int(usable.argmin()))}."
        )
    return Matrix(features, X, usable, filled, table.notes + notes)


def _one_hot(codes: Array, code: int | None) -> Array:
    return np.where(np.isnan(codes), np.nan, codes == code)


def apply_features(table: Table, features: list[Feature], whole: bool) -> Matrix:
    """Prepare a table as an earlier one was."""
    cells, columns, notes = Cells(table), {}, []
    for name in dict.fromkeys(f.column for f in features):
        column, own = find_column(table.names, name), [f for f in features if f.column == name]
        if own[0].category is None:
            columns[name] = cells.numbers(column)
            continue
        values, codes = cells.categories(column)
        columns |= {
            f.name: _one_hot(codes, values.index(f.category) if f.category in values else None) for f in own
        }
        if new := sorted(set(values) - {f.category for f in own}):
            notes.append(f"In {name}, these values are new and match no category: {listing(new)}.")
    matrix = _assemble(cells, features, columns, whole)
    matrix.notes += notes
    return matrix


def _read_column(cells: Cells, column: int, named: bool) -> Array | str:
    """A column's numbers, or the reason to leave it out."""
    table = cells.table
    name = table.names[column]
    if not named and is_result(name):
        return "an earlier result"
    if not cells.is_numeric(column):
        return "an id" if has_id_name(name) else "text"
    sample = [] if table.is_numeric(column) else cells.sample(column)
    if not named and has_id_name(name) and not all(map(is_number, sample)):
        return "an id"
    values = cells.numbers(column)
    if np.isnan(values).all():
        return "empty"
    if not named and table.array is None and is_id(name, values, sample):
        return "an id"
    return (
        "constant" if not named and table.array is None and np.nanmin(values) == np.nanmax(values) else values
    )


def _coordinates(names: list[str], chosen: list[int], named: bool) -> list[int]:
    """Latitude, then longitude."""
    found = [
        [c for c in chosen if known & set(words(names[c]))]
        for known in ({"lat", "latitude"}, {"lon", "lng", "long", "longitude"})
    ]
    if list(map(len, found)) == [1, 1] and not (named and len(chosen) > 2):
        return found[0] + found[1]
    return chosen


def _refuse_totals(table: Table, columns: list[Array]) -> None:
    """A row of totals would become a cluster of its own, and squash every column's scale."""
    tops = [
        values
        for values in columns
        if table.n > 5 and abs(values[-1]) > np.nanmax(np.abs(values[:-1]), initial=0) > 0
    ]
    if 2 * sum(np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-4, atol=0) for values in tops) >= max(
        1, sum(values[-1] == values[-1] for values in columns)
    ):
        raise ValueError(
            f"The last row, at {table.place(table.n - 1)}, holds the totals of the others. Remove it."
        )


def learn_features(table: Table, options: FitOptions) -> Matrix:
    cells, names, on_sphere = Cells(table), table.names, options.metric == "haversine"
    named = find_columns(names, options.columns)
    left_out = {names[column]: "excluded" for column in find_columns(names, options.exclude)}
    weight = None if options.weight is None else find_column(names, options.weight)
    if weight is not None and weight not in named:
        left_out[names[weight]] = "the weight"
    chosen = [column for column in named or range(len(names)) if names[column] not in left_out]
    chosen = _coordinates(names, chosen, bool(named)) if on_sphere else chosen
    left_out |= {
        name: "not chosen"
        for column, name in enumerate(names)
        if column not in chosen and name not in left_out
    }
    scale = options.scale and table.array is None and options.metric not in ("cosine", "haversine")
    features, columns = [], {}
    for column in chosen:
        name, values = (
            names[column],
            _read_column(cells, column, bool(named) or (on_sphere and len(chosen) == 2)),
        )
        if not isinstance(values, str):
            features.append(Feature.learn(name, values, scale))
            columns[name] = values
        elif not named or values == "empty":
            left_out[name] = values
        else:
            categories, codes = cells.categories(column)
            if len(categories) > _MOST_CATEGORIES:
                raise ValueError(
                    f"Column {name!r} has more than {_MOST_CATEGORIES} different values, "
                    "too many to encode one-hot."
                )
            for code, category in enumerate(categories):
                hot = columns[f"{name}={category}"] = _one_hot(codes, code)
                features.append(Feature(name, float(np.nanmedian(hot)), category=category))
    if not features:
        reasons = listing([f"{name} ({why})" for name, why in left_out.items()])
        raise ValueError(
            f"No column can be used. Left out: {reasons}. "
            "Name some with --columns, or give the right --separator."
        )
    if on_sphere and len(features) != 2:
        raise ValueError("haversine needs two columns. Name them with --columns LATITUDE,LONGITUDE.")
    _refuse_totals(table, [columns[f.name] for f in features if f.category is None])
    matrix = _assemble(cells, features, columns, on_sphere)
    matrix.left_out = left_out
    if weight is not None:
        weights = cells.numbers(weight)
        if (bad := ~(weights >= 0) & matrix.usable).any():
            raise ValueError(
                f"The weight in column {names[weight]!r} is missing or negative "
                f"at {table.place(int(bad.argmax()))}."
            )
        matrix.weights = weights[matrix.usable]
    return matrix
