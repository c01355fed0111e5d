"""The source is laid out as docs/architecture.md says."""

import ast
import collections
import importlib.util
import re
from pathlib import Path

import pytest
from samples import run_python

from centroidal.metrics.table import TABLE

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "src/centroidal"
PAGE = (ROOT / "docs/architecture.md").read_text()
LAYERS = re.findall(r"^\| `(\w+)/`", PAGE, re.M)
SOURCES = {path.relative_to(PACKAGE).as_posix(): path.read_text() for path in PACKAGE.rglob("*.py")}
ENTRANCES = "__init__.py", "__main__.py"


def imported_names(name, source):
    package = ".".join(["centroidal", *name.split("/")[:-1]])
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def upward_imports(name, source):
    """Plumbing lies below every layer. The package itself, with its public names, lies just below `cli/`."""
    order = [LAYERS[0], "public", *LAYERS[1:], "plumbing"]

    def depth(part):
        if part.removesuffix(".py") == "plot":  # it takes users' input, as the estimators do
            return order.index("estimators")
        if part in LAYERS:
            return order.index(part)
        return order.index("plumbing" if f"{part.removesuffix('.py')}.py" in SOURCES else "public")

    own = [target.split(".") for target in imported_names(name, source)]
    parts = [(target[1:] or [""])[0] for target in own if target[0] == "centroidal"]
    return [part for part in parts if depth(part) < depth(name.partition("/")[0])]


def test_the_page_lists_every_folder():
    assert sorted(LAYERS) == sorted({name.partition("/")[0] for name in SOURCES if "/" in name})


def test_imports_point_down():
    found = {name: upward_imports(name, source) for name, source in SOURCES.items() if name not in ENTRANCES}
    assert {name: parts for name, parts in found.items() if parts} == {}


@pytest.mark.parametrize(
    "line",
    [
        "import centroidal",
        "import centroidal.cli.main",
        "from centroidal.estimators import base",
        "from .. import KMeans",
        "from .. import algorithms",
        "from ..algorithms.lloyd import lloyd",
        "def late():\n    from ..cli import fit",
    ],
)
def test_an_upward_import_is_seen_however_it_is_spelled(line):
    assert upward_imports("data/rows.py", line)


def test_the_files_that_the_page_names_exist():
    named = re.findall(r"`([\w/]+\.py)`", PAGE)
    assert [name for name in named if name not in SOURCES and not (ROOT / name).exists()] == []


def test_only_the_table_tests_a_metric_s_name():
    names = {"precomputed", *(name for entry in TABLE for name in (entry.name, *entry.aliases))}
    for name, source in SOURCES.items():
        comparisons = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Compare)]
        for node in (inner for comparison in comparisons for inner in ast.walk(comparison)):
            assert not (isinstance(node, ast.Constant) and node.value in names), f"{name}:{node.lineno}"


def test_no_algorithm_asks_how_rows_are_stored():
    for name, source in SOURCES.items():
        if name.startswith("algorithms/"):
            assert not re.search(r"isinstance\(|\.storage\b|is_sparse|is_tensor", source), name


def test_each_public_class_is_defined_once():
    classes = collections.Counter(re.findall(r"^class (\w*KM\w+)", "\n".join(SOURCES.values()), re.M))
    assert classes == dict.fromkeys(["KMeans", "SoftKMeans", "KMedoids", "OnlineKMeans", "StreamKMeans"], 1)


COMMANDS = """
import sys, contextlib, numpy as np
from centroidal.cli.main import main
np.savetxt("in.csv", np.random.default_rng(0).normal(size=(60, 2)), delimiter=",", header="a,b", comments="")
for command in "fit in.csv --model m -o out.csv", "predict m in.csv -o new.csv":
    sys.argv = ["centroidal", *command.split()]
    with contextlib.suppress(SystemExit):
        main()
print(len(open("new.csv").readlines()), "sklearn" in sys.modules, "pandas" in sys.modules)
"""


def test_commands_do_not_import_scikit_learn_or_pandas(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_python(COMMANDS).splitlines()[-1] == "61 False False"
