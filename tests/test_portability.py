"""Other CPUs, and installs that cannot be written to."""

import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from samples import run_python

import centroidal
from centroidal.kernels import cpu

ROOT = Path(__file__).parent.parent
FIT = (
    "import centroidal; print(centroidal.KMeans(2, init=[[0], [9]]).fit([[0], "
    "[1], [8]]).predict([[7]]), centroidal.__file__)"
)
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 host")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["generic", pytest.param("haswell", marks=x86_only)])
def test_labels_on_a_lesser_cpu(name):
    if name == "haswell" and "avx2" not in cpu.FEATURES:
        pytest.skip("this CPU cannot run AVX2")
    features = "+avx,+avx2,+fma" if name == "haswell" else ""
    tests = [str(ROOT / "tests/test_labels.py"), "-q", "-p", "no:cacheprovider"]
    output = run_python(
        f"import pytest; raise SystemExit(pytest.main({tests}))",
        NUMBA_CPU_NAME=name,
        NUMBA_CPU_FEATURES=features,
    )
    assert " passed" in output


COMPILE_ONLY = """
import numpy as np, numba
from centroidal.assign.choose_screen import Choice
from centroidal.assign.dense_labels import make_screen
from centroidal.assign.nearest import Labeling
from centroidal.blocks.frame import Frame
from centroidal.kernels import float_screen, int_screen
from centroidal.kernels.distance_kinds import SQUARES

class Compiled(Exception):
    pass

def show(module, name):
    real = getattr(module, name)
    def stop(*args):  # this CPU may not be able to run the code
        fresh = numba.njit(**{k: v for k, v in real.targetoptions.items() if k != "nopython"})(real.py_func)
        fresh.compile(tuple(map(numba.typeof, args)))
        print(fresh.inspect_asm(fresh.signatures[0]))
        raise Compiled
    setattr(module, name, stop)

show(float_screen, "screen_rows"), show(int_screen, "screen_codes")
int_screen.encode_rows = float_screen.describe_moves = lambda *args: None
X, frame = np.eye(64), Frame(np.zeros(64), 1.0)
for choice in Choice.FLOAT32_PRODUCTS, Choice.GROUPED_INT8:
    try:
        with np.errstate(all="ignore"):
            make_screen(choice, Labeling(X, SQUARES, 1), frame, True).label(X)
    except Compiled:
        pass
"""


@x86_only
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "features", "register"),
    [
        ("icelake-server", "+avx,+avx2,+fma,+avx512f,+avx512bw,+avx512vnni", "zmm"),
        ("alderlake", "+avx,+avx2,+fma,+avxvnni", "ymm"),
    ],
)
def test_the_byte_product_compiles_to_one_instruction(name, features, register):
    lines = run_python(COMPILE_ONLY, NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES=features).splitlines()
    for instruction in "vpdpbusd", "vfmadd231ps":
        assert sum(instruction in line and register in line for line in lines) >= 8


def test_it_runs_where_nothing_can_be_cached(tmp_path):
    """A file in place of each folder stops even root from writing there."""
    copy = tmp_path / "centroidal"
    shutil.copytree(Path(centroidal.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [copy, *filter(Path.is_dir, copy.rglob("*"))]:
        (folder / "__pycache__").touch()
    blocked = str(copy / "__pycache__")
    output = run_python(
        FIT, PYTHONPATH=str(tmp_path), HOME=blocked, XDG_CACHE_HOME=blocked, NUMBA_CACHE_DIR=""
    )
    assert output.startswith(f"[1] {copy}")


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_outside_the_checkout(source, tmp_path):
    def pip(*args):
        subprocess.run([sys.executable, "-m", "pip", *map(str, args), "-q", "--no-deps"], check=True)

    if source == "wheel":
        pip("wheel", ROOT, "-w", tmp_path)
    elif not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    pip("install", "--target", tmp_path / "site", next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}"))
    assert (tmp_path / "site/centroidal/py.typed").exists()
    assert run_python(FIT, PYTHONPATH=str(tmp_path / "site")).startswith(f"[1] {tmp_path}")


def test_importing_the_package_loads_no_heavy_library():
    assert (
        run_python("import sys, centroidal; print({'numba', 'sklearn', 'torch'} & set(sys.modules))")
        == "set()\n"
    )
