"""The kernel cache: what an entry depends on, and all that rests on the private parts of Numba's compiler.

Numba's own cache checks nothing that it loads, misses a change in a file that a kernel inlines, and
will not read a folder that it cannot write.
"""

import contextlib
import hashlib
import os
import pickle
import platform
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite.binding import ffi
from numba import types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.misc.appdirs import user_cache_dir

from . import cpu
from .cache_files import Key, read_entry, write_entry

_PACKAGE = Path(__file__).parent.parent
_FOLDER_NAME = "centroidal-kernels"

# What kernels/ imports from the rest of the package. A test keeps this list whole.
_IMPORTED = "arrays.py", "files.py", "slabs.py"

# Those of Numba's settings that change the code.
_SETTINGS = (
    *("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "ENABLE_AVX", "DISABLE_INTEL_SVML"),
    *("USING_SVML", "LLVM_REFPRUNE_PASS", "LLVM_REFPRUNE_FLAGS", "EXTEND_VARIABLE_LIFETIMES"),
    *("DEBUGINFO_DEFAULT", "DEBUG_JIT", "DEBUG_NRT", "ENABLE_PROFILING", "JIT_COVERAGE"),
)


def source_files(package: Path) -> list[Path]:
    """Every file from which code or a constant can be compiled into a kernel."""
    return [*sorted((package / "kernels").rglob("*.py")), *(package / name for name in _IMPORTED)]


def hash_sources(package: Path) -> str | None:
    """None if they cannot be read, as in a frozen program."""
    digest = hashlib.sha256()
    try:
        for path in source_files(package):
            source = path.read_bytes()
            digest.update(f"{path.name} {len(source)} ".encode() + source)
    except OSError:
        return None
    return digest.hexdigest()


_SOURCES = hash_sources(_PACKAGE)


def cache_folders() -> list[Path]:
    """In the order in which they are tried."""
    parents = [_PACKAGE / "kernels" / "__pycache__"]
    if numba.config.CACHE_DIR:
        parents.insert(0, Path(numba.config.CACHE_DIR))
    users = Path(user_cache_dir("numba", appauthor=False))
    if users.is_absolute():  # with no home, it would lie in whichever folder is the current one
        parents.append(users)
    return [parent / _FOLDER_NAME for parent in parents]


def _describe_build(context: Any) -> str:
    python = platform.python_version(), getattr(sys, "abiflags", "")
    libraries = numba.__version__, llvmlite.__version__, np.__version__
    target = context.codegen().magic_tuple()  # the system, and the CPU's name and features
    settings = [getattr(numba.config, name, None) for name in _SETTINGS]
    return repr((_SOURCES, python, libraries, target, sorted(cpu.FEATURES), settings))


def _describe_type(argument: Any) -> Any:
    """Numba's name for a named tuple leaves out its module and its fields."""
    if not isinstance(argument, types.BaseTuple):
        return str(argument)
    members = [_describe_type(member) for member in argument]
    if isinstance(argument, types.BaseNamedTuple):
        return argument.instance_class.__module__, str(argument), argument.fields, members
    return members


class _KernelCache(NullCache):
    """What a dispatcher asks before it compiles, and tells afterwards."""

    def __init__(self, name: str) -> None:
        self._name = name

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        content = read_entry(cache_folders(), self._key(sig, target_context))
        if content is None:
            return None
        rtsys.initialize(target_context)  # and not the whole compiler, which takes far longer than a kernel
        return CompileResult._rebuild(target_context, *pickle.loads(content))

    def save_overload(self, sig: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses in this process
            return
        if hash_sources(_PACKAGE) != _SOURCES:  # after an upgrade, this process may hold some of each version
            return
        with contextlib.suppress(pickle.PicklingError, AttributeError):  # a type that has no lasting name
            content = pickle.dumps(result._reduce())
            write_entry(cache_folders(), self._key(sig, result.target_context), content)

    def _key(self, sig: Any, context: Any) -> Key:
        arguments = getattr(sig, "args", sig)
        kernel = self._name, [_describe_type(argument) for argument in arguments]
        return Key(_describe_build(context), repr(kernel))


def add_cache(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Cache a function if the sources and its name determine its code: so never a closure."""
    is_in_sources = function.__module__.startswith(f"{__package__}.")
    if _SOURCES is not None and is_in_sources and "<" not in function.__qualname__:
        options = sorted(getattr(dispatcher, "targetoptions", {}).items())
        dispatcher._cache = _KernelCache(f"{function.__module__}.{function.__qualname__} {options}")


def _free_locks_in_child() -> None:
    """Any thread's garbage collection may take LLVM's lock, so a fork that held that one could deadlock."""
    ffi.lib._lock._lock = threading.RLock()
    global_compiler_lock.release()


# A fork waits for any thread that is compiling or loading. The child would find the lock taken for good.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=_free_locks_in_child,
    )
