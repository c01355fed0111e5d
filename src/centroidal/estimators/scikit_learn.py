"""scikit-learn's protocol for estimators.

Importing scikit-learn takes longer than most fits and commands do. So no class here inherits from its
`BaseEstimator`, and a method imports it only if the caller is using it already.
"""

import copy
import inspect
import reprlib
import sys
import warnings
from typing import Any, Self

import numpy as np

from ..arrays import Array

_SHORT = reprlib.Repr()  # for a parameter such as an array of centers
_SHORT.maxother = _SHORT.maxstring = 80


def _defaults(kind: type) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in inspect.signature(kind).parameters.items()}


class Estimator:
    """Its parameters are those of its constructor, which stores each under its own name and does no more."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters. With `deep`, also those of any that is an estimator, as `outer__inner`."""
        params = {name: getattr(self, name) for name in sorted(_defaults(type(self)))}
        for name, value in list(params.items()):
            if deep and hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{inner}": item for inner, item in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change parameters, by the names that `get_params` gives."""
        known = sorted(_defaults(type(self)))
        for key in sorted(params):  # so `outer` comes before `outer__inner`
            name, _, inner = key.partition("__")
            if name not in known:
                raise ValueError(
                    f"Invalid parameter {name!r} for estimator {self}. Valid parameters are: {known}."
                )
            if inner:
                getattr(self, name).set_params(**{inner: params[key]})
            else:
                setattr(self, name, params[key])
        return self

    def __repr__(self) -> str:
        defaults = _defaults(type(self))
        changed = [
            f"{name}={_SHORT.repr(value)}"
            for name, value in self.get_params(deep=False).items()
            if repr(value) != repr(defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def _repr_html_(self) -> str | None:
        """A notebook shows scikit-learn's diagram."""
        import sklearn.utils

        if sklearn.get_config()["display"] != "diagram":
            return None
        return str(sklearn.utils.estimator_html_repr(self))

    def get_metadata_routing(self) -> Any:
        """Which methods a pipeline or a search is to pass weights to, where it routes metadata."""
        from sklearn.utils.metadata_routing import MetadataRequest

        if hasattr(self, "_metadata_request"):  # the name under which `clone` copies it
            return copy.deepcopy(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        request.fit.add_request(param="sample_weight", alias=None)
        request.score.add_request(param="sample_weight", alias=None)
        return request

    def set_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether `fit` is to be passed the weights, or those of another name."""
        return self._request_weights("fit", sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether `score` is to be passed the weights, or those of another name."""
        return self._request_weights("score", sample_weight)

    def _request_weights(self, method: str, alias: bool | str | None) -> Self:
        request = self.get_metadata_routing()
        getattr(request, method).add_request(param="sample_weight", alias=alias)
        self._metadata_request: Any = request
        return self

    def _check_columns(self, X: Any) -> None:
        """Raise, or warn, if the names or the number of the columns are not those of the fit."""
        from sklearn.utils.validation import validate_data

        validate_data(self, X, skip_check_array=True, reset=False)


class Transformer(Estimator):
    """Its `transform` gives `_n_features_out` columns, and passes them through `_as_output`."""

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of `transform`: the class's name in lower case, and a number."""
        from sklearn.base import ClassNamePrefixFeaturesOutMixin

        return np.asarray(ClassNamePrefixFeaturesOutMixin.get_feature_names_out(self, input_features))

    def set_output(self, *, transform: str | None = None) -> Self:
        """Have `transform` give a "pandas" or "polars" frame, or the "default" array."""
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # the name under which `clone` copies it
        return self

    def _as_output(self, values: Any, X: Any) -> Any:
        """What `transform` found for `X`, in the container that `set_output` or `set_config` asked for."""
        container = getattr(self, "_sklearn_output_config", {}).get("transform")
        if container is None and "sklearn" in sys.modules:
            from sklearn import get_config

            container = get_config()["transform_output"]
        if container in (None, "default"):
            return values
        from sklearn.base import TransformerMixin

        class Found(TransformerMixin):
            get_feature_names_out = self.get_feature_names_out

            def transform(self, X: Any) -> Any:
                return values

        return Found().set_output(transform=container).transform(X)


def clusterer_tags(takes_sparse: bool, takes_distances: bool) -> Any:
    """For the `__sklearn_tags__` of a clusterer that also transforms."""
    from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

    return Tags(
        estimator_type="clusterer",
        target_tags=TargetTags(required=False),
        transformer_tags=TransformerTags(preserves_dtype=["float64", "float32"]),
        input_tags=InputTags(sparse=takes_sparse, pairwise=takes_distances),
    )


def warn_of_convergence(message: str, stacklevel: int) -> None:
    from sklearn.exceptions import ConvergenceWarning

    warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel + 1)


def not_fitted(message: str) -> Exception:
    from sklearn.exceptions import NotFittedError

    error: Exception = NotFittedError(message)
    return error
