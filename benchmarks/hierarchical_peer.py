"""Time hierarchical SuperKMeans: `python hierarchical_peer.py ROWS.npy K OUT.npz`.

It is a script of its own, so that it can run under another Python, for which SuperKMeans has a wheel.
"""

import sys
import time

import numpy as np
from superkmeans import SuperKMeans

rows_path, k, out_path = sys.argv[1:]
X = np.load(rows_path)
start = time.perf_counter()
model = SuperKMeans(int(k), X.shape[1], hierarchical=True, seed=0)
centers = model.train(X)
trained = time.perf_counter()
labels = model.assign(X, centers)
np.savez(out_path, centers=centers, labels=labels, train=trained - start, whole=time.perf_counter() - start)
