"""Importing the heavy libraries in the way that takes least time."""

import sys

from ..estimators import import_numba


class _WithoutPandas:
    """A finder of modules."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def import_libraries() -> None:
    """Arrow looks once for pandas, whose import takes as long as a small fit does. No table needs it."""
    import_numba()
    import pyarrow

    finder = _WithoutPandas()
    sys.meta_path.insert(0, finder)
    try:
        pyarrow.scalar(0)
    finally:
        sys.meta_path.remove(finder)
