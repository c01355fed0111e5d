"""Saved models open whole, and anything else is refused with a reason."""

import json
import random
import zipfile

import numpy as np
import pytest
from samples import B
from saved_models import FOLDER, FRAME, MODELS, answers

from centroidal import KMeans, KMedoids, OnlineKMeans, StreamKMeans, archive, load


@pytest.mark.parametrize("name", MODELS)
def test_a_round_trip_loses_nothing(name, tmp_path):
    fit, rows, functions = MODELS[name]
    model = fit()
    model.save(tmp_path / "a")
    opened = load(tmp_path / "a", **functions)
    assert (type(opened), repr(opened), vars(opened).keys()) == (type(model), repr(model), vars(model).keys())
    if hasattr(model, "learn_many"):
        for each in model, opened:
            each.learn_many(FRAME.assign(z=1.0))
        assert opened.centers == model.centers
    else:
        np.testing.assert_equal(answers(opened, rows), answers(model, rows))
    model.save(tmp_path / "a"), opened.save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("version", range(1, archive.VERSION + 1))
@pytest.mark.parametrize("name", MODELS)
def test_files_of_every_version_still_open(version, name):
    _, rows, functions = MODELS[name]
    expected = np.load(FOLDER / f"v{version}/{name}.npz")
    for method, answer in answers(load(FOLDER / f"v{version}/{name}.model", **functions), rows).items():
        np.testing.assert_allclose(answer, expected[method], rtol=1e-9, atol=1e-12)


def test_empty_streams_and_odd_feature_names(tmp_path):
    for model in OnlineKMeans(), StreamKMeans():
        for x in {}, {("a", 1): 1, 2: 2, "2": 3, None: 4, b"x": 5, frozenset("a"): 6}:
            model.learn_one(x)
            model.save(tmp_path / "model")
            assert load(tmp_path / "model").centers == model.centers


def test_a_function_is_asked_for_again():
    with pytest.raises(ValueError, match=r"load\(path, metric=\.\.\.\)"):
        load(FOLDER / "v1/function.model")
    with pytest.raises(ValueError, match="not fitted with a function"):
        load(FOLDER / "v1/KMeans.model", metric=abs)


def test_a_failed_save_keeps_the_old_file(tmp_path):
    KMeans(2).fit(B).save(tmp_path / "model")
    with pytest.raises(ValueError, match="complex cannot be saved"):
        KMedoids(1, metric=lambda a, b: abs(a - b)).fit([1j, 2j]).save(tmp_path / "model")
    assert [load(path).n_clusters for path in tmp_path.iterdir()] == [2]


def rewritten(source, target, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


def test_each_kind_of_bad_file_is_named(tmp_path):
    source, path = FOLDER / "v1/KMeans.model", tmp_path / "model"
    data = source.read_bytes()
    for damaged in b"", b"a,b\n1,2\n", data[:-30], data[:1200] + bytes([data[1200] ^ 1]) + data[1201:]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged, truncated"):
            load(path)
    with pytest.raises(ValueError, match="newer"):
        load(rewritten(source, path, lambda _, data: data.replace(b'"version": 1', b'"version": 99')))
    with pytest.raises(ValueError, match="oversized"):
        load(rewritten(source, path, lambda _, data: data + b" " * 10**6, zipfile.ZIP_DEFLATED))
    with pytest.raises(ValueError, match="damaged"):
        load(
            rewritten(
                source, path, lambda _, data: data.replace(b"(3, 2), }" + b" " * 9, b"(3000000000, 2), }")
            )
        )
    with pytest.raises(ValueError, match="array of object"):
        load(rewritten(source, path, lambda _, data: data.replace(b"'<f8'", b"'|O8'")))


def places(node):
    for key in list(node) if isinstance(node, dict) else range(min(len(node), 30)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
def test_a_file_with_any_field_changed_is_refused_or_works(name, tmp_path):
    rng, (_, rows, functions), refused = random.Random(0), MODELS[name], 0
    junk = [
        None,
        -1,
        0,
        1,
        2**40,
        0.5,
        "os",
        [],
        {"array": 0},
        {"array": 1},
        {"tuple": 10**9},
        {"float": "nan"},
    ]

    def change(member, data):
        if member != "model.json":
            return data
        tree = json.loads(data)
        node, key = rng.choice(list(places(tree)))
        node[key] = rng.choice(junk)
        return json.dumps(tree)

    for _ in range(150):
        try:
            answers(
                load(rewritten(FOLDER / f"v1/{name}.model", tmp_path / "model", change), **functions), rows
            )
        except ValueError:
            refused += 1
    assert 50 < refused < 150


def test_a_saved_stream_keeps_the_numbers_of_clusters_that_began_equal():
    """Its file holds rows, from which its numbers are worked out again."""
    centers = load(FOLDER / "v1/tied_stream.model").cluster_centers_
    assert centers.round(1).tolist() == [[1.0, -1.0], [5.3, 0.7], [-4.3, 3.0]]
