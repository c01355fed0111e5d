"""From bytes to whole lines of text, and back."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from typing import Any

from . import limits
from .splitting import after_last_line_end, line_end

BLOCK_BYTES = 2**22  # read at a time: enough to hide the cost of a call, and little beside the memory in use
_GZIP_MAGIC = b"\x1f\x8b"
_BYTE_ORDER_MARK = "\ufeff"

# With any other code page among these, a few accents in a Western file are often taken for that.
_CANDIDATES = "utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "cp1252"
_WITH_MARKS = "utf-8-sig", "utf-16", "utf-32"
_EVIDENCE_BYTES = 2**16  # a few lines tell these encodings apart
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_WIDEST_CHARACTER = 4  # bytes. UTF-16 and UTF-32 spell an ASCII one with zeros.

ERRORS = "centroidal-windows"  # the name of the handler below


def _as_windows_does(error: UnicodeError) -> tuple[str | bytes, int]:
    """cp1252 lacks five bytes. As control characters, they let any code page pass through it unharmed."""
    if isinstance(error, UnicodeDecodeError):
        return error.object[error.start : error.end].decode("latin-1"), error.end
    assert isinstance(error, UnicodeEncodeError)
    return error.object[error.start : error.end].encode("latin-1"), error.end


codecs.register_error(ERRORS, _as_windows_does)


def read_blocks(file: io.BufferedReader) -> Iterator[bytes]:
    """The bytes of a file, which may be gzipped."""
    if not file.peek(2).startswith(_GZIP_MAGIC):
        while block := file.read(BLOCK_BYTES):
            yield block
        return
    packed = _Counting(file)
    held: list[bytes] = []  # which have expanded too much so far, and are not worth parsing yet
    before = 0  # packed bytes
    with gzip.GzipFile(fileobj=packed) as unpacked:
        while block := unpacked.read(BLOCK_BYTES):
            held.append(block)
            size = sum(map(len, held))
            if size <= limits.MOST_EXPANSION * (packed.count - before):
                yield from held
                held = []
                before = packed.count
            elif size >= limits.EXPANSION_STRETCH:
                raise ValueError(
                    f"It expands by more than the limit for gzip, of {limits.MOST_EXPANSION} times. "
                    "If that is as it should be, unpack it first."
                )
    yield from held


class _Counting(io.RawIOBase):
    """Counts the bytes that are read, since a pipe cannot tell its position."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file
        self.count = 0

    def readinto(self, buffer: Any) -> int:
        size = self._file.readinto(buffer)
        self.count += size
        return size


def _detect(evidence: bytes) -> str:
    import chardet

    found = chardet.detect(evidence, include_encodings=_CANDIDATES + _WITH_MARKS, prefer_superset=True)
    if found["encoding"] is None:
        raise ValueError("It is not text in a common encoding. If it is text, pass --encoding.")
    # Python's own "utf-16" would read this one too, but write the other order of bytes.
    return "utf-16-be" if evidence.startswith(codecs.BOM_UTF16_BE) else found["encoding"]


class Decoder:
    """Turns bytes, as they come, into whole lines.

    ASCII reads alike in UTF-8 and in every code page, so the encoding is judged by the first other line.
    """

    def __init__(self, encoding: str | None, replaces_errors: bool = False) -> None:
        self.encoding = "utf-8"  # for text that goes out as this came in
        self.has_mark = False  # whether a byte-order mark must be written before that text
        self._is_given = encoding is not None
        self._replaces_errors = replaces_errors
        self._decoder: codecs.IncrementalDecoder | None = None
        self._undecided = b""  # an unfinished line, while the encoding is not known
        self._unfinished = ""  # the same, once it is
        self._is_at_start = True
        self._is_after_return = False
        if encoding is not None:
            self._use(encoding)

    def notes(self) -> list[str]:
        if self._is_given or self.encoding.startswith("utf"):
            return []
        return [f"Read the text as {self.encoding}. If it looks wrong, pass --encoding."]

    def lines(self, block: bytes) -> str:
        """The lines that `block` completes, with their ends as they were. An empty one ends the input."""
        text = self._unfinished + self._decode(block)
        if text and self._is_at_start:
            self._is_at_start = False
            self.has_mark = text.startswith(_BYTE_ORDER_MARK)
            text = text.removeprefix(_BYTE_ORDER_MARK)
        if text and self._is_after_return:  # a Windows line end was cut in two
            self._is_after_return = False
            text = text.removeprefix("\n")
        end = after_last_line_end(text) if block else len(text)
        if len(text) > limits.LONGEST_ROW:  # only the first line can be longer than a block
            limits.check_row_length(line_end(text, 0))
        self._unfinished = text[end:]
        if text:
            self._is_after_return = text.endswith("\r")
        return text[:end]

    def drop_unfinished_line(self) -> None:
        self._undecided = b""
        self._unfinished = ""
        if self._decoder is not None:
            self._decoder.reset()

    def _use(self, encoding: str) -> None:
        try:
            "".encode(encoding)  # refuses codecs that are not for text, too
            self.encoding = codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f"There is no encoding {encoding!r}.") from None
        errors = "replace" if self._replaces_errors else "strict"
        self._decoder = codecs.getincrementaldecoder(encoding)(
            ERRORS if self.encoding == "cp1252" else errors
        )

    def _decode(self, block: bytes) -> str:
        is_last = not block
        if self._decoder is None:
            block = self._undecided + block
            self._undecided = b""
            opening = block[:_WIDEST_CHARACTER] if self._is_at_start else b""
            is_plain_opening = opening.isascii() and b"\0" not in opening
            if is_plain_opening and block.isascii():
                return block.decode("ascii")
            evidence = _evidence_in(block) if is_plain_opening else block[:_EVIDENCE_BYTES]
            has_line_end = b"\n" in evidence or b"\r" in evidence
            if not (has_line_end or is_last or len(evidence) == _EVIDENCE_BYTES):
                return self._hold_last_line(block)
            if b"\0" in opening:
                evidence = evidence[: len(evidence) - len(evidence) % _WIDEST_CHARACTER]
            self._use(_detect(evidence))
        assert self._decoder is not None
        try:
            return self._decoder.decode(block, is_last)
        except UnicodeError:
            raise ValueError(f"Not all of it is {self.encoding} text. Pass the right --encoding.") from None

    def _hold_last_line(self, block: bytes) -> str:
        end = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
        self._undecided = block[end:]
        return block[:end].decode("ascii")


def _evidence_in(block: bytes) -> bytes:
    """From the line that has the first byte which is not ASCII."""
    first = _NOT_ASCII.search(block)
    assert first is not None
    line_start = max(block.rfind(b"\n", 0, first.start()), block.rfind(b"\r", 0, first.start())) + 1
    start = max(line_start, first.start() - _EVIDENCE_BYTES // 2)
    return block[start : start + _EVIDENCE_BYTES]
