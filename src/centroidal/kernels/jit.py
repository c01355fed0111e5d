"""Numba's options and its cache, set once for every kernel."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache

# Kernels allocate nothing, so reference counting is off: it slows both calls and compiling.
# There is no fastmath: the error bounds rely on the arithmetic as it is written.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
).hexdigest()


class _PackageCache(FunctionCache):
    """Numba's own key misses a change in another file that a kernel inlines."""

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(sig, codegen), _SOURCES)


def kernel(function: Callable[..., Any], *, nogil: bool = True) -> Any:
    """Compile a function that Python calls, and cache it wherever a folder is writable."""
    compiled: Any = njit(nogil=nogil, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):
        compiled._cache = _PackageCache(function)
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
