"""The examples run, and the docs' tables are true."""

import inspect
import re
import runpy
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from cases import BATCH_CLASSES, combinations
from samples import blobs, run_python
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score as ari

import centroidal

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {
    "colors": "wrote out/colors.png",
    "segments": "3 clusters in 178 rows",
    "topics": "4 texts on login and password",
    "depots": "Sydney serves Auckland, Sydney, Apia",
    "duplicates": "kept 600 of 800 texts",
    "drift": "[25, 65]\ntemperatures: [30, 70]",
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example(name, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(ROOT / f"examples/{name}.py")
    assert EXAMPLES[name] in capfd.readouterr().out


def test_the_example_of_an_index():
    """In a process of its own, since faiss's threads do not survive the forks of other tests."""
    printed = run_python(f"import runpy; runpy.run_path({str(ROOT / 'examples/index.py')!r})")
    assert float(re.search(r"recall at 10: ([\d.]+)", printed)[1]) > 0.95


TRUTH = np.arange(900) % 3
X = np.array([[60, 5], [5, 60], [-50, -50]])[TRUTH] + blobs(900, 2, 1, 0)[0]


def distance(x, y):
    return abs(x[0] - y[0]) + abs(x[1] - y[1])


def uses(case, folder):
    """The metrics and inputs that a row of the tables stands for."""
    np.save(folder / "X.npy", X)
    frames, large = (
        [pd.DataFrame(X, columns=["a", "b"]), pl.DataFrame(X, ["a", "b"])],
        [folder / "X.npy", da.from_array(X, (400, 2))],
    )
    special = {
        "precomputed": [("precomputed", cdist(X, X))],
        "objects, with a function": [
            (lambda a, b: abs(complex(a) - complex(b)), [str(complex(*x)) for x in X[:60]])
        ],
        "sparse, with euclidean or cosine": [(metric, csr_array(X)) for metric in ("euclidean", "cosine")],
        "sparse, with another metric": [(metric, csr_array(X)) for metric in ("manhattan", distance)],
        "sparse matrices": [(None, csr_array(X))],
        "dicts, arrays and frames": [(None, rows) for rows in (X, *frames)],
        "files and Dask": [(None, rows) for rows in large],
    }
    metric = distance if case == "a function" else case.partition(",")[0]
    return special.get(case) or [(metric, rows) for rows in (X, *frames, *large)]


def round_trip(name, metric, rows, path):
    """Fit with weights, save, load and predict."""
    weights = np.arange(min(len(rows) if isinstance(rows, list) else 900, 900)) % 4
    if metric is None:
        model = getattr(centroidal, name)(3, **{"seed" if "Online" in name else "random_state": 0})
        model.learn_many(rows, weights)
        model.learn_one(model.centers[0], 2)
    else:
        model = getattr(centroidal, name)(3, metric=metric, effort="fast", random_state=0)
        model.fit(rows, sample_weight=weights)
    model.save(path)
    model = centroidal.load(path, **({"metric": metric} if callable(metric) else {}))
    return np.asarray(model.predict(rows) if metric else model.predict_many(rows))


@pytest.mark.parametrize(
    ("name", "case", "answer"),
    [cell for cell in combinations() if cell[0] not in BATCH_CLASSES or cell[2] != "yes"],
)
def test_the_table_of_combinations(name, case, answer, tmp_path, monkeypatch):
    """What the batch classes can do is the contract suite's to test."""
    monkeypatch.setattr("centroidal.data.stores.HELD_BYTES", 0)
    monkeypatch.setattr("centroidal.data.stores.CHUNK_VALUES", 800)
    for metric, rows in uses(case, tmp_path):
        if answer == "yes":
            labels = round_trip(name, metric, rows, tmp_path / "model")
            assert ari(TRUTH[: len(labels)], labels) == 1
        else:
            with pytest.raises(ValueError, match=r"KMedoids|KMeans|toarray"):
                round_trip(name, metric, rows, tmp_path / "model")


def documented_options(name):
    """The words in code in a name's section of the reference, and in those whose options it takes."""
    page = (ROOT / "docs/reference.md").read_text()
    section = re.search(rf"^## {name}\n(.*?)^## ", page, re.M | re.S)[1]
    prose = re.sub(r"```.*?```", "", section, flags=re.S)
    named = set(re.findall(r"^\| `(\w+)`(?:, `(\w+)`)? \|", prose, re.M))
    options = {option for pair in named for option in pair}
    if signature := re.search(rf"`{name}\((.*?)\)`", prose, re.S):
        options |= {part.partition("=")[0].strip("* \n") for part in signature[1].split(",")}
    if borrowed := re.search(r"the options of `KMeans` but for (.*?)(?:, and adds|\.)", prose, re.S):
        options |= documented_options("KMeans") - set(re.findall(r"`(\w+)`", borrowed[1]))
    return options


@pytest.mark.parametrize("name", sorted(set(centroidal.__all__) - {"load"}))
def test_the_reference_names_every_option(name):
    assert set(inspect.signature(getattr(centroidal, name)).parameters) - documented_options(name) == set()


def test_an_option_of_one_class_does_not_count_for_another():
    assert {"m", "p", "t", "X"} & documented_options("KMeans") == set()
    assert "device" not in documented_options("KMedoids")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
