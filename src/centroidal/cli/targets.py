"""Checking where a command is to write."""

import os
from pathlib import Path

from ..tables.writing import check_format
from .options import WriteOptions


def check_targets(inputs: list[str | Path], options: WriteOptions) -> None:
    """Refuse, before any work, an output that cannot be written or that would destroy another file."""
    if options.out is not None:
        check_format(options.out)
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
