"""Reduce a photograph to 64 colors, beside scikit-learn. Writes out/colors.png."""

import time
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn import cluster, datasets

from centroidal import KMeans

photo = datasets.load_sample_image("china.jpg")
pixels = photo.reshape(-1, 3)

print("A first fit compiles the kernels, once for each install...")
KMeans(64).fit(pixels)
for name, kind in ("centroidal", KMeans), ("scikit-learn", cluster.KMeans):
    start = time.perf_counter()
    model = kind(64, random_state=0).fit(pixels)
    print(f"{name:<13}{time.perf_counter() - start:6.2f} s   cost {model.inertia_:,.0f}")
    if kind is KMeans:
        reduced = model.cluster_centers_.round().astype(np.uint8)[model.labels_]

Path("out").mkdir(exist_ok=True)
Image.fromarray(np.hstack([photo, reduced.reshape(photo.shape)])).save("out/colors.png")
print("wrote out/colors.png: the photograph, and beside it in 64 colors")
