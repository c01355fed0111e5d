"""Build a faiss inverted-file (IVF) index on centroidal's centers. It needs `pip install faiss-cpu`."""

import faiss
import numpy as np

from centroidal import KMeans

# In place of embeddings: points near a curved sheet of 8 dimensions, in 64 columns.
rng = np.random.default_rng(0)
vectors = np.tanh(rng.normal(size=(20_200, 8)) @ rng.normal(size=(8, 64)) / 3).astype(np.float32)
queries, vectors = vectors[:200], vectors[200:]
lists = 512

model = KMeans(lists, effort="fast", random_state=0).fit(vectors)

# An index whose quantizer already holds its centers needs no training.
quantizer = faiss.IndexFlatL2(vectors.shape[1])
quantizer.add(model.cluster_centers_)
index = faiss.IndexIVFFlat(quantizer, vectors.shape[1], lists)
index.add(vectors)

index.nprobe = 16
_, found = index.search(queries, 10)
truth, _ = KMeans.from_centers(vectors).nearest(queries, m=10)
recall = (found[:, :, None] == truth[:, None, :]).any(axis=1).mean()
probed, _ = model.nearest(queries, m=index.nprobe)
scanned = model.cluster_sizes_[probed].sum(axis=1).mean()
print(f"recall at 10: {recall:.3f}, from {scanned:.0f} of {len(vectors)} vectors")
