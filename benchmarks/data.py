"""Workloads. Public data is read from the folder that CENTROIDAL_DATA names."""

import os
from pathlib import Path

import numpy as np

# name: (file, k, a generated stand-in of the same shape)
WORKLOADS = {
    "pixels": ("speed/image_retina.npz", 64, "blobs-1990921x3x64"),
    "cities": ("speed/geonames_cities.npz", 256, "blobs-234908x2x256"),
    "kdd": ("speed/kddcup99_10pct.npz", 50, "blobs-494021x35x50"),
    "fashion10": ("fashion.npy", 10, "blobs-70000x784x10"),
    "fashion256": ("fashion.npy", 256, "blobs-70000x784x256"),
    "sentences": ("sentences.npy", 1024, "blobs-50000x384x1024"),
}
SIX = list(WORKLOADS)


def find(name: str) -> Path | None:
    folders = [os.environ.get("CENTROIDAL_DATA"), Path.home() / ".cache/centroidal-data"]
    return next((p for f in folders if f and (p := Path(f) / name).exists()), None)


def need(name: str) -> Path:
    if (path := find(name)) is None:
        raise SystemExit(f"{name} was not found. Set CENTROIDAL_DATA to the folder that holds it.")
    return path


def resolve(name: str) -> str:
    """The workload itself if its file is at hand, and otherwise its stand-in."""
    return WORKLOADS[name][2] if name in WORKLOADS and not find(WORKLOADS[name][0]) else name


def load(name: str, dtype: str = "float64"):
    """Rows and k, for a named workload, `set:k` (as in mssc/letter:26), or `kind-NxDxK`.

    The kinds are `blobs`, which overlap and number about k/2, and `noise`, which has no clusters.
    """
    if name.startswith("news"):
        from scipy.sparse import load_npz
        from sklearn.feature_extraction.text import TfidfTransformer

        counts = load_npz(need("speed/20newsgroups_counts.npz"))
        return TfidfTransformer().fit_transform(counts).astype(dtype), int(name[4:])
    if name in WORKLOADS or ":" in name:
        file, k = WORKLOADS[name][:2] if name in WORKLOADS else name.replace(":", ".npz:").split(":")
        X = np.load(need(file))
        return np.ascontiguousarray(X["X"] if file.endswith("npz") else X, dtype), int(k)
    kind, shape = name.split("-")
    n, d, k = map(int, shape.split("x"))
    rng = np.random.default_rng(n + d + k)
    X = rng.standard_normal((n, d), dtype=dtype)
    if kind == "blobs":
        centers = rng.standard_normal((k // 2 + 1, d), dtype=dtype) * max(0.5, 8 / d)
        X += centers[rng.integers(len(centers), size=n)]
    return X, k


def start(X, k: int, seed: int = 0) -> np.ndarray:
    """k random rows, as a dense `init`."""
    rows = X[np.random.default_rng(seed).choice(X.shape[0], k, replace=False)]
    return rows.toarray() if hasattr(rows, "toarray") else rows


def cost(X, centers, labels) -> float:
    """The squared distances of all the rows to their centers, summed in float64."""
    centers = np.asarray(centers, np.float64)
    if hasattr(X, "toarray"):
        X = X.astype(np.float64)
        dots = (X @ centers.T)[np.arange(X.shape[0]), labels]
        return float(X.multiply(X).sum() - 2 * dots.sum() + (centers**2).sum(1)[labels].sum())
    parts = (slice(a, a + 4096) for a in range(0, len(X), 4096))
    return float(sum(((X[part] - centers[labels[part]]) ** 2).sum() for part in parts))
