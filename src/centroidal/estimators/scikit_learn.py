"""scikit-learn's protocol for estimators.

Importing scikit-learn takes longer than most fits and commands do. So no class here inherits from its
`BaseEstimator`, and it is imported only for its own tools, its warnings and its errors.
"""

import copy
import functools
import inspect
import reprlib
import sys
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ..arrays import Array, is_dask

# A long parameter, such as an array of centers, is printed in part.
_SHORT = reprlib.Repr()
_SHORT.maxother = _SHORT.maxstring = 80
_SHORT.maxlist = _SHORT.maxtuple = _SHORT.maxdict = 30

_ROUTED_METHODS = "fit", "score"


def _defaults(function: Callable[..., Any]) -> dict[str, Any]:
    """Each named parameter of a function or a constructor, with its default."""
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def _setting(name: str, default: Any) -> Any:
    """One of scikit-learn's. Until it is imported, nobody can have changed any."""
    if "sklearn" not in sys.modules:
        return default
    from sklearn import get_config

    return get_config()[name]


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
        shows_all = not _setting("print_changed_only", True)
        shown = [
            f"{name}={_SHORT.repr(value)}"
            for name, value in self.get_params(deep=False).items()
            if shows_all or repr(value) != repr(defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def _repr_html_(self) -> str | None:
        """A notebook shows scikit-learn's diagram."""
        from sklearn.utils import estimator_html_repr

        return str(estimator_html_repr(self)) if _setting("display", "diagram") == "diagram" else None

    def get_metadata_routing(self) -> Any:
        """Which methods a pipeline or a search is to pass weights to, where it routes metadata."""
        from sklearn.utils.metadata_routing import MetadataRequest

        if hasattr(self, "_metadata_request"):  # the name under which `clone` copies it
            return copy.deepcopy(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in _ROUTED_METHODS:
            for name in _defaults(getattr(self, method)).keys() - {"X", "y"}:
                getattr(request, method).add_request(param=name, alias=None)
        return request

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        """Say whether `fit` is to be passed `sample_weight`, or the metadata of another name."""
        return self._request("fit", aliases)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        """The same for `score`."""
        return self._request("score", aliases)

    def _request(self, method: str, aliases: dict[str, Any]) -> Self:
        from sklearn.utils.metadata_routing import UNCHANGED

        if not _setting("enable_metadata_routing", False):
            raise RuntimeError("This method needs sklearn.set_config(enable_metadata_routing=True).")
        request = self.get_metadata_routing()
        wanted = getattr(request, method)
        for name, alias in aliases.items():
            if name not in wanted.requests:
                raise TypeError(f"{method} takes no metadata named {name!r}.")
            if alias is not UNCHANGED:
                wanted.add_request(param=name, alias=alias)
        self._metadata_request: Any = request
        return self


class Transformer(Estimator):
    """Its `transform` gives `_n_features_out` columns."""

    def __init_subclass__(cls, **options: Any) -> None:
        """Every `transform` honors `set_output`, that of a user's subclass too."""
        super().__init_subclass__(**options)
        if "transform" in vars(cls):
            setattr(cls, "transform", _with_container(vars(cls)["transform"]))  # noqa: B010 (it is not declared)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of `transform`: the class's name in lower case, and a number."""
        from sklearn.base import ClassNamePrefixFeaturesOutMixin

        return np.asarray(ClassNamePrefixFeaturesOutMixin.get_feature_names_out(self, input_features))

    def set_output(self, *, transform: str | None = None) -> Self:
        """Have `transform` give a "pandas" or "polars" frame, or the "default" array."""
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # the name under which `clone` copies it
        return self


def _with_container(transform: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(transform)
    def wrapped(self: Transformer, X: Any, *args: Any, **options: Any) -> Any:
        values = transform(self, X, *args, **options)
        chosen = getattr(self, "_sklearn_output_config", {}).get("transform")
        container = chosen or _setting("transform_output", "default")
        if container == "default":
            return values
        if is_dask(values):
            values = values.compute()
        return _carrier_type()(values, self).set_output(transform=container).transform(X)

    return wrapped


@functools.cache
def _carrier_type() -> Any:
    """One of scikit-learn's own transformers, which it will make a frame for, but whose answer is given."""
    from sklearn.base import TransformerMixin

    class Carrier(TransformerMixin):
        def __init__(self, values: Any, model: Transformer) -> None:
            self.values = values
            self.model = model

        def get_feature_names_out(self) -> Array:
            return self.model.get_feature_names_out()

        def transform(self, X: Any) -> Any:
            return self.values

    return Carrier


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
