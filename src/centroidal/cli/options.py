"""The commands' options, in the groups that they travel in."""

from pathlib import Path
from typing import NamedTuple


class FitOptions(NamedTuple):
    k: int | None
    method: str
    metric: str
    effort: str
    seed: int
    columns: list[str]
    exclude: list[str]
    weight: str | None
    scale: bool
    scheduler: str | None = None


class WriteOptions(NamedTuple):
    out: str | None
    raw: bool
    model: Path | None = None
    report: Path | None = None
    json: bool = False


class StreamOptions(NamedTuple):
    k: int | None
    model: Path | None
    halflife: float | None
    columns: list[str]
    exclude: list[str]
    scale: bool
    seed: int
