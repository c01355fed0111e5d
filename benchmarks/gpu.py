"""The GPU back end beside flash-kmeans and a plain PyTorch Lloyd, on rows that are already there."""

from .harness import OURS, Result, installed, isolated, report, timed

SHAPES = ["1000000x128x1024", "1000000x768x4096", "10000000x32x256", "100000x384x64"]
ITERATIONS = 20


def _plain_lloyd(X, centers):
    import torch

    for _ in range(ITERATIONS):
        squares = (centers * centers).sum(dim=1)
        parts = X.split(2**28 // len(centers))
        labels = torch.cat([torch.addmm(squares, part, centers.T, alpha=-2).argmin(dim=1) for part in parts])
        sums = torch.zeros_like(centers, dtype=torch.float32).index_add_(0, labels, X.float())
        sizes = labels.bincount(minlength=len(centers))[:, None]
        centers = torch.where(sizes > 0, sums / sizes, centers).to(X.dtype)
    return centers


def _fit(contender: str, shape: str, dtype: str) -> Result:
    import torch

    from centroidal import KMeans

    n, d, k = map(int, shape.split("x"))
    torch.manual_seed(0)
    means = torch.randn(k // 2, d, device="cuda") * max(0.5, 8 / d)
    X = torch.randn(n, d, device="cuda") + means[torch.randint(k // 2, (n,), device="cuda")]
    X = X.to(getattr(torch, dtype))

    def job():
        if contender == OURS:
            centers = KMeans(k, init=X[:k], max_iter=ITERATIONS, tol=0).fit(X).cluster_centers_
        elif contender == "search":
            centers = KMeans(k, effort="fast", random_state=0).fit(X).cluster_centers_
        elif contender == "torch":
            centers = _plain_lloyd(X, X[:k])
        else:
            from flash_kmeans import batch_kmeans_Euclid

            options = (
                {}
                if "default" in contender
                else {"max_iters": ITERATIONS, "init_centroids": X[None, :k].clone()}
            )
            centers = batch_kmeans_Euclid(X[None], k, **options)[1][0]
        torch.cuda.synchronize()
        return centers

    seconds, _, centers = timed(job)
    return Result(seconds, -KMeans.from_centers(centers).score(X))


def gpu(names: list[str]) -> None:
    """Twenty iterations from one start, and then whole fits. Needs a GPU, and takes NxDxK."""
    peers = ["torch", *filter(installed, ["flash_kmeans"])]
    for shape in names or SHAPES:
        for dtype in "float16", "float32":
            report(f"{shape} {dtype}, Lloyd", {c: isolated(_fit, c, shape, dtype) for c in (OURS, *peers)}, 1)
            if "flash_kmeans" in peers:
                ours, theirs = (isolated(_fit, c, shape, dtype) for c in ("search", "flash_kmeans default"))
                report(
                    f"{shape} {dtype}, a fast fit at no higher cost", {OURS: ours, "flash_kmeans": theirs}, 2
                )


SUITES = [gpu]
