"""A model of each kind. Run this file to write those of the current format version, once."""

from pathlib import Path

import numpy as np
import pandas as pd
from samples import B
from scipy.spatial.distance import cdist

from centroidal import KMeans, KMedoids, OnlineKMeans, SoftKMeans, StreamKMeans, load

FOLDER = Path(__file__).parent / "saved"
FRAME = pd.DataFrame(B, columns=["x", "y"])
WORDS = ["a", "to", "tea", "tiramisu", "tortillas"]


def longer(a, b):
    return abs(len(a) - len(b))


def taxi(a, b):
    return np.abs(a - b).sum()


def streamed(model):
    model.learn_many(FRAME)
    return model


# name: (how to fit it, rows to ask about, the functions to give again)
MODELS = {
    "KMeans": (lambda: KMeans(3, metric="mahalanobis", random_state=0).fit(FRAME), FRAME, {}),
    "SoftKMeans": (lambda: SoftKMeans(3, random_state=0).fit(B.astype("f4")), B, {}),
    "KMedoids": (
        lambda: KMedoids(3, metric="minkowski", metric_params={"p": 3}, random_state=0).fit(B),
        B,
        {},
    ),
    "OnlineKMeans": (lambda: streamed(OnlineKMeans(3, seed=0)), FRAME, {}),
    "StreamKMeans": (lambda: streamed(StreamKMeans(3, summary_size=10, random_state=0)), FRAME, {}),
    "function": (lambda: KMeans(3, metric=taxi, init=B[:3]).fit(B), B, {"metric": taxi}),
    "objects": (lambda: KMedoids(2, metric=longer, random_state=0).fit(WORDS), WORDS, {"metric": longer}),
    "precomputed": (
        lambda: KMedoids(3, metric="precomputed", random_state=0).fit(cdist(B, B)),
        cdist(B, B),
        {},
    ),
}


def answers(model, rows):
    methods = "predict", "transform", "predict_proba", "predict_many"
    return {name: np.asarray(getattr(model, name)(rows[:30])) for name in methods if hasattr(model, name)}


if __name__ == "__main__":
    from centroidal.archive import VERSION

    (folder := FOLDER / f"v{VERSION}").mkdir(parents=True)
    for name, (fit, rows, _) in MODELS.items():
        fit().save(folder / f"{name}.model")
        np.savez(folder / f"{name}.npz", **answers(fit(), rows))
    (folder / "commands").mkdir()
    for path in FOLDER.glob("v1/commands/*.model"):  # so the first release's labels hold for these too
        load(path).save(folder / "commands" / path.name)
