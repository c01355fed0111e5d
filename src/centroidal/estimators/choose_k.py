"""Choosing the number of clusters."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..algorithms.far_rows import FarRows, find_far_rows
from ..algorithms.k_choice import KChoice
from ..algorithms.options import Limits
from ..arrays import Array, is_tensor
from ..data.input_rows import InputRows
from ..data.inputs import like_input
from ..data.reweighted import Without
from ..data.source import Source
from ..metrics.table import EUCLIDEAN
from ..progress import progress_bar
from .base import Found
from .kmeans import KMeans
from .options import is_whole

_LISTED = 5  # rows or clusters that a note names; it counts the others
_SMALL_SHARE = 0.1  # of the rows: setting fewer apart can outscore any clusters among the rest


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
        The very clustering that was scored at `best_k`, of all the rows.
    clear : bool
        Whether the clusters are better separated than evenly spread rows would be.
    notes : list of str
        Reasons to doubt `best_k`, and where any far rows are.
    far_rows : array of int
        The numbers of the rows that the indices leave out, for lying far from all the others.
    """

    best_k: int
    scores: dict[str, Array]
    model: KMeans
    clear: bool
    notes: list[str]
    far_rows: Array

    def plot(self) -> Any:
        """The four curves, as a Matplotlib figure. Needs the `plot` extra."""
        from ..plot import evidence

        return evidence(self)

    def _renumbered(self, numbers: Array) -> Choice:
        """For a reader who knows the rows by other numbers."""
        if not len(self.far_rows):
            return self
        far_rows = np.sort(numbers[self.far_rows])
        notes = [note.replace(_listed("row", self.far_rows), _listed("row", far_rows)) for note in self.notes]
        return replace(self, notes=notes, far_rows=far_rows)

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

    A few rows that lie far from all the others, up to about three in a hundred, do not sway the choice:
    the indices measure the other rows alone. The far rows get clusters of their own, which every k and
    the "cost" include, so seven groups and one far row give 8. A note names those rows and their
    clusters. A k of `ks` that would leave no cluster for the other rows has NaN for its scores.

    >>> noise = np.random.default_rng(0).normal(size=(120, 2))
    >>> rows = np.repeat([[0, 0], [9, 0], [0, 9]], 40, axis=0) + noise
    >>> choice = choose_k(rows, random_state=0)
    >>> choice.best_k, choice.clear, choice.model.cluster_sizes_.tolist()
    (3, True, [40, 40, 40])
    >>> rows[5, 0] = 9999
    >>> choice = choose_k(rows, random_state=0)
    >>> choice.best_k, choice.far_rows.tolist(), choice.model.cluster_sizes_.tolist()
    (4, [5], [40, 40, 39, 1])
    """
    if "n_clusters" in fit_options or not isinstance(fit_options.get("init", ""), str):
        raise ValueError(
            "choose_k tries many k, so it takes no n_clusters and no init of its own. Pass the range as ks."
        )
    given = None if ks is None else _read_range(ks)
    model = KMeans(given[-1] if given else 2, **fit_options)._with_plain_options()
    source = model._read_training(X, sample_weight)
    with progress_bar(model.verbose) as progress:
        rows = _load(model, source)
        limits = Limits(model.max_iter, model.tol, progress)
        options = model._search_options(rows)
        far = find_far_rows(rows)
        chosen = KChoice(rows, far, given, options, limits)
        if not chosen.is_clear and far.look_like_clusters():  # then the rest may be one more
            with_all = KChoice(rows, FarRows.none(rows), given, options, limits)
            chosen = with_all if with_all.is_clear else chosen
        model.n_clusters = chosen.best_k
        rows, run, clustering, _ = chosen.finished
        fitted = model._describe(rows, Found(run, clustering, {}))
    scores = chosen.table(fitted["inertia_"])
    if is_tensor(X):
        fitted = {name: like_input(value, X) for name, value in fitted.items()}
    return Choice(
        chosen.best_k, scores, model._commit(fitted), chosen.is_clear, _notes(chosen), chosen.far.numbers
    )


def _load(model: KMeans, source: Source) -> InputRows:
    """A metric that learns from the rows learns without the far ones, which would flatten the others."""
    rows = model._load(source)
    if not rows.metric.state():
        return rows
    as_given = InputRows(source, EUCLIDEAN).load()  # whitening hides those that lie together
    suspects = np.union1d(find_far_rows(rows).numbers, find_far_rows(as_given).numbers)
    if not len(suspects):
        return rows
    others = model._load(Without(source, suspects))
    if others.d < rows.d:  # a direction in which only they vary
        return rows
    try:
        return InputRows(source, others.metric).load()
    except ValueError:  # a far row overflows in the others' units
        return rows


def _notes(chosen: KChoice) -> list[str]:
    notes = []
    if len(chosen.far.numbers):
        notes.append(_note_on_far_rows(chosen.far.numbers, chosen.finished.far_clusters, chosen.best_k))
    elif chosen.best_k == 2 and 0 < chosen.smallest_share < _SMALL_SHARE:
        notes.append(
            f"The best k only sets {chosen.smallest_share:.1%} of the rows apart. Try again without them."
        )
    if len(chosen.far.numbers) and len(chosen.finished.far_clusters) == chosen.best_k - 1:
        notes.append("The other rows got a single cluster. A larger k may find clusters among them.")
    elif not chosen.is_clear:
        notes.append("The data shows no clear clusters: evenly spread rows would score about as well.")
    if chosen.is_last_tried:
        notes.append(f"The best k, {chosen.best_k}, is the last that was tried. A larger one may be better.")
    return notes


def _listed(noun: str, numbers: Array) -> str:
    """As in "row 4", or "rows 4, 7 and 9"."""
    words = [str(number) for number in numbers[:_LISTED]]
    if len(numbers) > _LISTED:
        words.append(f"{len(numbers) - _LISTED:,} more")
    if len(words) == 1:
        return f"{noun} {words[0]}"
    return f"{noun}s {', '.join(words[:-1])} and {words[-1]}"


def _note_on_far_rows(numbers: Array, clusters: Array, k: int) -> str:
    note = f"Far from all the others, and left out of the choice: {_listed('row', numbers)}."
    if not len(clusters):
        return note
    others = k - len(clusters)
    return f"{note} Far rows form {_listed('cluster', clusters)}, and the rest form {others} clusters."


def _read_range(ks: Any) -> list[int]:
    given = list(ks) if np.iterable(ks) else []
    if not given or not all(is_whole(k) and k > 0 for k in given) or max(given) == 1:
        raise ValueError(f"ks must hold positive integers, one at least 2, such as range(2, 11), not {ks!r}.")
    return sorted(set(map(int, given)))
