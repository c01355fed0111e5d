"""The batch classes as scikit-learn estimators.

The classes beneath them never import scikit-learn, which takes longer than most commands do.
"""

from typing import Any

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import validate_data

from . import kmeans, kmedoids, soft
from .base import BatchModel


class _Estimator(BatchModel, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    transform, fit_transform = BatchModel.transform, BatchModel.fit_transform  # `set_output` wraps these

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = self._takes_sparse()
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags

    def _check_columns(self, X: Any) -> None:
        validate_data(self, X, skip_check_array=True, reset=False)


class KMeans(kmeans.KMeans, _Estimator):
    __doc__ = kmeans.KMeans.__doc__


class SoftKMeans(soft.SoftKMeans, _Estimator):
    __doc__ = soft.SoftKMeans.__doc__


class KMedoids(kmedoids.KMedoids, _Estimator):
    __doc__ = kmedoids.KMedoids.__doc__
