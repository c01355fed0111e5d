"""Checks on the options of the public classes. Each error names the option and what it takes."""

import math
import re
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np


def is_whole(value: Any) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def is_number(value: Any) -> bool:
    return (type(value) is float or isinstance(value, Real)) and math.isfinite(value)


def _one_of(*names: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str) and value in names


def _is_count(value: Any) -> bool:
    return is_whole(value) and value > 0


def _is_seed(value: Any) -> bool:
    if value is None or is_whole(value):
        return value is None or value >= 0
    return isinstance(value, np.random.RandomState | np.random.Generator)


_is_auto = _one_of("auto")
_COUNT = _is_count, "a positive integer"
_FLAG = lambda v: isinstance(v, bool | np.bool_), "True or False"
_RULES: dict[str, tuple[Callable[[Any], object], str]] = {
    "n_clusters": _COUNT,
    "nbclusters": _COUNT,
    "nbiter": _COUNT,
    "max_iter": _COUNT,
    "n_init": (lambda v: _is_auto(v) or _is_count(v), '"auto" or a positive integer'),
    "tol": (lambda v: is_number(v) and v >= 0, "a number that is not negative"),
    "effort": (_one_of("fast", "normal", "best"), '"fast", "normal" or "best"'),
    "init": (
        lambda v: v in ("k-means++", "random") if isinstance(v, str) else callable(v) or np.iterable(v),
        '"k-means++", "random", an array of centers or a function',
    ),
    "metric_params": (lambda v: v is None or isinstance(v, dict), "None or a dict"),
    "random_state": (_is_seed, "None, an integer that is not negative, or a NumPy generator"),
    "n_jobs": (lambda v: v is None or (is_whole(v) and v != 0), "None or an integer other than 0"),
    "device": (
        lambda v: v is None or re.fullmatch(r"cpu|cuda(:\d+)?", str(v)),
        'None, "cpu", "cuda" or "cuda:N"',
    ),
    "verbose": (lambda v: isinstance(v, int | np.integer | np.bool_) and v >= 0, "a flag or a count"),
    "copy_x": _FLAG,
    "medoids": _FLAG,
    "revive": _FLAG,
    "halflife": (lambda v: v is None or (is_number(v) and 0 <= v <= 1), "None or a number from 0 to 1"),
    "mu": (is_number, "a finite number"),
    "sigma": (lambda v: is_number(v) and v >= 0, "a number that is not negative"),
    "p": (lambda v: is_number(v) and v > 0, "a positive, finite number"),
    "seed": (lambda v: v is None or is_whole(v), "None or an integer"),
    "summary_size": (lambda v: _is_auto(v) or _is_count(v), '"auto" or a positive integer'),
    "responsibility": (
        lambda v: callable(v) or _one_of("gaussian", "exponential", "fuzzy")(v),
        '"gaussian", "exponential", "fuzzy" or a function f(beta, d)',
    ),
    "beta": (lambda v: _is_auto(v) or (is_number(v) and v > 0), '"auto" or a positive number'),
    "m": (lambda v: is_number(v) and v > 1, "a number above 1"),
    "algorithm": (_one_of("lloyd", "elkan"), '"lloyd" or "elkan"'),
}


def check_options(options: Mapping[str, Any]) -> None:
    """Check those of `options` that have a rule."""
    for name, value in options.items():
        if name in _RULES:
            accepts, wanted = _RULES[name]
            if not accepts(value):
                raise ValueError(f"{name} must be {wanted}, not {value!r}.")


def plain_number(value: Any) -> Any:
    """A NumPy scalar as Python's own, whose arithmetic neither overflows nor rounds so soon."""
    if not isinstance(value, np.generic):
        return value
    return float(value) if isinstance(value, np.floating) else value.item()


def generator(random_state: Any) -> np.random.Generator:
    """A generator for one fit. None draws fresh entropy, and leaves NumPy's global state alone."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31, size=4, dtype=np.int64)
    return np.random.default_rng(random_state)
