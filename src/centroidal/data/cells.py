"""Numbers from lists, arrays and Python's objects. Whatever stands for a missing value becomes NaN."""

import contextlib
import itertools
import math
import reprlib
import struct
import sys
from typing import Any

import numpy as np

from ..arrays import Array, float_type, is_sparse, is_tensor, to_host

# `float` takes these, but would make up a number or drop a part of one.
_FALSE_NUMBERS = str, bytes, complex, np.complexfloating, np.datetime64, np.timedelta64
_NULL = -1  # the length of a vector that is missing
_SCALAR = -2  # and of a cell that is no vector


class NotNumbersError(ValueError, TypeError):
    """Input that is not a table of numbers. scikit-learn's protocol asks for a TypeError."""


def wrong_type(owner: str, dtype: Any) -> NotNumbersError:
    return NotNumbersError(f"{owner} holds {dtype} values, not numbers. Drop it or encode it as numbers.")


def _is_missing(cell: Any) -> bool:
    if cell is None or cell is np.ma.masked:
        return True
    if isinstance(cell, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(np.isnan(cell))
    pandas = sys.modules.get("pandas")
    return pandas is not None and (cell is pandas.NA or cell is pandas.NaT)


def read_cell(cell: Any) -> float:
    """Raises TypeError for anything that is neither a number nor missing."""
    if isinstance(cell, float):  # the usual case, quickly
        return float(cell)
    if not isinstance(cell, int) and _is_missing(cell):
        return math.nan
    if isinstance(cell, _FALSE_NUMBERS):
        raise TypeError(f"it is of type {type(cell).__name__}")
    try:
        return float(cell)
    except (OverflowError, ValueError) as error:
        raise TypeError(error) from None


def read_array(X: Any, owner: str) -> Array:
    """Real numbers in any shape and layout, copied only if they must be. `owner` names them in an error."""
    array = X if type(X) is np.ndarray else _as_array(X, owner)
    return array if array.dtype.kind in "biuf" else _as_numbers(array, owner)


def _as_numbers(X: Array, owner: str) -> Array:
    kind = X.dtype.kind
    if kind in "mM":
        return np.where(np.isnat(X), np.nan, X.astype(np.float64))
    if kind == "c":
        raise NotNumbersError(f"Complex data not supported: {owner} holds {X.dtype} values.")
    if kind == "V":
        raise wrong_type(owner, X.dtype)
    if not X.ndim:
        raise NotNumbersError(f"{owner} must be an array of numbers, not {reprlib.repr(X.item())}.")
    if X.ndim == 1 and _is_vector(next(itertools.filterfalse(_is_missing, X), None)):
        return _read_vectors(X, owner)
    return _read_cells(X.astype(object, copy=False), owner)


def _as_array(X: Any, owner: str) -> Array:
    if isinstance(X, (list, tuple)):
        return _read_sequence(X, owner)
    if isinstance(X, np.ndarray) and np.ma.isMaskedArray(X):
        return _unmask(X, owner)
    return np.asarray(to_host(X))


def _unmask(X: Any, owner: str) -> Array:
    if X.dtype.kind == "V" or not np.ma.is_masked(X):
        return np.asarray(X)
    values = read_array(X.filled(0), owner)
    return np.where(X.mask, np.nan, values.astype(float_type(values), copy=False))


def _read_sequence(X: Any, owner: str) -> Array:
    first = X[0] if X else None
    if type(first) in (list, tuple) and first and type(first[0]) in (float, int):
        try:  # several times sooner than NumPy reads them
            packed = b"".join(itertools.starmap(struct.Struct(f"{len(first)}d").pack, X))
            return np.frombuffer(packed).reshape(len(X), -1)
        except struct.error, TypeError:
            pass  # the slow way takes other cells, and names what is wrong
    if is_tensor(first):
        X = list(map(to_host, X))
    elif isinstance(first, np.ndarray) and set(map(type, X)) != {np.ndarray}:  # some may be masked
        X = [_unmask(row, owner) if np.ma.isMaskedArray(row) else row for row in X]
    try:
        array = np.asarray(X)
    except ValueError:
        check_lengths(np.array(list(map(_length, X))), owner)
        raise NotNumbersError(f"{owner} holds nested sequences, where rows of numbers are needed.") from None
    # One cell of text makes NumPy turn every cell into text.
    return np.array(X, object) if array.dtype.kind in "SU" else array


def _read_cells(cells: Array, owner: str) -> Array:
    kinds = set(map(type, cells.flat))
    if not any(issubclass(kind, (*_FALSE_NUMBERS, np.ndarray)) for kind in kinds):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            return cells.astype(np.float64)
    values = np.empty(cells.shape)
    for place, cell in np.ndenumerate(cells):
        try:
            values[place] = read_cell(cell)
        except TypeError as error:
            where = ", ".join(f"{axis} {i}" for axis, i in zip(("row", "column"), place, strict=False))
            raise NotNumbersError(
                f"{owner} holds {reprlib.repr(cell)} at {where}, which is not a number ({error}). "
                "Drop it or encode it as numbers."
            ) from None
    return values


def _is_vector(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or (getattr(cell, "ndim", 0) > 0 and not is_sparse(cell))


def _length(cell: Any) -> int:
    if _is_vector(cell):
        return len(cell)
    return _NULL if _is_missing(cell) else _SCALAR


def _read_vectors(cells: Array, owner: str) -> Array:
    vectors = cells.tolist()
    check_lengths(np.array(list(map(_length, vectors))), owner)
    values = read_array(vectors, owner)
    if values.ndim != 2:
        raise NotNumbersError(f"{owner} holds arrays of shape {values.shape[1:]}, not vectors. Flatten them.")
    return values


def check_lengths(lengths: Array, owner: str) -> int:
    """The length that some vectors share. That of a missing one is given as -1."""
    if not len(lengths):
        return 0
    odd = (lengths != lengths[0]) | (lengths < 1)
    if not odd.any():
        return int(lengths[0])
    row = int(odd.argmax())
    if lengths[row] == _NULL:
        raise NotNumbersError(f"{owner} has no vector at row {row}. Fill or drop that row.")
    found = "a single value" if lengths[row] == _SCALAR else f"a vector of length {lengths[row]}"
    first = f", but one of length {lengths[0]} at row 0" if row else ""
    raise NotNumbersError(f"{owner} has {found} at row {row}{first}. Every row needs as many numbers.")
