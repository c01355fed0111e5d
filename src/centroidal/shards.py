"""The files that a path, a pattern or a list of those stands for, in the order of their rows."""

import glob
import os
import re
from pathlib import Path
from typing import Any

NPY_SUFFIX = ".npy"
PARQUET_SUFFIXES = ".parquet", ".pq"
_WILDCARD = re.compile(r"[*?[]")


def names_files(X: Any) -> bool:
    """Whether `X` is meant as a path, a pattern, or a list or tuple of those."""
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], str | os.PathLike) and any(map(_is_path, X))
    return _is_path(X) or (isinstance(X, str) and _is_pattern(X))


def _is_path(item: Any) -> bool:
    """Plain text often has ? or [ in it, so those alone do not make it a path."""
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    return item.lower().endswith((NPY_SUFFIX, *PARQUET_SUFFIXES)) or "*" in item or os.path.exists(item)


def _is_pattern(name: str) -> bool:
    return _WILDCARD.search(name) is not None and not os.path.lexists(name)


def find_shards(X: Any) -> list[Path]:
    """A list keeps its order. A pattern or a folder gives its files with part.2 before part.10."""
    files = []
    for place, item in enumerate(X if isinstance(X, list | tuple) else [X]):
        if not isinstance(item, str | os.PathLike):
            raise ValueError(f"X is a list of files, but its item {place} is of type {type(item).__name__}.")
        path = Path(item)
        for match in _matches(path) if _is_pattern(str(path)) else [path]:
            files += files_at(match)
    return files


def files_at(path: Path) -> list[Path]:
    """The file itself, or a folder's Parquet files. Hidden and _named ones are not data."""
    if not path.is_dir():
        path.stat()
        return [path]
    found = (
        file for file in path.rglob("*") if file.suffix.lower() in PARQUET_SUFFIXES and not file.is_dir()
    )
    files = [file for file in found if not any(part[0] in "._" for part in file.relative_to(path).parts)]
    if not files:
        raise ValueError(f"{path} is a folder with no Parquet files.")
    return sorted(files, key=_natural)


def no_rows(files: list[Path]) -> ValueError:
    return ValueError(f"{files[0]} has no rows" + ("." if len(files) == 1 else ", nor have the others."))


def _matches(pattern: Path) -> list[Path]:
    """As in a folder, hidden and _named files are passed over, unless the pattern spells such a name."""
    root = next(folder for folder in pattern.parents if not _is_pattern(str(folder)))  # it may have [ in it
    rest = pattern.relative_to(root)
    found = set(map(Path, glob.glob(str(rest), root_dir=root, recursive=True)))
    if not _is_underscored(rest):
        found = {match for match in found if not _is_underscored(match)}
    found -= {folder for match in found for folder in match.parents}  # ** matches a folder and its files
    if not found:
        raise FileNotFoundError(f"No file matches {pattern}.")
    return sorted((root / match for match in found), key=_natural)


def _is_underscored(path: Path) -> bool:
    return any(part.startswith("_") for part in path.parts)


def _natural(path: Path) -> tuple[list[Any], str]:
    """The name itself settles a tie, as between part.1 and part.01."""
    name = path.as_posix()
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)], name
