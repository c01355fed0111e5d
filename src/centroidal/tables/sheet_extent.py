"""How far the sheets of an xlsx file reach, found before they are opened.

An open sheet takes memory for every cell between its corners. So one stray cell in its last row would
cost as much as a million rows do.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple
from xml.etree import ElementTree

from . import limits

_BLOCK_BYTES = 2**22
_OPENING_BYTES = 2**12  # of a sheet's XML, which declares its size before its cells
_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d+)"')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d+)"[^>/]*>')
_ROW_NUMBER = re.compile(rb'( r="[A-Z]*)(\d+)(?=")')
_LEAST_BYTES_A_CELL = 10  # of XML. A sheet with fewer has mostly empty cells.
_CHEAP_CELLS = 2**21  # which take 64 MB when they are empty


class Packed(NamedTuple):
    """A workbook in which a sheet's long runs of blank rows have been shortened to one."""

    file: IO[bytes]
    rows: list[int]  # the number that each row of that sheet had


def pack_if_sparse(path: Path, sheet: str) -> Packed | None:
    """None if the sheet may be opened as it is. One that is past a limit is refused."""
    with zipfile.ZipFile(path) as book:
        member = _member_of(book, sheet)
        with book.open(member) as xml:
            declared = _DIMENSION.search(xml.read(_OPENING_BYTES))
        if declared:
            cells = _column_number(declared[1]) * int(declared[2])
            if cells <= max(_CHEAP_CELLS, member.file_size // _LEAST_BYTES_A_CELL):
                limits.check_sheet(sheet, cells)
                return None
        rows, width = _find_extent(book, member, sheet)
        if not rows or rows[-1] * width <= max(_CHEAP_CELLS, 2 * len(rows) * width):
            return None
        return Packed(_renumbered(book, member, rows), rows)


def check_unpacked_size(path: Path) -> None:
    with zipfile.ZipFile(path) as book:
        if any(member.file_size > limits.MOST_WORKBOOK_BYTES for member in book.infolist()):
            most = limits.MOST_WORKBOOK_BYTES / 1e9
            raise ValueError(f"A part of it unpacks to more than the limit of {most:g} GB. Save it as CSV.")


def _member_of(book: zipfile.ZipFile, sheet: str) -> zipfile.ZipInfo:
    sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    entry = next(entry for entry in sheets if entry.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return book.getinfo(posixpath.join("/xl", target).lstrip("/"))


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _blocks(book: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """No tag is cut in two."""
    with book.open(member) as xml:
        rest = b""
        while block := xml.read(_BLOCK_BYTES):
            block = rest + block
            end = block.rfind(b">") + 1 or len(block)
            rest = block[end:]
            yield block[:end]
        yield rest


def _find_extent(book: zipfile.ZipFile, member: zipfile.ZipInfo, sheet: str) -> tuple[list[int], int]:
    """The rows that have a value or follow one that does, and the last column that has one."""
    filled: set[int] = set()
    width = 0
    for block in _blocks(book, member):
        if cells := _FILLED_CELL.findall(block):
            letters, numbers = map(set, zip(*cells, strict=True))
            filled.update(map(int, numbers))
            width = max(width, *map(_column_number, letters))
            limits.check_sheet(sheet, len(filled) * width)
    return sorted(filled | {row + 1 for row in filled}), width


def _renumbered(book: zipfile.ZipFile, member: zipfile.ZipInfo, rows: list[int]) -> IO[bytes]:
    new_numbers = {b"%d" % row: b"%d" % number for number, row in enumerate(rows, 1)}
    unused = b"%d" % (len(rows) + 1)  # for a row that has formats and no value

    def renumber(found: re.Match[bytes]) -> bytes:
        return found[1] + new_numbers.get(found[2], unused)

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        with copy.open(member.filename, "w") as xml:
            for block in _blocks(book, member):
                xml.write(_ROW_NUMBER.sub(renumber, block))
        for name in book.namelist():
            if name != member.filename and not name.startswith("xl/worksheets/"):
                copy.writestr(name, book.read(name))
    file.seek(0)
    return file
