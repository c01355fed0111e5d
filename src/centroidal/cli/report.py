"""One self-contained HTML page about a clustering."""

import io
import re
import warnings
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np

import centroidal

from .. import plot
from ..files import replacing
from ..tables.learning import Matrix
from ..tables.table import Table
from ..tables.wording import counted, printable
from .summary import figure, in_words

_MOST_COLUMNS = 30
_LONGEST_CELL = 60  # characters that are shown
_SURVEYED = 20_000  # rows that the evidence is drawn from, when k was given
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1e293b;
  max-width: 1040px; margin: 2.5em auto; padding: 0 1.2em }
h1 { font-size: 1.8em; margin: 0; overflow-wrap: anywhere } h2 { font-size: 1.2em; margin: 2em 0 .2em }
p, li { color: #475569; margin: .2em 0 .8em } li { margin: 0 }
svg { max-width: 100%; height: auto } .pair { display: flex; flex-wrap: wrap; gap: 1.5em }
.wide { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .35em .8em; border-bottom: 1px solid #e2e8f0; text-align: right; white-space: nowrap }
th { color: #64748b; font-weight: 600; white-space: normal; vertical-align: bottom }
.traits td:last-child, .traits th:last-child { text-align: left; white-space: normal }
td:first-child, th:first-child { text-align: left; padding-left: 0 }
i { display: inline-block; width: .75em; height: .75em; border-radius: 50%; margin-right: .5em }
.doubt { background: #fff7ed; border-left: 3px solid #ea580c; padding: .5em 1em; color: #7c2d12 }
"""


def _text(value: object) -> str:
    return escape(printable(value))


def _svg(picture: Any) -> str:
    """Text is left to the browser, which has fonts for every script."""
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "centroidal"}),
        warnings.catch_warnings(action="ignore"),
    ):
        picture.savefig(
            out := io.StringIO(), format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    return re.sub(r"^.*?(?=<svg)", "", out.getvalue(), count=1, flags=re.DOTALL)


def _table(header: Iterable[str], rows: Iterable[tuple[int, Iterable[str]]], style: str = "") -> str:
    """Each row is led by its cluster."""
    head = "".join(f"<th>{_text(name)}</th>" for name in ["cluster", *header])
    body = []
    for j, cells in rows:
        rest = "".join(f"<td>{_text(cell)}</td>" for cell in cells)
        body.append(f'<tr><td><i style="background: {plot.color(j)}"></i>{j}</td>{rest}</tr>')
    return f'<div class="wide"><table class="{style}"><tr>{head}</tr>{"".join(body)}</table></div>'


def _evidence(matrix: Matrix, model: Any, choice: Any) -> str:
    k, text = model.n_clusters, f"The orange dot marks k={model.n_clusters}, which has the best silhouette."
    if choice is None:
        rows = np.random.default_rng(0).permutation(len(matrix.X))[:_SURVEYED]
        ks = range(max(2, k - 10), min(max(k + 5, 10), len(rows) - 1) + 1)
        try:
            weights = None if matrix.weights is None else matrix.weights[rows]
            with warnings.catch_warnings(action="ignore"):
                choice = centroidal.choose_k(
                    matrix.X[rows], ks, sample_weight=weights, metric=model.metric, random_state=0
                )
        except ValueError:
            return f"<p>k={k} was given. No other k can be scored for this metric or so few rows.</p>"
        choice = choice._renumbered(np.flatnonzero(matrix.usable)[rows] + 1)
        text = f"k={k} was given. The orange dot marks the best silhouette nearby, at k={choice.best_k}."
    doubts = "".join(f'<p class="doubt">{_text(note)}</p>' for note in choice.notes)
    return f"<p>{text}</p>{doubts}{_svg(plot.evidence(choice))}"


def _typical_rows(table: Table, clusters: list[dict[str, Any]]) -> list[tuple[int, list[str]]]:
    numbers = {c["cluster"]: c["typical_row"] for c in clusters if c["typical_row"]}
    shown = range(min(len(table.names), _MOST_COLUMNS))
    rows = table.rows([number - 1 for number in numbers.values()], shown)
    return [
        (cluster, [f"{number:,}", *(cell[:_LONGEST_CELL] for cell in cells)])
        for (cluster, number), cells in zip(numbers.items(), rows, strict=True)
    ]


def write_report(
    path: Path, source: str, table: Table, matrix: Matrix, model: Any, summary: dict[str, Any], choice: Any
) -> None:
    clusters = summary["clusters"]
    names = list(map(printable, matrix.preparation.features))
    X = np.asarray(matrix.X)
    title = _text(
        f"{counted(summary['k'], 'cluster')} in {'standard input' if source == '-' else Path(source).name}"
    )
    overview = (
        (c["cluster"], [f"{c['size']:,}", f"{c['share']:.1%}", in_words(c["traits"])]) for c in clusters
    )
    centers = ((c["cluster"], map(figure, list(c["center"].values())[:_MOST_COLUMNS])) for c in clusters)
    typical = _typical_rows(table, clusters)
    notes = "".join(f"<li>{_text(note)}</li>" for note in summary["notes"])
    flat = matrix.preparation.restore(X) if len(names) <= 2 else None
    page = f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{title}</title><style>{_STYLE}</style></head><body>
<h1>{title}</h1>
<p>{counted(summary["rows"] - summary["unlabeled"], "row")},
compared on {counted(len(summary["used"]), "column")} by {_text(summary["metric"])} distance.
"sd" counts standard deviations from the average row.</p>
{_table(["rows", "share", "what sets it apart"], overview, "traits")}
<h2>Map and sizes</h2>
<p>Each dot is a row.{" Clusters that overlap in this flat view may still lie apart." * (flat is None)}</p>
<div class="pair">{_svg(plot.scatter(model, X, names, flat))}{_svg(plot.sizes(model))}</div>
<h2>Profiles</h2><p>Red is above the average row, and blue is below it.</p>
{_svg(plot.profiles(model, X, names, matrix.weights))}
<h2>Centers</h2><p>In the table's own units.</p>
{_table(names[:_MOST_COLUMNS], centers)}
<h2>Typical rows</h2><p>The row nearest each center, as it stands in the table.</p>
{_table(["row", *table.names[:_MOST_COLUMNS]], typical)}
<h2>How many clusters?</h2>{_evidence(matrix, model, choice)}
<h2>How the table was prepared</h2><ul>{notes}</ul>
</body></html>
"""
    with replacing(path) as draft:
        draft.write_text(page, "utf-8")
