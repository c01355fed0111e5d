"""The files of the kernel cache: a folder for each build, and in it one checked file for each entry.

A *build* is all that the kernels' code has in common: the source, the libraries, the CPU and the settings.
No file refers to another, so no crash and no race can leave two that disagree.
"""

import contextlib
import hashlib
import os
import re
import shutil
import time
from pathlib import Path
from typing import NamedTuple

from ..files import replacing

_NAME_DIGITS = 24  # of a hash, in a name: Windows limits a path's length
_CHECKSUM_BYTES = hashlib.sha256().digest_size

# A build is removed once it is neither among the latest used nor used lately.
_KEPT_BUILDS = 16  # more than the versions and kinds of CPU that usually share a folder
_LATELY = 24 * 3600  # seconds: any number of builds may be in daily use


class Key(NamedTuple):
    """Together these describe all that an entry depends on."""

    build: str
    kernel: str


def read_entry(folders: list[Path], key: Key) -> bytes | None:
    """What was written for this key, from the first folder that holds it whole."""
    for folder in folders:
        path = _path(folder, key)
        try:
            stored = path.read_bytes()
        except OSError:
            continue
        content = stored[_CHECKSUM_BYTES:]
        if stored[:_CHECKSUM_BYTES] == _checksum(key, content):
            with contextlib.suppress(OSError):
                os.utime(path.parent)  # marks the build as used
            return content
    return None


def write_entry(folders: list[Path], key: Key, content: bytes) -> None:
    """Into the first folder that takes it, if any does."""
    for folder in folders:
        path = _path(folder, key)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _remove_old_builds(folder)
            with replacing(path) as draft:
                draft.write_bytes(_checksum(key, content) + content)
        except OSError, ValueError:  # the second, if what lies at the path is no file
            continue
        return


def _path(folder: Path, key: Key) -> Path:
    build, kernel = (hashlib.sha256(part.encode()).hexdigest()[:_NAME_DIGITS] for part in key)
    return folder / build / f"{kernel}.kernel"


def _checksum(key: Key, content: bytes) -> bytes:
    """It covers the key, so a whole entry under another's name fails too."""
    return hashlib.sha256(repr(tuple(key)).encode() + content).digest()


def _remove_old_builds(folder: Path) -> None:
    with contextlib.suppress(OSError):  # another process is removing them
        builds = [path for path in folder.iterdir() if re.fullmatch(f"[0-9a-f]{{{_NAME_DIGITS}}}", path.name)]
        last_uses = sorted(((path.stat().st_mtime, path) for path in builds), reverse=True)
        for last_use, path in last_uses[_KEPT_BUILDS:]:
            if time.time() - last_use > _LATELY:
                shutil.rmtree(path, ignore_errors=True)
