"""Pictures of a clustering. Each function returns a Matplotlib figure, and needs the `plot` extra.

>>> from centroidal import KMeans
>>> X = np.random.default_rng(0).normal(size=(200, 3))
>>> model = KMeans(4).fit(X)
>>> [len(figure.axes) for figure in (scatter(model, X), sizes(model), profiles(model, X))]
[1, 1, 2]
"""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array, is_dask, is_sparse, to_host
from .data.inputs import read_table
from .profiles import standouts

try:
    from matplotlib import colormaps, colors, ticker
    from matplotlib.figure import Figure
except ImportError as error:
    raise ImportError("Plots need Matplotlib. Install centroidal with its plot extra.") from error

_MOST_POINTS = 4000
_MOST_COLUMNS = 24
_INK = "#334155"


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows it even though pyplot never made it."""
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


def _figure(width: float, height: float, *grid: int) -> tuple[Figure, Any]:
    figure = _Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots(*grid)
    for each in figure.axes:
        each.spines[["top", "right"]].set_visible(False)
        each.spines[["left", "bottom"]].set_color("#cbd5e1")
        each.tick_params(color="#cbd5e1", labelcolor=_INK)
    return figure, axes


def color(cluster: int) -> str:
    """The color of a cluster in every plot. Colors repeat after twenty."""
    return str(colors.to_hex(colormaps["tab20"](2 * cluster % 20 + cluster // 10 % 2)))


class _Labeled(NamedTuple):
    values: Array
    labels: Array
    names: list[str]  # short enough to be drawn
    is_latitude_first: bool  # whether the rows are coordinates, in the order opposite to a map's axes


def _read(model: Any, X: Any, names: Sequence[str] | None) -> _Labeled:
    labels = np.asarray(to_host(model.predict(X)))
    if is_sparse(X):
        raise ValueError("Plots take dense rows. Reduce sparse ones first, for instance with TruncatedSVD.")
    table = read_table(X.compute() if is_dask(X) else X)
    own_names = range(table.values.shape[1]) if table.names is None else table.names
    given = map(str, own_names if names is None else names)
    short = [name if len(name) <= 36 else name[:35] + "…" for name in given]
    is_latitude_first = getattr(model, "_is_geographic", False) and not model._is_longitude_first(table.names)
    return _Labeled(table.values, labels, short, is_latitude_first)


def scatter(model: Any, X: Any, names: Sequence[str] | None = None, rows: Array | None = None) -> Figure:
    """The clusters in two dimensions: the columns if there are two, or else the main axes.

    `rows` may give `X` in other units, to be drawn in its place.
    """
    values, labels, names, is_latitude_first = _read(model, X, names)
    # Every cluster keeps a few points, however small it is.
    keys = np.random.default_rng(0).random(len(labels)) * np.minimum(
        np.bincount(labels)[labels], len(labels) / 50
    )
    shown = np.argsort(keys)[:_MOST_POINTS]
    points, labels = (values if rows is None else rows)[shown].astype(np.float64), labels[shown]
    if points.shape[1] == 1:
        points, names = (
            np.column_stack([points, labels + np.random.default_rng(0).uniform(-0.3, 0.3, len(labels))]),
            [names[0], "cluster"],
        )
    elif points.shape[1] > 2:
        points = points - points.mean(axis=0)
        left, lengths, _ = np.linalg.svd(points / (np.abs(points).max() or 1), full_matrices=False)
        shares = lengths**2 / ((lengths**2).sum() or 1)
        points = np.pad(left * lengths, [(0, 0), (0, 1)])[:, :2]
        names = [
            f"{which} main axis ({share:.0%} of the variance)"
            for which, share in zip(("first", "second"), [*shares, 0], strict=False)
        ]
    elif is_latitude_first:
        points, names = points[:, ::-1], names[::-1]
    figure, axes = _figure(6.4, 4.8)
    axes.scatter(
        *points.T,
        np.clip(12_000 / len(points), 5, 26),
        list(map(color, labels.tolist())),
        alpha=0.7,
        linewidths=0,
    )
    for j in np.unique(labels)[:60]:
        badge = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": color(j), "linewidth": 1.5}
        axes.text(
            *np.median(points[labels == j], axis=0),
            str(j),
            ha="center",
            va="center",
            size=9,
            weight="bold",
            bbox=badge,
        )
    axes.set_xlabel(names[0], parse_math=False, color=_INK)
    axes.set_ylabel(names[1], parse_math=False, color=_INK)
    if values.shape[1] > 2:
        axes.set(xticks=[], yticks=[])
    return figure


def sizes(model: Any) -> Figure:
    """Each cluster's number of rows, or its weight."""
    amounts = to_host(model.cluster_sizes_)
    figure, axes = _figure(3.8, 4.8)
    bars = axes.barh(
        range(len(amounts)),
        amounts,
        min(0.8, 0.16 * len(amounts)),
        color=list(map(color, range(len(amounts)))),
    )
    if len(amounts) <= 25:
        axes.bar_label(
            bars, [f"{share:.1%}" for share in amounts / amounts.sum()], padding=3, size=9, color=_INK
        )
    axes.yaxis.set_major_locator(ticker.MaxNLocator(25, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_locator(ticker.MaxNLocator(4))
    axes.set(
        xlabel="rows" if amounts.dtype.kind == "i" else "weight",
        ylabel="cluster",
        ylim=(len(amounts) - 0.5, -0.5),
        xlim=(0, 1.25 * amounts.max()),
    )
    return figure


def profiles(
    model: Any, X: Any, names: Sequence[str] | None = None, sample_weight: Array | None = None
) -> Figure:
    """How far each cluster's mean lies from the overall mean, in the columns that differ most."""
    values, labels, names, _ = _read(model, X, names)
    k = len(model.cluster_centers_)
    scores = standouts(values, labels, k, sample_weight)
    shown = np.sort(np.argsort(-np.abs(scores).max(axis=0))[:_MOST_COLUMNS])
    figure, axes = _figure(min(10.4, 4.5 + 0.9 * k), 1.3 + 0.34 * len(shown))
    image = axes.imshow(scores[:, shown].T, colormaps["RdBu_r"], vmin=-2.5, vmax=2.5, aspect="auto")
    for (j, f), score in np.ndenumerate(scores[:, shown] if k <= 20 else np.empty((0, 0))):
        axes.text(
            j,
            f,
            f"{score:+.1f}",
            ha="center",
            va="center",
            size=9,
            color="white" if abs(score) > 1.5 else _INK,
        )
    axes.set_yticks(range(len(shown)), [names[f] for f in shown], parse_math=False)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(25, integer=True, min_n_ticks=1))
    axes.set_xlabel("cluster")
    figure.colorbar(image, label="standard deviations", fraction=0.04).outline.set_visible(False)
    return figure


def evidence(choice: Any) -> Figure:
    """The scores of `choose_k` against k."""
    titles = {
        "silhouette": "Silhouette (higher is better)",
        "cost": "Cost (look for a bend)",
        "calinski_harabasz": "Calinski-Harabasz (higher)",
        "davies_bouldin": "Davies-Bouldin (lower)",
    }
    figure, grid = _figure(10.4, 2.7, 1, 4)
    ks = choice.scores["k"]
    for axes, (name, title) in zip(grid, titles.items(), strict=True):
        axes.plot(
            ks,
            choice.scores[name],
            color=_INK,
            marker="o" if len(ks) < 30 else "",
            markersize=3,
            linewidth=1.2,
        )
        axes.plot(choice.best_k, choice.scores[name][ks == choice.best_k], "o", color="#ea580c", markersize=8)
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=True))
        axes.set_title(title, size=10, color=_INK)
        axes.set_xlabel("k")
    return figure
