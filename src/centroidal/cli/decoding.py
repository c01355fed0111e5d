"""Bytes into the UTF-8, with Unix line ends, that DuckDB reads."""

import codecs
import functools
import gzip
import io
import itertools
from pathlib import Path
from typing import Any

# Among all the encodings, a few accents in a Western file are often taken for another code page.
_ENCODINGS = "utf_8 utf_16 utf_16_le utf_16_be utf_32 cp1252 cp1251 cp932 gb18030 cp949"
_HEAD = 2**25  # bytes that the encoding is judged by


def line_decoder(encoding: str, errors: str = "strict") -> io.IncrementalNewlineDecoder:
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)


def transcode(file: Any, encoding: str | None, out: Path) -> str:
    """Returns the encoding of `file`, which may be gzipped."""
    from charset_normalizer import from_bytes

    file = gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file  # noqa: SIM115
    head = file.read(_HEAD)
    if not encoding:
        # No character of these encodings goes on after a low byte at such a place.
        ends = (end for end in range(_HEAD, 0, -4) if len(head) < _HEAD or head[end - 1] < 0x30)
        match = from_bytes(head[: next(ends, _HEAD)], cp_isolation=_ENCODINGS.split(), threshold=0.6).best()
        if match is None:
            raise ValueError("It is not text in a common encoding. If it is text, pass --encoding.")
        encoding = match.encoding
    decoder, rest = line_decoder(encoding), iter(functools.partial(file.read, 2**22), b"")
    try:
        with out.open("w", encoding="utf-8", newline="") as text:
            text.write(decoder.decode(head).removeprefix("\ufeff"))
            text.writelines(decoder.decode(chunk, not chunk) for chunk in itertools.chain(rest, [b""]))
    except UnicodeError:
        raise ValueError(f"Not all of it is {encoding} text. Pass the right --encoding.") from None
    return encoding
