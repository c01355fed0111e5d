"""Damaged models and tables give a result or a clear error, and never a crash.

`FUZZ_CASES=100000 pytest tests/test_fuzz.py` looks further.
"""

import json
import os
import random
import re
import tracemalloc
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest

from centroidal import load
from centroidal.tables.kinds import Selection
from centroidal.tables.learning import learn_matrix
from centroidal.tables.opening import open_table
from centroidal.tables.table import ReadOptions

CASES = int(os.environ.get("FUZZ_CASES", 120))
SAVED = sorted((Path(__file__).parent / "saved").rglob("*.model"))
ODD = [
    None,
    True,
    -1,
    0,
    1,
    3,
    10**9,
    10**30,
    0.5,
    -1e308,
    "",
    "cosine",
    [],
    [[]],
    {"float": "nan"},
    {"dict": []},
]
SCRAPS = [
    *"\",;\t\n\r |-.e0\0\xa0é{}[]\\'",
    "NA",
    "1e999",
    "\n\n",
    ",,",
    '""',
    "\ufeff",
    "\x1e",
    "9" * 400,
    "null",
]


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from slots(node[key]) if not isinstance(node[key], list) or len(node[key]) < 100 else ()


def damage_model(source, target, rng):
    """The zip stays whole, so that the damage gets past its checksums."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        victim = rng.choice(["model.json", rng.choice(old.namelist())])
        for name in old.namelist():
            data = old.read(name)
            if name == victim == "model.json":
                node, key = rng.choice(list(slots(document := json.loads(data))))
                node[key] = rng.choice(ODD)
                data = json.dumps(document)
            elif name == victim:
                at = rng.randrange(min(len(data), 200))
                data = (
                    data[:at]
                    + rng.choice([b"9", b"\xff" * 8, b"\x7f" * 8, b"i", b""])
                    + data[at + rng.choice([1, 8]) :]
                )
            new.writestr(name, data)


def test_damaged_models(tmp_path):
    refused = 0
    tracemalloc.start()
    for seed in range(3 * CASES):
        rng = random.Random(seed)
        damage_model(rng.choice(SAVED), tmp_path / "model", rng)
        try:
            model = load(tmp_path / "model")
        except ValueError as error:
            refused += 1
            assert str(tmp_path) in str(error), seed
            continue
        width = getattr(model, "n_features_in_", None) or len(getattr(model, "centers", [[0]])[0]) or 1
        rows = np.ones((3, min(width, 1000)))
        with warnings.catch_warnings(action="ignore"):
            try:
                labels = model.predict_many(rows) if hasattr(model, "learn_one") else model.predict(rows)
            except ValueError:
                continue
        assert labels.shape == (3,), seed
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e8
    assert refused > CASES


TABLES = [
    "id,name,x,y\n" + "".join(f'{i:03d},"a, {i}",{i * 1.5},{i % 7 - 3}\n' for i in range(14)),
    "Title\n\nx;y\n" + "".join(f"{i}.000,5;{i % 3},25\n" for i in range(1, 9)),
    "".join(f'{{"x": {i}.5, "y": {i % 3}, "t": "a"}}\n' for i in range(9)),
]


def read_table(text, path):
    """The prepared matrix. An error must be one of ours."""
    path.write_text(text, "utf-8", newline="")
    try:
        survey = open_table(str(path), ReadOptions())
        matrix = learn_matrix(survey, Selection(scale=False))
    except ValueError as error:
        ours = r"Cannot read \S+ (It|The file|The row)|In column|No (column|row)|.* has no rows"
        assert re.match(ours, str(error)), text
        return None
    assert np.isfinite(matrix.X).all(), text
    assert len(matrix.X) == matrix.usable.sum() <= survey.table.n, text
    return matrix


@pytest.mark.parametrize("table", TABLES, ids=["commas", "semicolons", "json"])
def test_damaged_tables_are_read_or_refused(table, tmp_path):
    assert read_table(table, tmp_path / "table").preparation.features == ["x", "y"]
    for seed in range(CASES // 2):
        rng, text = random.Random(seed), table
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(SCRAPS) + text[at + rng.choice([0, 0, 1, 5, 500]) :]
        read_table(text, tmp_path / "table")


@pytest.mark.parametrize(
    ("table", "cell", "spell"),
    [(TABLES[0], '"a, 3"', lambda text: '"' + text.replace('"', '""') + '"'), (TABLES[2], '"a"', json.dumps)],
    ids=["commas", "json"],
)
def test_any_scrap_within_a_text_cell_changes_no_number(table, cell, spell, tmp_path):
    clean = read_table(table, tmp_path / "table").X
    for scrap in SCRAPS:
        text = table.replace(cell, spell(f"a{scrap}b"), 1)
        np.testing.assert_array_equal(read_table(text, tmp_path / "table").X, clean, repr(text))
