"""Choosing the number of clusters."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..algorithms.stopping import Limits
from ..algorithms.survey import Scores, Survey
from ..arrays import Array
from ..progress import progress_bar
from .kmeans import KMeans
from .options import generator, is_whole

_FIRST_RANGE, _WIDEST_RANGE = 20, 320


@dataclass(repr=False)
class Choice:
    """What `choose_k` found. Printing it gives a table.

    Attributes
    ----------
    best_k : int
        The k of the highest silhouette.
    scores : dict of arrays
        "k", "cost", "silhouette", "calinski_harabasz" and "davies_bouldin"; `pandas.DataFrame`
        takes it as it is.
    model : KMeans
        Fitted at `best_k`.
    clear : bool
        Whether the clusters are better separated than evenly spread rows would be.
    notes : list of str
        Reasons to doubt `best_k`.
    """

    best_k: int
    scores: dict[str, Array]
    model: KMeans
    clear: bool
    notes: list[str]

    def plot(self) -> Any:
        """The four curves, as a Matplotlib figure. Needs the `plot` extra."""
        from ..plot import evidence

        return evidence(self)

    def __repr__(self) -> str:
        lines = [" ".join(f"{name:>17}" for name in self.scores)]
        for row in zip(*self.scores.values(), strict=True):
            lines.append(
                " ".join(f"{value:>17.6g}" for value in row) + "  <- best" * int(row[0] == self.best_k)
            )
        return "\n".join(lines + self.notes)


def _best(found: list[Scores]) -> Scores:
    return max(found, key=lambda scores: np.nan_to_num(scores.silhouette, nan=-2))


def _may_lie_beyond(found: list[Scores]) -> bool:
    """Whether the best k is near the end, or the silhouette is still climbing there."""
    upper, near = found[len(found) // 2 :], 0.75 * found[-1].k
    peak = _best(upper)
    return _best(found).k > near or (peak.k > near and peak.silhouette > upper[0].silhouette + 0.012)


def choose_k(
    X: Any, ks: Iterable[int] | None = None, *, sample_weight: Any = None, **fit_options: Any
) -> Choice:
    """Fit a range of k, score each, and recommend one.

    With no `ks`, it tries 2 to 20, and doubles the range, up to 320, while the best may lie
    beyond it. `fit_options` are those of `KMeans`, but for `n_clusters` and an `init` array.

    >>> noise = np.random.default_rng(0).normal(size=(120, 2))
    >>> rows = np.repeat([[0, 0], [9, 0], [0, 9]], 40, axis=0) + noise
    >>> choice = choose_k(rows, random_state=0)
    >>> choice.best_k, choice.clear, choice.model.cluster_sizes_.tolist()
    (3, True, [40, 40, 40])
    """
    from .scikit import KMeans

    return choose_with(KMeans, X, ks, sample_weight, fit_options)


def choose_with(
    kind: type[KMeans], X: Any, ks: Iterable[int] | None, sample_weight: Any, fit_options: dict[str, Any]
) -> Choice:
    if "n_clusters" in fit_options or not isinstance(fit_options.get("init", ""), str):
        raise ValueError(
            "choose_k tries many k, so it takes no n_clusters and no init of its own. Pass the range as ks."
        )
    given = None if ks is None else list(ks) if np.iterable(ks) else []
    if given is not None and not (given and all(is_whole(k) and k > 0 for k in given) and max(given) > 1):
        raise ValueError(f"ks must hold positive integers, one at least 2, such as range(2, 11), not {ks!r}.")
    model = kind(max(given or [2]), **fit_options)
    with model._read_training(X, sample_weight) as data, progress_bar(model.verbose) as progress:
        rows, rng = model._open(data), generator(model.random_state)
        survey = Survey(rows, model.effort, Limits(model.max_iter, model.tol, progress), rng)
        most = max(2, min(_WIDEST_RANGE, int(2 * rows.n**0.5), rows.n // 2))
        found = list(survey.visit(sorted(set(given or range(2, min(_FIRST_RANGE, most) + 1)))))
        while not given and (last := found[-1].k) < most and found[-1].cost and _may_lie_beyond(found):
            found += survey.visit(range(last + 1, min(2 * last, most) + 1))
        best = _best(found)
        clear = bool(best.silhouette > 0 and survey.silhouette.is_clear(best.silhouette, best.k, rng))
    notes = (
        [] if clear else ["The data shows no clear clusters: evenly spread rows would score about as well."]
    )
    if best is found[-1] and len(found) > 1:
        notes.append(f"The best k, {best.k}, is the last that was tried. A larger one may be better.")
    table = [scores._replace(cost=data.inertia(rows, scores.cost)) for scores in found]
    scores = {
        name: np.array(values) for name, values in zip(Scores._fields, zip(*table, strict=True), strict=True)
    }
    model.n_clusters = int(best.k)
    model.fit(X, sample_weight=sample_weight)
    return Choice(int(best.k), scores, model, clear, notes)
