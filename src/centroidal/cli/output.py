"""Writing the input's rows with their clusters."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..files import replacing
from ..parquet import identifier, literal
from .cells import fits, tidied
from .options import WriteOptions
from .spelling import unique_names
from .table import Table, Workspace
from .terminal import counted

_CSV = "FORMAT csv, DELIMITER"
_FORMATS = {
    ".csv": f"{_CSV} ','",
    ".tsv": f"{_CSV} '\t'",
    ".parquet": "FORMAT parquet",
    ".jsonl": "FORMAT json",
    ".ndjson": "FORMAT json",
}
_UNPACKED = ", COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 1"  # for pieces that are only merged
_FORMULA = r"^(\s*[=+@-]\s*\S|[\t\r])"


class Labeled(NamedTuple):
    """One part of a table."""

    X: Array  # the features of its usable rows
    usable: Array
    labels: Array


def check_targets(inputs: list[str | Path], options: WriteOptions) -> None:
    """Refuse, before any work, an output that cannot be written or that would destroy another file."""
    if options.out not in (None, "-") and Path(options.out or "").suffix.lower() not in _FORMATS:
        raise ValueError(f"Cannot tell the format of {options.out}. Name it .csv, .tsv, .parquet or .jsonl.")
    if options.out == "-" and options.json:
        raise ValueError("--json and -o - both need standard output. Send the rows to a file.")
    read = [os.fstat(0) if path == "-" else os.stat(path) for path in inputs]
    targets = [
        Path(path).resolve()
        for path in (options.out, options.model, options.report)
        if path not in (None, "-") and path
    ]
    for target in targets:
        if target.exists() and any(os.path.samestat(target.stat(), stat) for stat in read):
            raise ValueError(f"Writing {target} would overwrite the input. Choose another name.")
        if any(path != "-" and Path(path).resolve() in target.parents for path in inputs):
            raise ValueError(
                f"{target} is inside the input folder, and would be read as data. Put it elsewhere."
            )
        if targets.count(target) > 1:
            raise ValueError(f"Two outputs are both named {target}.")
        if target.is_dir() or not os.access(target.parent, os.W_OK):
            raise ValueError(
                f"Cannot write {target}: "
                f"{'it is a folder' if target.is_dir() else 'its folder is missing or read-only'}."
            )


def _is_formula(cell: str) -> str:
    """Text that a spreadsheet would run. A number, however it is spelled, is not."""
    number = tidied(f"trim({cell})")
    test = (
        f"regexp_matches({cell}, "
        f"{literal(_FORMULA)}) AND NOT ({fits(number, 'point')} OR {fits(number, 'comma')})"
    )
    return (
        f"CASE WHEN ascii({cell}) NOT IN (9, 10, 13, 32, 43, 45, 61, "
        f"64) OR isfinite(TRY_CAST({cell} AS DOUBLE)) THEN false ELSE {test} END"
    )


def _guard(table: Table, cells: list[str], names: list[str]) -> int:
    """Put an apostrophe before formulas, in the expressions and the names. Return how many."""
    texts = {c: table.text(c) for c in range(len(table.names)) if not table.is_numeric(c)}
    counts = table.space.first(
        f"SELECT 0, {', '.join(f'count(*) FILTER ({_is_formula(cell)})' for cell in texts.values()) or 0} "
        "FROM cells"
    )[1:]
    for (column, cell), count in zip(texts.items(), counts, strict=False):
        if count:
            cells[column] = f"CASE WHEN {_is_formula(cell)} THEN '''' || {cell} ELSE {cells[column]} END"
    risky = table.space.run(f"SELECT {_is_formula('name')} FROM (SELECT unnest(?) AS name)", names).fetchall()
    names[:] = ["'" + name if flag else name for name, (flag,) in zip(names, risky, strict=True)]
    return int(sum(counts) + sum(flag for (flag,) in risky))


def _added(model: Any, X: Array, labels: Array) -> dict[str, Array]:
    added = {"cluster": labels}
    if hasattr(model, "predict_proba"):
        shares = model.predict_proba(np.asarray(X)) if len(X) else np.empty((0, model.n_clusters))
        added |= {f"membership_{j}": column for j, column in enumerate(shares.T)}
    return added


def _selection(table: Table, added: list[str], is_text: bool, raw: bool) -> tuple[str, list[str]]:
    """The columns of the output, and notes for the user."""
    names, width = unique_names([*table.names, *added]), len(table.names)
    cells = [
        f"c{c}" if table.is_numeric(c) or not is_text else f"nullif({table.text(c)}, '')"
        for c in range(width)
    ]
    cells += [f"CASE WHEN usable THEN r{place} END" for place in range(len(added))]
    notes = []
    if names[width] != "cluster":
        notes.append(f"The table has a cluster column already, so the new one is {names[width]}.")
    if is_text and not raw and (count := _guard(table, cells, names)):
        notes.append(
            f"Put an apostrophe before {counted(count, 'cell')} that a spreadsheet would run as a formula. "
            "--raw leaves them."
        )
    return ", ".join(f"{cell} AS {identifier(name)}" for cell, name in zip(cells, names, strict=True)), notes


def write_rows(table: Table, model: Any, results: Iterable[Labeled], options: WriteOptions) -> list[str]:
    """`results` has an item for each part, which is written as it comes. Returns notes for the user."""
    out, space = options.out or "-", table.space
    form = _FORMATS[".csv" if out == "-" else Path(out).suffix.lower()]
    is_text, is_parquet = form.startswith(_CSV), "parquet" in form
    selection, notes = _selection(table, list(_added(model, np.empty(0), np.empty(0))), is_text, options.raw)
    with contextlib.nullcontext(None) if out == "-" else replacing(out) as draft:
        pieces = []
        for part, (X, usable, labels) in zip(table.parts, results, strict=True):
            columns = {"usable": usable}
            for place, values in enumerate(_added(model, X, labels).values()):
                columns[f"r{place}"] = np.zeros(len(usable), values.dtype)
                columns[f"r{place}"][usable] = values
            space.db.register("results", columns)
            direct = draft and not part.start and (len(table.parts) == 1 or not is_parquet)
            piece = draft if draft and direct else space.folder / f"piece{part.start}"
            extra = (
                f", HEADER {not part.start}" if is_text else _UNPACKED if is_parquet and not direct else ""
            )
            _copy(
                space,
                f"SELECT {selection} FROM {table.source(part)} POSITIONAL JOIN results",
                piece,
                form + extra,
            )
            if is_parquet and not direct:
                pieces.append(literal(piece))
            elif not direct:
                _append(piece, draft)
        if pieces and draft:
            _copy(space, f"FROM read_parquet([{', '.join(pieces)}], hive_partitioning=false)", draft, form)
    return notes


def _copy(space: Workspace, query: str, path: Path, form: str) -> None:
    space.run(f"COPY ({query}) TO {literal(path)} ({form}, USE_TMP_FILE false)")


def _append(piece: Path, draft: Path | None) -> None:
    with (
        piece.open("rb") as rows,
        draft.open("ab") if draft else contextlib.nullcontext(sys.stdout.buffer) as out,
    ):
        shutil.copyfileobj(rows, out)
        out.flush()
    piece.unlink()
