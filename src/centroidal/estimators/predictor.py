"""What a batch model does with the result of a fit: holding it, predicting from it, and saving it."""

import copy
import math
from typing import Any, ClassVar, Self

import numpy as np

from ..arrays import Array, is_sparse, to_host
from ..assign import shortlist
from ..blocks.block import Storage
from ..data import coordinates, steps
from ..data.choose_source import choose_source
from ..data.columns import Columns, check_columns, frame_names, order_of
from ..data.input_rows import InputRows
from ..data.inputs import is_clean, like_input, read_centers, read_rows
from ..data.rows import PerRow
from ..data.source import Source
from ..data.stores import is_store
from ..metrics.metric import Entry, Metric, RowKind
from ..metrics.table import FUNCTION, entry_for, names_for, restore_metric
from .options import check_options, is_whole, plain_number
from .saving import SaveableFit, is_table, require
from .scikit_learn import Transformer, clusterer_tags, not_fitted

_SAVED = {
    *("cluster_centers_", "labels_", "inertia_", "n_iter_", "converged_", "cluster_sizes_", "exemplars_"),
    *("n_features_in_", "feature_names_in_", "medoid_indices_", "beta_", "_width"),
}
# What a new fit replaces. A subclass's own attributes are left alone.
_FITTED = {*_SAVED, "_metric", "_other_names", "_must_read_centers"}

# A pass over large centers adds a sixth to the time for one row. With either of these it adds little.
_FEW_CENTER_VALUES = 1024
_MANY_ROWS = 128


class Predictor(SaveableFit, Transformer):
    """`BatchModel` adds the fit."""

    _takes_sparse: ClassVar[bool] = False  # if the metric does

    metric: Any
    metric_params: dict[str, Any] | None
    n_jobs: int | None

    labels_: Any
    n_features_in_: int
    _metric: Metric  # of the fit, with what it learned
    _other_names: list[str] | None = None  # as text: the columns' names, if they are no `feature_names_in_`
    _must_read_centers = False  # whether the user assigned centers that need converting or refusing

    # For fitting too

    def _with_plain_options(self) -> Self:
        """This model or, if an option is a NumPy scalar, a copy that holds Python's own numbers."""
        scalars = {name: value for name, value in vars(self).items() if isinstance(value, np.generic)}
        if not scalars:
            return self
        model = copy.copy(self)
        vars(model).update({name: plain_number(value) for name, value in scalars.items()})
        return model

    def _keeps_sparse(self, entry: Entry) -> bool:
        return self._takes_sparse and Storage.SPARSE in entry.storages

    def _read_rows(self, X: Any, sample_weight: Any, entry: Entry) -> Source:
        n_jobs = self.n_jobs and int(self.n_jobs)
        if type(X) is list and X and type(X[0]) is list:
            X = read_rows(X)
        if type(X) is np.ndarray:  # the usual cases, quickly
            return choose_source(X, sample_weight, n_jobs, getattr(self, "device", None), entry)
        keeps_sparse = self._keeps_sparse(entry)
        if not keeps_sparse and is_sparse(X):
            raise ValueError(
                f"Sparse rows work with KMeans, and metric {names_for(Storage.SPARSE)}. "
                "Otherwise pass X.toarray()."
            )
        if callable(self.metric) and _is_list_of_objects(X):
            raise ValueError("Only KMedoids clusters objects. The others need rows of numbers, to average.")
        device = getattr(self, "device", "cpu")
        return choose_source(X, sample_weight, n_jobs, device, entry, keeps_sparse)

    def _inertia(self, rows: InputRows, centers: Array, tally: steps.Tally) -> float:
        return rows.inertia(tally.cost) if rows.is_in_focus(tally) else rows.measured_inertia(centers)

    def _commit(self, fitted: dict[str, Any]) -> Self:
        """Replace the whole result at once, after everything that could raise."""
        stale = _FITTED.union(fitted)
        kept = {name: value for name, value in vars(self).items() if name not in stale}
        self.__dict__ = kept | {name: value for name, value in fitted.items() if value is not None}
        return self

    # Predicting

    def predict(self, X: Any) -> Any:
        """The number of each row's nearest center, the lowest on a tie."""
        labels = self._label_few(X)
        if labels is not None:
            return labels
        rows, centers, numbers = self._open_shortlisted(X, 1)
        labels = rows.map(steps.label, centers, each=steps.LABELS)
        return like_input(labels if numbers is None else numbers[labels], X)

    def nearest(self, X: Any, m: int = 1) -> tuple[Any, Any]:
        """Each row's `m` nearest centers, and its distances to them: two (rows, m) arrays.

        The nearest comes first, and the lower number on a tie, so the first column is `predict(X)`.

        >>> from centroidal import KMeans
        >>> labels, distances = KMeans.from_centers([[0.0], [10.0], [3.0]]).nearest([[1], [7]], m=2)
        >>> labels.tolist(), distances.tolist()
        ([[0, 2], [1, 2]], [[1.0, 2.0], [3.0, 4.0]])
        """
        self._check_fitted()
        k = self._n_features_out
        if not (is_whole(m) and 1 <= m <= k):
            raise ValueError(f"m must be an integer from 1 to the number of clusters, {k}, not {m!r}.")
        rows, centers, numbers = self._open_shortlisted(X, int(m))
        each = steps.each_nearest(int(m), rows.source.center_type)
        pairs = rows.map(steps.nearest, centers, each, each=each)
        labels = pairs["label"].copy() if numbers is None else numbers[pairs["label"]]
        return like_input(labels, X), like_input(pairs["distance"].copy(), X)

    def transform(self, X: Any) -> Any:
        """The (rows, clusters) distances to the centers."""
        rows, centers = self._open_new(X)
        each = PerRow(rows.source.center_type, (len(centers),), blank=1)
        return like_input(rows.map(steps.distances, centers, each=each), X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus what `inertia_` would be for these rows."""
        rows, centers = self._open_new(X, sample_weight)
        rows.load(centers)
        return -self._inertia(rows, centers, rows.reduce(steps.tally, centers))

    def _open_new(self, X: Any, sample_weight: Any = None) -> tuple[InputRows, Array]:
        """Rows to predict for, and the centers in their coordinates."""
        rows, centers = self._read_new(X, sample_weight)
        return rows, self._metric.embed_centers(centers)

    def _label_few(self, X: Any) -> Array | None:
        """The labels of a few rows in a plain array, quickly. None for anything else, and for any doubt."""
        fitted = vars(self)
        centers = fitted.get("cluster_centers_")
        if type(X) is not np.ndarray or type(centers) is not np.ndarray or centers.size <= _FEW_CENTER_VALUES:
            return None
        has_more_to_check = "feature_names_in_" in fitted or getattr(self, "device", None) is not None
        if self._must_read_centers or "_metric" not in fitted or has_more_to_check:
            return None
        if not (is_clean(X) and centers.shape[1:] == X.shape[1:] == (self.n_features_in_,)):
            return None
        scores = self._score_few(X, centers)
        return None if scores is None else scores.sure_labels()

    def _score_few(self, X: Array | None, centers: Array) -> shortlist.Scores | None:
        """None unless the rows are few, and the metric can score the centers as they are."""
        metric = self._metric
        if X is None or metric.entry.score_few is None or not shortlist.repays(len(X), centers):
            return None
        return metric.entry.score_few(metric.embed(X), centers, metric.kind, self.n_jobs and int(self.n_jobs))

    def _open_shortlisted(self, X: Any, m: int) -> tuple[InputRows, Array, Array | None]:
        """As `_open_new`. A few rows get only the centers that may be among their m nearest, by number."""
        self._check_fitted()
        if self._metric.entry.score_few is None:
            return *self._open_new(X), None
        rows, centers = self._read_new(X)
        scores = self._score_few(rows.source.array(), centers)
        numbers = None if scores is None else scores.shortlist(m)
        if numbers is not None:
            centers = centers.take(numbers, axis=0)
        return rows, self._metric.embed_centers(centers), numbers

    def _read_new(self, X: Any, sample_weight: Any = None) -> tuple[InputRows, Array]:
        """Rows to predict for, and the centers as the user has them."""
        self._check_fitted()
        metric = self._metric
        source = self._read_rows(X, sample_weight, metric.entry)
        n = source.rough_count()
        centers = self._checked_centers(0 if is_sparse(X) else n)  # few values a row are like few rows
        row_metric = self._match_columns(source, centers).for_job(n * len(centers))
        return InputRows(source, row_metric), centers

    def _match_columns(self, source: Source, centers: Array) -> Metric:
        """Check that new rows have the columns of the fit, and give the metric that reads them."""
        metric = self._metric
        if source.d == 2 and self._is_geographic:
            coordinates.check_new_rows_are_in_degrees(source, centers)
        has_names = source.names is not None or hasattr(self, "feature_names_in_")
        if not has_names and source.d == self.n_features_in_:  # the usual case, quickly
            return metric
        known = self._columns()
        given = Columns.of(source.d, source.names)
        if coordinates.are_swapped(metric, known, given):
            if known.names is None and not hasattr(self, "n_iter_"):
                raise ValueError(
                    "X has longitude first, and the centers came without names, so their order is in doubt. "
                    "Give them as a frame, or put latitude first in both."
                )
            metric = coordinates.swapped(metric)
            given = given.reversed()
        check_columns(known, given, type(self).__name__)
        return metric

    def _columns(self) -> Columns:
        """Those of the fit."""
        names = getattr(self, "feature_names_in_", None)
        if names is None:
            return Columns(self.n_features_in_, self._other_names)
        return Columns(self.n_features_in_, np.asarray(names, object).tolist(), are_features=True)

    @property
    def cluster_centers_(self) -> Any:
        """Assign an array, a list or a frame to it, to predict with other centers."""
        try:
            return self.__dict__["cluster_centers_"]
        except KeyError:
            raise AttributeError(f"This {type(self).__name__} has no cluster_centers_.") from None

    @cluster_centers_.setter
    def cluster_centers_(self, centers: Any) -> None:
        vars(self).update(cluster_centers_=centers, _must_read_centers=not _are_finite_floats(centers))

    @cluster_centers_.deleter
    def cluster_centers_(self) -> None:
        vars(self).pop("cluster_centers_", None)

    def _checked_centers(self, n: float = math.inf) -> Array:
        """`cluster_centers_` as an array of floats, for a job of `n` rows.

        What was assigned to it is always checked. What was written into it is found by a pass over it,
        which is left out only where it would slow the job: for few rows and large centers.
        """
        centers: Array = self.cluster_centers_
        must_read = self._must_read_centers or type(centers) is not np.ndarray
        if not must_read and (centers.size <= _FEW_CENTER_VALUES or n >= _MANY_ROWS):
            must_read = not _seem_finite(centers)
        if must_read:
            centers = read_centers_like(centers, "cluster_centers_", self._columns(), self._metric)
        if centers.ndim != 2 or centers.shape[1] != self.n_features_in_:
            raise ValueError(
                f"cluster_centers_ has shape {centers.shape}, "
                f"but the rows have {self.n_features_in_} columns."
            )
        return centers

    @property
    def _is_geographic(self) -> bool:
        """Whether its rows are latitude and longitude, which a plot draws as a map."""
        return self._metric.entry.rows is RowKind.COORDINATES

    def _is_longitude_first(self, names: Array | None) -> bool:
        """Whether it takes the first of two coordinates of these names for the longitude."""
        return coordinates.takes_longitude_first(self._metric, self._columns(), Columns.of(2, names))

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise not_fitted(f"This {type(self).__name__} instance is not fitted yet. Call fit first.")

    # For scikit-learn

    def __sklearn_is_fitted__(self) -> bool:
        return "_metric" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        """They are asked for before the options are checked, so a bad metric must not raise here."""
        is_usable = isinstance(self.metric, str) and isinstance(self.metric_params, dict | None)
        entry = entry_for(self.metric, self.metric_params) if is_usable else FUNCTION
        return clusterer_tags(
            takes_sparse=self._keeps_sparse(entry), takes_distances=entry.rows is RowKind.DISTANCES
        )

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """A column of vectors may go by its own name."""
        known = getattr(self, "feature_names_in_", None)
        if input_features is not None and known is not None and list(input_features) == frame_names(known):
            input_features = None
        return super().get_feature_names_out(input_features)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    # Saving

    def _export(self) -> dict[str, Any]:
        self._check_fitted()
        fitted = {name: to_host(value) for name, value in vars(self).items() if name in _SAVED}
        if self._metric.entry.rows not in (RowKind.DISTANCES, RowKind.OBJECTS):
            fitted["cluster_centers_"] = self._checked_centers()
        saved = {
            "options": self._with_plain_options().get_params(deep=False),
            "fitted": fitted,
            "metric": [self._metric.entry.name, self._metric.state()],
        }
        return saved if self._other_names is None else saved | {"names": self._other_names}

    @classmethod
    def _restore(cls, saved: dict[str, Any]) -> Self:
        model = cls(**saved["options"])
        check_options(vars(model))
        require(set(saved["fitted"]) <= _SAVED, "list of attributes")
        names = saved.get("names")
        require(names is None or all(isinstance(name, str) for name in names), "list of names")
        model._commit(saved["fitted"] | {"_other_names": names})
        model._finish_restoring(*saved["metric"])
        return model

    def _finish_restoring(self, metric_name: str, metric_state: dict[str, Any]) -> None:
        """Check the attributes that a file gave, and rebuild the metric."""
        centers = self.cluster_centers_
        d = self.n_features_in_
        require(is_table(centers, len(centers), d) and centers.size, "table of centers")
        require(len(getattr(self, "feature_names_in_", centers.T)) == d, "list of names")
        self._metric = restore_metric(metric_name, metric_state, self.metric, self.metric_params, d)


def name_attributes(names: Array | None) -> dict[str, Any]:
    """The fitted attributes that hold the names of the columns."""
    columns = Columns.of(0, names)
    if columns.are_features:
        return {"feature_names_in_": names, "_other_names": None}
    return {"feature_names_in_": None, "_other_names": columns.names}


def _are_finite_floats(centers: Any) -> bool:
    is_floats = type(centers) is np.ndarray and centers.dtype.char in "fd" and centers.ndim == 2
    return is_floats and centers.size > 0 and _seem_finite(centers)


def _seem_finite(centers: Array) -> bool:
    """False may also mean that they are merely huge."""
    if centers.size <= _FEW_CENTER_VALUES:  # on more, BLAS would leave its threads spinning
        return math.isfinite(np.vdot(centers, centers))
    return math.isfinite(np.einsum("ij->", centers))


def _is_list_of_objects(X: Any) -> bool:
    return isinstance(X, list) and bool(X) and isinstance(X[0], str | bytes | set | dict) and not is_store(X)


def read_centers_like(centers: Any, name: str, known: Columns, metric: Metric) -> Array:
    """Centers that the user gave. Those of a frame are put in the order of the `known` columns."""
    table = read_centers(centers, name)
    values: Array = table.values
    given = Columns.of(values.shape[1], table.names)
    order = [1, 0] if coordinates.are_swapped(metric, known, given) else order_of(known, given, name)
    return values if order is None else values.take(order, axis=1)
