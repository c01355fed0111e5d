"""The plot of time against cost."""

from pathlib import Path

from matplotlib.figure import Figure

from .harness import OURS, Result

MARKS = {
    OURS: ("*", "#c2410c", 240),
    f"{OURS} fast": ("*", "#fb923c", 200),
    "scikit-learn": ("o", "#1d4ed8", 50),
    "intelex": ("s", "#0e7490", 45),
    "minibatch": ("v", "#7c3aed", 50),
    "faiss": ("D", "#15803d", 40),
    "superkmeans": ("P", "#525252", 55),
    "superkmeans hierarchical": ("X", "#a3a3a3", 55),
}
TOP = 1.16  # a cost above this is drawn at the top, with its figure


def draw(results: dict[str, dict[str, Result]], path: Path = Path("out/frontier.png")) -> None:
    figure = Figure(figsize=(11, 6.2), layout="constrained")
    handles = {}
    for axes, (name, runs) in zip(figure.subplots(2, 3).flat, results.items(), strict=False):
        for contender, run in runs.items():
            cost = run.cost / runs["scikit-learn"].cost
            marker, color, size = MARKS[contender]
            handles[contender] = axes.scatter(run.seconds, min(cost, TOP), size, color, marker=marker)
            if cost > TOP:
                axes.annotate(
                    f"{cost:.3g}",
                    (run.seconds, TOP),
                    (0, -15),
                    textcoords="offset points",
                    ha="center",
                    size=8,
                )
        axes.axhline(1, color="#d4d4d4", zorder=0)
        axes.set(title=name, xscale="log")
        axes.margins(0.12)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("seconds to fit and label every row")
    figure.supylabel("cost relative to scikit-learn's (lower is better)")
    figure.legend(
        handles.values(),
        handles,
        loc="outside upper center",
        ncols=8,
        frameon=False,
        columnspacing=0.8,
        handletextpad=0.1,
    )
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=110)
    print(f"wrote {path}")
