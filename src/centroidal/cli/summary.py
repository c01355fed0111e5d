"""The clusters in words and figures, for the terminal, for JSON and for the report."""

import itertools
from typing import IO, Any

import numpy as np

from ..arrays import Array
from ..profiles import standouts
from ..tables.learning import Matrix
from ..tables.wording import counted, printable
from .options import FitOptions

_NOTABLE = 0.4  # standard deviations from the overall mean
_MOST_TRAITS = 3
_MOST_SHOWN = 24  # columns of the centers that the terminal shows


def figure(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def _traits(names: list[str], scores: Array) -> list[dict[str, Any]]:
    notable = [
        f for f in np.argsort(-np.abs(scores), kind="stable")[:_MOST_TRAITS] if abs(scores[f]) >= _NOTABLE
    ]
    return [{"column": names[f], "deviations": round(float(scores[f]), 6)} for f in notable]


def in_words(traits: list[dict[str, Any]]) -> str:
    phrases = (
        f"{'high' if t['deviations'] > 0 else 'low'} {t['column']} ({t['deviations']:+.1f} sd)"
        for t in traits
    )
    return ", ".join(phrases) or "near the average in every column"


def summarize(model: Any, matrix: Matrix, options: FitOptions, choice: Any) -> dict[str, Any]:
    k = model.n_clusters
    preparation = matrix.preparation
    names = preparation.features
    numbers = np.flatnonzero(matrix.usable)
    scores, sizes = (
        standouts(matrix.X, model.labels_, k, matrix.weights),
        np.bincount(model.labels_, minlength=k),
    )
    centers = [
        [float(f"{value:.12g}") for value in center] for center in preparation.restore(model.cluster_centers_)
    ]
    clusters = [
        {
            "cluster": j,
            "size": int(sizes[j]),
            **({} if matrix.weights is None else {"weight": float(model.cluster_sizes_[j])}),
            "share": float(model.cluster_sizes_[j] / model.cluster_sizes_.sum()),
            "center": dict(zip(names, centers[j], strict=True)),
            "traits": _traits(names, scores[j]),
            "typical_row": int(numbers[model.exemplars_[j]]) + 1 if model.exemplars_[j] >= 0 else None,
        }
        for j in range(k)
    ]
    summary = {
        "k": k,
        "method": options.method,
        "metric": options.metric,
        "rows": len(matrix.usable),
        "unlabeled": len(matrix.usable) - len(numbers),
        "cost": model.inertia_ if np.isfinite(model.inertia_) else None,
        "used": [column.name for column in preparation.columns],
        "left_out": matrix.left_out,
        "filled": matrix.filled,
        "scaled": list(itertools.compress(names, preparation.is_scaled)),
        "clusters": clusters,
    }
    if choice is not None:
        table = {
            name: [value if np.isfinite(value) else None for value in values.tolist()]
            for name, values in choice.scores.items()
        }
        summary["choice"] = {"clear": choice.clear, "scores": table}
    return summary


def show(summary: dict[str, Any], file: IO[str]) -> None:
    print(
        f"{counted(summary['k'], 'cluster')} in {counted(summary['rows'] - summary['unlabeled'], 'row')}",
        file=file,
    )
    for cluster in summary["clusters"]:
        share = f"{cluster['share']:.1%}{' of the weight' * ('weight' in cluster)}"
        print(
            f"\nCluster {cluster['cluster']}: {counted(cluster['size'], 'row')} ({share}), "
            f"{printable(in_words(cluster['traits']))}",
            file=file,
        )
        center = {
            printable(name): figure(value) for name, value in list(cluster["center"].items())[:_MOST_SHOWN]
        }
        left, right = max(map(len, center)), max(10, *map(len, center.values()))
        for name, value in center.items():
            print(f"    {name:<{left}}  {value:>{right}}", file=file)
        if (hidden := len(cluster["center"]) - _MOST_SHOWN) > 0:
            print(f"    and {hidden} more, which --json gives", file=file)
