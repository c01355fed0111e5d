"""Each library's way to fit hard k-means and label every row."""

import numpy as np


def estimator(contender: str):
    if contender == "centroidal":
        from centroidal import KMeans
    elif contender == "intelex":
        from sklearnex.cluster import KMeans
    elif contender == "minibatch":
        from sklearn.cluster import MiniBatchKMeans as KMeans
    else:
        from sklearn.cluster import KMeans
    return KMeans


def fit(contender: str, X, k: int, seed: int = 0, init=None, iterations: int = 20, **options):
    """Centers and labels: from the contender's defaults, or by Lloyd's iterations from `init`."""
    if contender == "faiss":
        import faiss

        X = np.ascontiguousarray(X, np.float32)
        if init is not None:
            options = {"niter": iterations, "max_points_per_centroid": len(X)}
        model = faiss.Kmeans(X.shape[1], k, seed=seed, min_points_per_centroid=1, **options)
        model.train(X, init_centroids=None if init is None else init.astype(np.float32))
        return model.centroids, model.assign(X)[1]
    if contender.startswith("superkmeans"):
        from superkmeans import SuperKMeans

        X = np.ascontiguousarray(X, np.float32)
        if init is not None:  # it takes no start, so it gets the same rows and iterations
            options = {"iters": iterations, "sampling_fraction": 1.0, "early_termination": False}
            options["max_points_per_cluster"] = len(X)
        model = SuperKMeans(k, X.shape[1], hierarchical="hierarchical" in contender, seed=seed, **options)
        centers = model.train(X)
        return centers, model.assign_training_points(X, centers)
    if init is not None:
        options |= {"init": init, "n_init": 1, "max_iter": iterations, "tol": 0}
    model = estimator(contender)(k, random_state=seed, **options).fit(X)
    return model.cluster_centers_, model.labels_


def predictor(contender: str, X, centers):
    """A function that labels rows at the given centers."""
    if contender == "faiss":
        import faiss

        index = faiss.IndexFlatL2(X.shape[1])
        index.add(centers.astype(np.float32))
        return lambda rows: index.search(np.ascontiguousarray(rows, np.float32), 1)[1][:, 0]
    model = estimator(contender)(len(centers), init=centers, n_init=1, max_iter=1)
    return model.fit(np.tile(centers, (2, 1))).predict
