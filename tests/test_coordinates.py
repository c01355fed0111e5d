"""haversine goes by the columns' names, and notices radians."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import B, y

import centroidal
from centroidal import KMeans, KMedoids, SoftKMeans, k_means, plot
from centroidal.metrics.spherical import is_longitude_first

PLACES = B + np.array([60, -70])  # either column could be a latitude
USUAL = pd.DataFrame(PLACES, columns=["latitude", "longitude"])
SWAPPED = USUAL[["longitude", "latitude"]]
every_class = pytest.mark.parametrize("kind", [KMeans, SoftKMeans, KMedoids])
pytestmark = pytest.mark.filterwarnings("error:.*radians", "ignore:X .* feature names")


def fit(X, kind=KMeans, **options):
    return kind(3, metric="haversine", random_state=0, **options).fit(X)


@pytest.mark.parametrize(
    "names",
    [
        "lon lat",
        "LNG LAT",
        "long lat",
        "pickup_longitude pickup_latitude",
        "decimalLongitude decimalLatitude",
        "startlng startlat",
        "long_beach_lon long_beach_lat",
        "flat_lon flat_lat",
        "longitude north",
    ],
)
def test_names_that_give_the_order(names):
    assert is_longitude_first(names.split()) is True
    assert is_longitude_first(names.split()[::-1]) is False


@pytest.mark.parametrize("names", ["a b", "colony plot", "lon_lat[0] lon_lat[1]"])
def test_names_that_do_not(names):
    assert is_longitude_first(names.split()) is None


@every_class
def test_the_centers_keep_the_frame_s_order(kind, tmp_path):
    plain, fitted = fit(PLACES, kind), fit(SWAPPED, kind)
    fitted.save(tmp_path / "model")
    order = plain.cluster_centers_[:, 1].argsort()  # equal clusters go by the first column
    for model in fitted, centroidal.load(tmp_path / "model"):
        assert_array_equal(model.cluster_centers_, plain.cluster_centers_[order, ::-1])
        for X in SWAPPED, USUAL, PLACES[:, ::-1]:
            assert_array_equal(model.transform(X), plain.transform(PLACES)[:, order])
    assert plain.score(SWAPPED) == plain.score(PLACES)


def test_given_centers_go_by_their_names():
    for X, init in (SWAPPED, USUAL[:3]), (PLACES, SWAPPED[:3]), (SWAPPED, SWAPPED.to_numpy()[:3]):
        assert_array_equal(fit(X, init=init).labels_, y)
    given = KMeans.from_centers(SWAPPED[:3], metric="haversine")
    plain = KMeans.from_centers(PLACES[:3], metric="haversine")
    assert_array_equal(given.transform(SWAPPED), plain.transform(PLACES))


def test_files_dask_and_the_recipe(tmp_path):
    SWAPPED.to_parquet(tmp_path / "places.parquet")
    plain = fit(PLACES)
    for X in tmp_path / "places.parquet", dd.from_pandas(SWAPPED, npartitions=2):
        assert fit(X).inertia_ == pytest.approx(plain.inertia_)
        assert_array_equal(np.asarray(plain.predict(X)), plain.labels_)
    results = [k_means(X, 3, distance="haversine", seed=0) for X in (SWAPPED, PLACES)]
    assert results[0]["quality"] == results[1]["quality"]


def test_a_saved_model_goes_by_its_own_state_and_not_by_its_names(tmp_path):
    model = fit(PLACES)
    model.feature_names_in_ = np.array(["longitude", "latitude"], object)
    model.save(tmp_path / "model")
    frame = pd.DataFrame(PLACES, columns=model.feature_names_in_)
    assert_array_equal(centroidal.load(tmp_path / "model").transform(frame), model.transform(PLACES))


def test_other_names_are_still_refused():
    with pytest.raises(ValueError, match="unseen at fit time"):
        fit(USUAL).predict(SWAPPED.add_prefix("dropoff_"))


@pytest.mark.parametrize("fitted", [USUAL, SWAPPED], ids=["usual", "swapped"])
@pytest.mark.parametrize("drawn", [USUAL, SWAPPED], ids=["usual", "swapped"])
def test_a_map_has_the_longitude_across(fitted, drawn):
    axes = plot.scatter(fit(fitted), drawn).axes[0]
    assert axes.get_xlabel() == "longitude"
    assert axes.get_xlim()[1] < 0


@every_class
def test_radians_get_a_warning(kind):
    with pytest.warns(UserWarning, match="radians"):
        model = fit(np.radians(PLACES), kind)
    model.predict(np.radians(PLACES))
    with pytest.warns(UserWarning, match="radians"):
        fit(PLACES, kind).predict(np.radians(PLACES))


def test_one_value_beyond_pi_shows_degrees():
    assert fit(np.vstack([B / 10, [0, 3.2]])).n_features_in_ == 2


def test_centers_without_names_are_not_guessed_at():
    centers = fit(SWAPPED, KMeans).cluster_centers_
    with pytest.raises(ValueError, match="their order is in doubt"):
        KMeans.from_centers(centers, metric="haversine").predict(SWAPPED)
