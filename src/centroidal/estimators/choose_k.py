"""Choosing the number of clusters."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..algorithms.k_range import KRange, Scores, best_of
from ..algorithms.options import Limits
from ..arrays import Array
from ..progress import progress_bar
from .kmeans import KMeans
from .options import generator, is_whole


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
            mark = "  <- best" if row[0] == self.best_k else ""
            lines.append(" ".join(f"{value:>17.6g}" for value in row) + mark)
        return "\n".join(lines + self.notes)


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
    if "n_clusters" in fit_options or not isinstance(fit_options.get("init", ""), str):
        raise ValueError(
            "choose_k tries many k, so it takes no n_clusters and no init of its own. Pass the range as ks."
        )
    given = None if ks is None else _read_range(ks)
    model = KMeans(given[-1] if given else 2, **fit_options)
    source = model._read_training(X, sample_weight)
    with progress_bar(model.verbose) as progress:
        rows = model._load(source)
        rng = generator(model.random_state)
        k_range = KRange(rows, model.effort, Limits(model.max_iter, model.tol, progress), rng)
        found = list(k_range.score(given)) if given else k_range.widen_to_the_best()
        best = best_of(found)
        clear = bool(best.silhouette > 0 and k_range.silhouette.is_clear(best.silhouette, best.k, rng))
    notes = []
    if not clear:
        notes.append("The data shows no clear clusters: evenly spread rows would score about as well.")
    if best is found[-1] and len(found) > 1:
        notes.append(f"The best k, {best.k}, is the last that was tried. A larger one may be better.")
    found = [scores._replace(cost=rows.inertia(scores.cost)) for scores in found]
    table = {name: np.array([getattr(scores, name) for scores in found]) for name in Scores._fields}
    model.n_clusters = int(best.k)
    return Choice(int(best.k), table, model.fit(X, sample_weight=sample_weight), clear, notes)


def _read_range(ks: Any) -> list[int]:
    given = list(ks) if np.iterable(ks) else []
    if not given or not all(is_whole(k) and k > 0 for k in given) or max(given) == 1:
        raise ValueError(f"ks must hold positive integers, one at least 2, such as range(2, 11), not {ks!r}.")
    return sorted(set(given))
