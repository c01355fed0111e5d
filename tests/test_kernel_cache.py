"""The kernel cache: a bad entry is a miss, and a failed write costs only time."""

import errno
import os
import shutil
import sys
import time
import types
from pathlib import Path
from typing import NamedTuple

import llvmlite
import numba
import numpy as np
import pytest
from samples import run_python
from test_architecture import PACKAGE, imported_names

from centroidal.kernels import cache, cache_files, cpu
from centroidal.kernels.cache_files import Key, read_entry, write_entry
from centroidal.kernels.jit import kernel

KEY = Key("a build", "a kernel")
TINY = """
def double(x):
    return 2 * x

def square(x):
    return x * x

def first(pair):
    return pair.a
"""


@pytest.fixture
def folders(tmp_path, monkeypatch):
    folders = [tmp_path / "one", tmp_path / "two"]
    monkeypatch.setattr(cache, "cache_folders", lambda: folders)
    return folders


@pytest.fixture
def call(folders, monkeypatch):
    """Call a tiny kernel as a new process would. Gives its result, and whether it was loaded."""
    module = types.ModuleType("centroidal.kernels.tiny")
    exec(TINY, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)

    def call(name, argument):
        compiled = kernel(getattr(module, name))
        return compiled(argument), bool(compiled.stats.cache_hits)

    return call


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_each_kernel_and_signature_has_an_entry(call, folders):
    for is_loaded in False, True:
        assert call("double", 3) == (6, is_loaded)
        assert call("double", 0.25) == (0.5, is_loaded)
        assert call("square", 3) == (9, is_loaded)
    assert [len(entries(folder)) for folder in folders] == [3, 0]


def test_the_fields_of_a_named_tuple_belong_to_the_signature(call, monkeypatch):
    for fields, expected in ("ab", 1), ("ba", 2):
        pair = NamedTuple("Pair", [(name, int) for name in fields])
        monkeypatch.setitem(globals(), "Pair", pair)
        assert call("first", pair(1, 2)) == (expected, False)
        assert call("first", pair(1, 2)) == (expected, True)


def test_a_closure_is_not_cached(folders):
    def adder(term):
        def add(x):
            return x + term

        add.__module__ = cache.__name__
        return kernel(add)

    assert [adder(term)(1) for term in (1, 2)] == [2, 3]


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: bytes(len(whole)),
        lambda whole: whole[:1000] + bytes(512) + whole[1512:],
    ],
    ids=["empty", "cut", "zeroed", "one sector zeroed"],
)
def test_a_damaged_entry_is_a_miss_and_is_mended(call, folders, damage):
    call("double", 3)
    (path,) = entries(folders[0])
    path.write_bytes(damage(path.read_bytes()))
    assert [call("double", 3), call("double", 3)] == [(6, False), (6, True)]


def test_another_kernel_s_entry_is_a_miss(call, folders):
    call("double", 3)
    call("square", 3)
    one, other = entries(folders[0])
    contents = one.read_bytes()
    one.write_bytes(other.read_bytes())
    other.write_bytes(contents)
    assert [call("double", 3), call("square", 3)] == [(6, False), (9, False)]


def test_a_full_disk_costs_only_time(call, tmp_path, monkeypatch):
    write = Path.write_bytes

    def write_half(path, content):
        write(path, content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    assert call("double", 3) == (6, False)
    assert entries(tmp_path) == []


def test_a_write_within_a_write_leaves_a_whole_entry(folders, monkeypatch):
    seen = []

    def interleave(descriptor):
        monkeypatch.undo()
        seen.append(read_entry(folders, KEY))
        write_entry(folders, KEY, b"the inner one")
        seen.append(read_entry(folders, KEY))

    monkeypatch.setattr(os, "fsync", interleave)
    write_entry(folders, KEY, b"outer")
    assert [*seen, read_entry(folders, KEY)] == [None, b"the inner one", b"outer"]


def test_a_read_only_folder_is_read_and_the_next_is_written(call, folders, monkeypatch):
    """Permissions do not bind root, so the calls themselves refuse."""
    call("double", 3)

    def refusing(real):
        def refuse(path, *args, **kwargs):
            if Path(path).is_relative_to(folders[0]):
                raise OSError(errno.EROFS, "Read-only file system")
            return real(path, *args, **kwargs)

        return refuse

    for name in "open", "mkdir", "utime":
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    assert call("double", 3) == (6, True)
    assert [call("square", 3), call("square", 3)] == [(9, False), (9, True)]
    assert [len(entries(folder)) for folder in folders] == [1, 1]


def test_a_good_entry_is_found_behind_a_bad_one(folders):
    for folder in folders:
        write_entry([folder], KEY, b"code")
    entries(folders[0])[0].write_bytes(b"")
    assert read_entry(folders, KEY) == b"code"


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (cache, "_SOURCES", "edited"),
        (numba, "__version__", "0"),
        (llvmlite, "__version__", "0"),
        (np, "__version__", "0"),
        (cache.platform, "python_version", lambda: "0"),
        (cpu, "FEATURES", frozenset()),
        (numba.config, "CPU_NAME", "another"),
        (numba.config, "BOUNDSCHECK", 1),
        (numba.config, "OPT", type(numba.config.OPT)(1)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_build_has_its_own_entries(call, monkeypatch, owner, name, value):
    call("double", 3)
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, value)
        assert call("double", 3) == (6, False)
    assert call("double", 3) == (6, True)


def test_nothing_is_saved_once_the_sources_have_changed_on_disk(call, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "hash_sources", lambda package: "upgraded")
    assert call("double", 3) == (6, False)
    assert entries(tmp_path) == []


def test_the_sources_count_by_content_alone(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(PACKAGE, tmp_path / "elsewhere", ignore=ignored, copy_function=shutil.copy)
    hashes = [cache.hash_sources(copy)]
    assert hashes == [cache._SOURCES]
    for name in "kernels/simd/vector.py", "slabs.py":
        (copy / name).write_bytes((copy / name).read_bytes() + b"\n")
        hashes.append(cache.hash_sources(copy))
    assert len(set(hashes)) == 3


def test_the_sources_include_all_that_they_import():
    names = [path.relative_to(PACKAGE).as_posix() for path in cache.source_files(PACKAGE)]
    imports = [target for name in names for target in imported_names(name, (PACKAGE / name).read_text())]
    parts = {target.split(".")[1] for target in imports if target.startswith("centroidal.")}
    assert {f"{part}.py" for part in parts - {"kernels"}} <= set(names)


def test_only_builds_that_are_long_unused_are_removed(folders, monkeypatch):
    monkeypatch.setattr(cache_files, "_KEPT_BUILDS", 3)
    keys = [Key(str(number), "a kernel") for number in range(6)]
    for key in keys:
        write_entry(folders, key, b"code")
    assert all(read_entry(folders, key) for key in keys)
    (folders[0] / "notes").mkdir()
    a_month_ago = time.time() - 30 * 24 * 3600
    for path in folders[0].iterdir():
        os.utime(path, (a_month_ago, a_month_ago))
    for key in keys[:2]:
        read_entry(folders, key)
    write_entry(folders, KEY, b"code")
    assert [key for key in keys if read_entry(folders, key)] == keys[:2]
    assert (folders[0] / "notes").exists()


def test_the_folder_that_the_user_names_comes_first(tmp_path, monkeypatch):
    usual = cache.cache_folders()[-2:]
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert cache.cache_folders() == [tmp_path / "centroidal-kernels", *usual]


def test_no_folder_depends_on_the_current_one(monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", "")
    assert all(folder.is_absolute() for folder in cache.cache_folders())


FIT = "import centroidal; centroidal.KMeans(2, random_state=0).fit([[0.0, 1], [1, 1], [8, 1]])"


def test_a_new_process_loads_every_kernel_and_not_the_compiler():
    exec(FIT)
    assert run_python(f"{FIT}; import sys; print('numba.np.linalg' in sys.modules)") == "False\n"
