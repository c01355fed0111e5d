"""Remove near-duplicate texts, comparing each only with those in its clusters, as in SemDeDup (Abbas 2023).

Dense embeddings work just as these sparse vectors do.
"""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from centroidal import KMeans

LEAST_SIMILARITY = 0.8  # the cosine from which two texts count as one

# In place of a corpus: 600 texts on 20 topics, and then copies of 200 with one word changed.
rng = np.random.default_rng(0)
originals = [[f"w{topic}x{word}" for word in rng.choice(60, 16)] for topic in rng.integers(20, size=600)]
copies = [[*words[:-1], "please"] for words in originals[:200]]
texts = [" ".join(words) for words in originals + copies]

vectors = TfidfVectorizer().fit_transform(texts)  # each of length 1
model = KMeans(20, metric="cosine", random_state=0).fit(vectors)

# Each text joins its two nearest clusters, so that a border seldom parts a pair.
clusters, _ = model.nearest(vectors, m=2)
is_repeat = np.zeros(len(texts), bool)
for cluster in range(model.n_clusters):
    members = np.flatnonzero((clusters == cluster).any(axis=1))
    similarities = (vectors[members] @ vectors[members].T).toarray()
    is_repeat[members] |= np.tril(similarities >= LEAST_SIMILARITY, -1).any(axis=1)  # of an earlier text

print(f"kept {np.count_nonzero(~is_repeat)} of {len(texts)} texts")
