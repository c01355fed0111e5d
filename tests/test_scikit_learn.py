"""scikit-learn's protocol, which the classes follow without inheriting from its own."""

import gc
import pickle
import weakref

import dask.array as da
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from samples import B, run_python, y
from sklearn import cluster
from sklearn.base import BaseEstimator, clone, is_clusterer
from sklearn.compose import make_column_transformer
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.gaussian_process.kernels import RBF
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks, get_tags

import centroidal
from centroidal import KMeans

every_class = pytest.mark.parametrize("name", ["KMeans", "SoftKMeans", "KMedoids"])
FRAME = pd.DataFrame(B, range(1000, 1300), ["a", "b"])


def make(name):
    return getattr(centroidal, name)(3, random_state=0)


@every_class
@pytest.mark.filterwarnings("ignore")
def test_its_own_checks(name):
    reason = "a seeded start draws other rows when they are repeated"
    excused = {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}
    estimator_checks.check_estimator(make(name), expected_failed_checks=excused, on_skip=None)
    assert is_clusterer(make(name))


@every_class
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "check",
    [
        "clustering",
        "clusterer_compute_labels_predict",
        "dataframe_column_names_consistency",
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "get_feature_names_out_error",
        "set_output_transform",
        "set_output_transform_pandas",
        "set_output_transform_polars",
        "global_output_transform_pandas",
        "global_set_output_transform_polars",
    ],
)
def test_the_checks_that_it_keeps_for_its_own_classes(name, check):
    getattr(estimator_checks, f"check_{check}")(name, make(name))


@every_class
def test_pipeline_grid_search_and_pickling(name, tmp_path):
    pipeline = make_pipeline(StandardScaler(), make(name))
    best = GridSearchCV(pipeline, {f"{name.lower()}__n_clusters": [2, 3]}, cv=3).fit(B).best_estimator_
    assert ari(y, best.predict(B)) == 1
    joblib.dump(best, tmp_path / "model")
    for copy in pickle.loads(pickle.dumps(best)), joblib.load(tmp_path / "model", mmap_mode="r"):
        np.testing.assert_array_equal(copy.predict(B), best.predict(B))


def test_the_output_s_container_survives_a_clone():
    columns = make_column_transformer((make("KMeans"), ["a", "b"])).set_output(transform="pandas")
    found = clone(columns).fit_transform(FRAME)
    assert list(found) == [f"kmeans__kmeans{j}" for j in range(3)]
    assert found.index.equals(FRAME.index)
    assert isinstance(clone(make("KMeans").set_output(transform="polars")).fit_transform(B), pl.DataFrame)


def test_weights_are_routed_when_asked_for():
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(UnsetMetadataPassedError):
            make_pipeline(make("KMeans")).fit(B, sample_weight=y + 1.0)
        model = make("KMeans").set_fit_request(sample_weight="w").set_score_request(sample_weight=False)
        best = GridSearchCV(model, {"n_clusters": [3]}, cv=3).fit(B, w=y + 1.0).best_estimator_
    assert best.cluster_sizes_.tolist() == [300, 200, 100]


def test_parameters():
    model = KMeans(metric=RBF()).set_params(n_clusters=4, metric__length_scale=2.0)
    assert model.get_params()["metric__length_scale"] == 2.0
    assert model.get_params(deep=False).keys() == KMeans().get_params().keys()
    with pytest.raises(ValueError, match="Invalid parameter 'k'"):
        model.set_params(k=3)


def test_it_prints_as_scikit_learn_s_does():
    options = {"n_clusters": 3, "random_state": 0, "init": "random"}
    assert repr(KMeans(**options)) == repr(cluster.KMeans(**options))
    assert len(repr(KMeans(300, init=B))) < 200
    assert "KMeans(n_clusters=3)" in KMeans(3)._repr_html_()


def test_a_subclass_can_add_scikit_learn_s_base():
    class Strict(KMeans, BaseEstimator):
        pass

    model = clone(Strict(3, random_state=0))
    assert isinstance(model, BaseEstimator)
    assert ari(y, model.fit_predict(B)) == 1


class Affinities(KMeans):
    def __init__(self, n_clusters=3, **options):
        super().__init__(n_clusters, **options)

    def fit(self, X, y=None, sample_weight=None, groups=None):
        return super().fit(X, y, sample_weight)

    def transform(self, X):
        return np.exp(-np.asarray(super().transform(X)))


def test_a_subclass_keeps_the_protocol():
    model = clone(Affinities(4)).set_output(transform="pandas")
    assert repr(model) == "Affinities(n_clusters=4)"
    assert list(model.fit_transform(FRAME)) == [f"affinities{j}" for j in range(4)]
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        model.set_fit_request(groups=True)
    with sklearn.config_context(enable_metadata_routing=True):
        assert model.set_fit_request(groups=True).get_metadata_routing().fit.requests["groups"]


def test_a_transformed_frame_is_freed_at_once():
    model = make("KMeans").set_output(transform="pandas").fit(B)
    model.transform(B)
    gc.disable()
    try:
        values = weakref.ref(model.transform(B).to_numpy().base)
    finally:
        gc.enable()
    assert values() is None


def test_the_tags_follow_the_metric_and_never_raise():
    assert get_tags(KMeans(metric="minkowski", metric_params={"p": 2})).input_tags.sparse
    assert not get_tags(KMeans(metric="minkowski", metric_params={"p": 1})).input_tags.sparse
    assert is_clusterer(KMeans(metric=None))


def test_fitting_and_predicting_do_not_import_it():
    code = (
        "import sys, numpy, centroidal; X = numpy.eye(9); model = centroidal.KMeans(2).fit(X); "
        "model.predict(X), model.transform(X), model.score(X), repr(model); print('sklearn' in sys.modules)"
    )
    assert run_python(code) == "False\n"


@pytest.mark.parametrize(("container", "frame_type"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_a_dask_array_is_transformed_into_the_frame_that_was_asked_for(container, frame_type):
    model = make("KMeans").fit(B)
    expected = model.transform(B)
    frame = model.set_output(transform=container).transform(da.from_array(B, (70, 2)))
    assert isinstance(frame, frame_type)
    np.testing.assert_allclose(frame.to_numpy(), expected)
