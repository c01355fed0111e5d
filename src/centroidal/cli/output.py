"""Writing the input's rows with their clusters."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..files import replacing
from .cells import fits, tidied
from .options import WriteOptions
from .spelling import unique_names
from .table import Table, identifier, literal
from .terminal import counted

_CSV = "FORMAT csv, HEADER, DELIMITER"
_FORMATS = {
    ".csv": f"{_CSV} ','",
    ".tsv": f"{_CSV} '\t'",
    ".parquet": "FORMAT parquet",
    ".jsonl": "FORMAT json",
    ".ndjson": "FORMAT json",
}
_FORMULA = r"^(\s*[=+@-]\s*\S|[\t\r])"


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
    counts = table.space.run(
        f"SELECT 0, {', '.join(f'count(*) FILTER ({_is_formula(cell)})' for cell in texts.values()) or 0} "
        "FROM cells"
    ).fetchone()[1:]
    for (column, cell), count in zip(texts.items(), counts, strict=False):
        if count:
            cells[column] = f"CASE WHEN {_is_formula(cell)} THEN '''' || {cell} ELSE {cells[column]} END"
    risky = table.space.run(f"SELECT {_is_formula('name')} FROM (SELECT unnest(?) AS name)", names).fetchall()
    names[:] = ["'" + name if flag else name for name, (flag,) in zip(names, risky, strict=True)]
    return int(sum(counts) + sum(flag for (flag,) in risky))


def write_rows(
    table: Table, model: Any, X: Array, usable: Array, labels: Array, options: WriteOptions
) -> list[str]:
    """Returns notes for the user."""
    out = options.out or "-"
    form = _FORMATS[".csv" if out == "-" else Path(out).suffix.lower()]
    added = {"cluster": labels}
    if hasattr(model, "predict_proba"):
        added |= {f"membership_{j}": shares for j, shares in enumerate(model.predict_proba(X).T)}
    results = {"usable": usable}
    for place, values in enumerate(added.values()):
        results[f"r{place}"] = np.zeros(table.n, values.dtype)
        results[f"r{place}"][usable] = values
    table.space.db.register("results", results)
    names, is_text = unique_names([*table.names, *added]), form.startswith(_CSV)
    cells = [
        f"c{c}" if table.is_numeric(c) or not is_text else f"nullif({table.text(c)}, '')"
        for c in range(len(table.names))
    ]
    cells += [f"CASE WHEN usable THEN r{place} END" for place in range(len(added))]
    notes = (
        []
        if names[len(table.names)] == "cluster"
        else [f"The table has a cluster column already, so the new one is {names[len(table.names)]}."]
    )
    if is_text and not options.raw and (count := _guard(table, cells, names)):
        notes.append(
            f"Put an apostrophe before {counted(count, 'cell')} that a spreadsheet would run as a formula. "
            "--raw leaves them."
        )
    selection = ", ".join(f"{cell} AS {identifier(name)}" for cell, name in zip(cells, names, strict=True))
    with replacing(table.space.folder / "out" if out == "-" else out) as draft:
        table.space.run(
            f"COPY (SELECT {selection} FROM cells POSITIONAL JOIN results) TO {literal(draft)} ({form}, "
            "USE_TMP_FILE false)"
        )
    if out == "-":
        with (table.space.folder / "out").open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.flush()
    return notes
