"""Text tables as people save them: with titles, blank rows, and any separator."""

import contextlib
import csv
import itertools
import re
from collections.abc import Callable
from pathlib import Path

import duckdb

from ..parquet import literal
from .options import ReadOptions
from .spelling import is_number, readings, unique_names
from .table import Table, Workspace, stored_table
from .terminal import counted

_HEAD = 80  # lines that the layout is read from
MOST_TITLES = 25
_NO_SEPARATOR = "\x1f"


def find_separator(space: Workspace, lines: list[str], given: str | None) -> str:
    """DuckDB's sniffer takes a file with a title for one column, so it is shown later and later starts."""
    if given is not None:
        if len(given := {"\\t": "\t", "tab": "\t"}.get(given, given)) != 1:
            raise ValueError(f"--separator takes one character, or tab, not {given!r}.")
        return given
    lines, sample = [line for line in lines if line.strip()], space.folder / "sample.csv"
    for start in range(
        min(MOST_TITLES, max(1, len(lines) - 1)) if re.search("[,;\t|]", "".join(lines)) else 0
    ):
        sample.write_text("\n".join(lines[start:]) + "\n", "utf-8")
        with contextlib.suppress(duckdb.Error):  # a cell with a line break may have been cut in two
            query = f"FROM sniff_csv({literal(sample)}, skip=0, all_varchar=true, comment='', quote='\"')"
            separator, width = space.first(f"SELECT Delimiter, len(Columns) {query}")
            if width > 1:
                return _likeliest(lines, separator)
    return _likeliest(lines, _NO_SEPARATOR)


def _likeliest(lines: list[str], sniffed: str) -> str:
    """One ragged line defeats the sniffer, and decimal commas can fool it. A mark in most lines wins."""
    bare = re.sub('"[^"]*"', "", "\n".join(lines)).split("\n")
    if (
        sniffed == ","
        and "," in bare[0]
        and not any(mark in bare[0] for mark in "\t;|")
        and bare[0].count(",") == bare[-1].count(",")
    ):
        return sniffed
    marks = "\t;|" + "," * (sniffed == _NO_SEPARATOR) if sniffed in (",", _NO_SEPARATOR) else ""
    return next((mark for mark in marks if sum(mark in line for line in bare) > 0.7 * len(bare)), sniffed)


def looks_like_data(row: list[str], numeric: list[int]) -> bool:
    """Whether a row has numbers where the table does. A run such as 2019, 2020, 2021 is names."""
    cells = [row[column] for column in numeric if column < len(row)]
    numbers = [next(iter(readings(cell).values())) for cell in cells if is_number(cell)]
    if (
        len(numbers) > 2
        and len(numbers) >= len(cells) - 1
        and (numbers[0] == 0 or numbers[0] > 1800)
        and all(b - a == 1 for a, b in itertools.pairwise(numbers))
    ):
        return False
    return (
        bool(numbers)
        and 2 * sum(bool(readings(cell)) for cell in cells) > len(numeric)
        and (2 * len(numbers) >= len(numeric) or all(map(readings, cells)))
    )


def _find_header(rows: list[list[str]], wanted: bool | None) -> tuple[int, bool]:
    """The table's first row, and whether it holds names: the fullest row above the data."""
    filled = [number for number, row in enumerate(rows) if any(cell.strip() for cell in row)]
    body = [rows[number] for number in filled[len(filled) // 2 :]]
    width = sorted(map(len, body))[len(body) // 2]
    columns = list(itertools.zip_longest(*body, fillvalue=""))[:width]
    numeric = [
        c
        for c, cells in enumerate(columns)
        if 2 * sum(map(is_number, cells)) > sum(not readings(cell) or is_number(cell) for cell in cells)
    ]
    data = next(
        (
            number
            for number in filled
            if len(rows[number]) >= width - (width > 2) and looks_like_data(rows[number], numeric)
        ),
        None,
    )
    above = [number for number in filled[:MOST_TITLES] if data is None or number < data]
    if width == 1 and data is not None:  # a title is as full as the name
        above = above[-1:]
    if wanted is False or not above:
        return filled[0] if data is None else data, bool(wanted)
    return max(above, key=lambda number: len({cell.strip() for cell in rows[number]} - {""})), True


def _line_of(path: Path, separator: str, record: int) -> str:
    """Only an error needs a line's number, so it is looked for then."""
    csv.field_size_limit(2**31 - 1)
    with path.open(encoding="utf-8", newline="") as file:
        reader, line = csv.reader(file, delimiter=separator), 1
        for row in reader:
            if row and not record:
                break
            record, line = record - bool(row), reader.line_num + 1
    return f"line {line}"


def read_delimited(space: Workspace, path: Path, options: ReadOptions) -> Table:
    """`path` holds UTF-8 with Unix line ends."""
    with path.open("rb") as file:
        lines = [line.decode().rstrip("\n") for line in itertools.islice(file, _HEAD)]
        file.seek(0)
        # DuckDB cannot pad rows in parallel if a cell may hold a line break.
        quoted = any(b'"' in chunk for chunk in iter(lambda: file.read(2**22), b""))
    if not any(line.strip() for line in lines):
        raise ValueError("The file is empty.")
    hint = re.fullmatch(r'"?sep=(.)"?', lines[0])
    separator = find_separator(space, lines, options.separator or (hint and hint[1]))
    room = max(line.count(separator) for line in lines) + 2
    columns = ", ".join(f"c{column}: 'VARCHAR'" for column in range(room))
    # An empty cell stays '', so that NULL means a row which ends early.
    space.run(
        f"CREATE TABLE raw AS FROM read_csv({literal(path)}, auto_detect=false, "
        f"header=false, delim={literal(separator)}, "
        f"quote='\"', escape='\"', columns={{{columns}}}, null_padding=true, "
        f"nullstr='\x1e', parallel={not quoted}, hive_partitioning=false)"
    )
    rows = [
        [cell for cell in row if cell is not None] for row in space.run(f"FROM raw LIMIT {_HEAD}").fetchall()
    ]
    rows[:1] = [[]] if hint else rows[:1]
    if not any(cell.strip() for row in rows for cell in row):
        raise ValueError("The file has no values.")
    first, has_names = _find_header(rows, options.header)
    names = list(rows[first]) if has_names else [""] * len(rows[first])
    table = _cut_table(
        space, names, first + has_names, room, lambda record: _line_of(path, separator, record), separator
    )
    if titles := [row for row in rows[:first] if any(cell.strip() for cell in row)]:
        table.notes.append(
            f"Skipped {counted(len(titles), 'line')} above the table, "
            f"from {separator.join(titles[0])[:40]!r}."
        )
    if not has_names:
        table.notes.append(
            "Found no header, so the columns are column1 and so on. If there is one, pass --header."
        )
    return table


def _cut_table(
    space: Workspace, names: list[str], start: int, room: int, line_of: Callable[[int], str], separator: str
) -> Table:
    """Take the rows from `start` on, but for blank lines, and refuse one of another length."""

    def filled(columns: range) -> str:
        return " OR ".join(f"coalesce(trim(c{column}), '') <> ''" for column in columns) or "false"

    while (
        len(names) > 1
        and not names[-1].strip()
        and not space.first(
            f"FROM raw WHERE rowid >= {start} AND ({filled(range(len(names) - 1, len(names)))}) LIMIT 1"
        )
    ):
        names.pop()  # every row ends with a separator
    width = len(names)
    last = space.first(f"SELECT rowid FROM raw WHERE {filled(range(room))} ORDER BY rowid DESC LIMIT 1")[0]
    kept = f"raw WHERE rowid BETWEEN {start} AND {last} AND (c1 IS NOT NULL OR trim(c0, ' \t') <> '')"
    ragged = space.first(
        f"SELECT rowid, * FROM {kept} AND (c{width - 1} IS NULL OR {filled(range(width, room))}) LIMIT 1"
    )
    if ragged:
        cells = [cell for cell in ragged[1:] if cell is not None]
        raise ValueError(
            f"There are {counted(width, 'column')}, "
            f"but {line_of(ragged[0])} has {counted(len(cells), 'cell')}: {separator.join(cells)[:60]!r}. "
            "Mend or remove that line, or give the right --separator."
        )
    table = stored_table(space, unique_names(names), [f"c{column}" for column in range(width)], kept)
    table.separator = separator
    table.place = lambda row: line_of(space.first(f"SELECT rowid FROM {kept} LIMIT 1 OFFSET {int(row)}")[0])
    return table
