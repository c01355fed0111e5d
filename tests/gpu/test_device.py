"""Labels, sums and the promises, on the Triton kernels."""

import pickle

import numpy as np
import pytest
import reference
import torch
from hypothesis import given
from samples import B, U, blobs, column, run_python, y
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score as ari
from test_labels import hard_inputs, near_ties

import centroidal
from centroidal import KMeans
from centroidal.arrays import to_host
from centroidal.assign import gpu as gpu_assigner
from centroidal.blocks.gpu import GpuBlock
from centroidal.kernels.gpu import codes
from centroidal.metrics.table import EUCLIDEAN

TYPES = [torch.float64, torch.float32, torch.float16, torch.bfloat16, torch.int8]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the interpreter computes in NumPy


def make(k=3, **options):
    return KMeans(k, **{"device": "cuda", "random_state": 0, **options})


def assigner_of(X, device):
    return gpu_assigner.GpuAssigner(GpuBlock(torch.tensor(X, device=device)), EUCLIDEAN)


@given(hard_inputs())
def test_labels_are_exact(device, case):
    X, centers, _ = case
    np.testing.assert_array_equal(assigner_of(X, device).labels(centers), reference.labels(X, centers))


def test_too_small_a_bound_is_caught(device, monkeypatch):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(20, 24))
    X, encode = near_ties(rng, 300, centers), codes.encode_rows
    assert (assigner_of(X, device).labels(centers) == reference.labels(X, centers)).all()

    def understate(*args):
        rows = encode(*args)
        rows.terms[1] *= 0.01
        return rows

    monkeypatch.setattr(codes, "encode_rows", understate)
    assert (assigner_of(X, device).labels(centers) != reference.labels(X, centers)).any()


def test_ordinary_rows_are_settled_on_the_device(device, monkeypatch):
    X = np.random.default_rng(0).normal(size=(600, 70))
    X[0] *= 1e8
    centers = np.vstack([X[:300], X[:5]]) * 0.3
    monkeypatch.setattr(gpu_assigner, "label_rows", None)
    assigner = assigner_of(X, device)
    np.testing.assert_array_equal(assigner.labels(centers), reference.labels(X, centers))
    order = reference.costs(X, centers[:300]).argsort(axis=1)[:, :2]
    assert (assigner.few_nearest(centers[:300], 2) == order).mean() > 0.97


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_lloyd_matches_the_cpu(dtype, metric, gpu, device):
    X = torch.tensor(blobs(700, 37, 2, 1.0)[0] * 9, device=device).to(dtype)
    X[5] = 0
    weights = np.random.default_rng(0).integers(4, size=len(X))
    options = {"init": to_host(X[:3]), "max_iter": 3, "metric": metric}
    model = make(**options).fit(X, sample_weight=torch.tensor(weights))
    expected = KMeans(3, **options).fit(to_host(X), sample_weight=weights)
    for result in model.labels_, model.cluster_centers_, model.predict(X), model.transform(X):
        assert result.device == device
    np.testing.assert_array_equal(to_host(model.labels_), expected.labels_)
    np.testing.assert_allclose(to_host(model.cluster_centers_), expected.cluster_centers_, atol=1e-6)
    np.testing.assert_allclose(to_host(model.transform(X)), expected.transform(to_host(X)), rtol=1e-5)
    assert model.inertia_ == pytest.approx(expected.inertia_, rel=1e-6)
    for found, wanted in zip(model.nearest(X, 2), expected.nearest(to_host(X), 2), strict=True):
        assert found.device == device
        np.testing.assert_allclose(to_host(found), wanted, rtol=1e-5)


def test_results_agree_and_repeat(gpu):
    X = (blobs(403, 7, 6, 1.5)[0] + 100).astype("f4")
    before, model = X.copy(), make(6).fit(X)
    labels = model.labels_
    np.testing.assert_array_equal(labels, reference.labels(X, model.cluster_centers_))
    np.testing.assert_array_equal(labels, pickle.loads(pickle.dumps(model)).predict(X))
    np.testing.assert_array_equal(model.cluster_sizes_, np.sort(np.bincount(labels))[::-1])
    assert model.inertia_ == pytest.approx(reference.inertia(X, model.cluster_centers_), rel=1e-12)
    assert model.score(X) == pytest.approx(-model.inertia_, rel=1e-12)
    assert model.inertia_ < 1.005 * KMeans(6, random_state=0).fit(X).inertia_
    np.testing.assert_array_equal(make(6).fit(X).cluster_centers_, model.cluster_centers_)
    np.testing.assert_array_equal(X, before)


def test_units_do_not_matter(gpu):
    labels = make(effort="fast").fit_predict(B)
    assert ari(y, labels) == 1
    for rows in np.ldexp(B, -600), np.ldexp(B, 600):
        np.testing.assert_array_equal(make(effort="fast").fit_predict(rows), labels)
    assert ari(y, make(effort="fast").fit_predict((B * 10 + [5e5, 5e6]).astype("f4"))) == 1
    far = make(2, init=column([1, 11]) + 1.7e9).fit(column([0, 1, 2, 10, 11, 12]) + 1.7e9)
    assert far.transform([[1.7e9], [0]]).tolist() == [[1, 11], [1.7e9 + 1, 1.7e9 + 11]]


def test_no_cluster_is_empty_or_invented(gpu):
    assert make(init=column([-1, 2, 1])).fit(column([2, 0, 3, 0, 0])).inertia_ == 0
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        model = make(4).fit(np.repeat([[0.1, 0.7], [5, 0.3]], 10, axis=0))
    assert set(map(tuple, model.cluster_centers_)) == {(0.1, 0.7), (5, 0.3)}


def test_the_search_runs_on_the_device(gpu, monkeypatch):
    X = U(2500)
    X[[7, 900, 2499]] += 1e4
    monkeypatch.setattr("centroidal.assign.dense.DenseAssigner.fill_table", None)
    monkeypatch.setattr("centroidal.assign.dense.DenseAssigner.few_nearest", None)
    assert make(2, effort="fast").fit(X).cluster_sizes_.tolist() == [2497, 3]


def test_rows_too_large_for_the_device_go_in_blocks(gpu, monkeypatch):
    X, sent, send = blobs(900, 5, 4)[0], [], gpu.Gpu.send
    monkeypatch.setattr("centroidal.data.stores.CHUNK_VALUES", 1000)
    monkeypatch.setattr(gpu.Gpu, "room", lambda self: 20_000)
    monkeypatch.setattr(gpu.Gpu, "send", lambda self, rows: sent.append(len(rows)) or send(self, rows))
    model, expected = make(4, init=X[:4]).fit(X), KMeans(4, init=X[:4]).fit(X)
    assert max(sent) == 200
    np.testing.assert_array_equal(model.labels_, expected.labels_)
    np.testing.assert_allclose(model.cluster_centers_, expected.cluster_centers_, rtol=1e-12)
    assert make(4, effort="fast").fit(X).inertia_ == pytest.approx(expected.inertia_)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_nan_is_located(metric, gpu, device):
    X = torch.tensor(B, device=device, dtype=torch.bfloat16)
    X[211, 1] = torch.nan
    with pytest.raises(ValueError, match="NaN at row 211, column 1"):
        make(metric=metric).fit(X)
    with pytest.raises(ValueError, match="NaN at row 211, column 1"):
        KMeans.from_centers(B[:3], device="cuda", metric=metric).predict(X)


def test_what_a_gpu_cannot_do_is_refused(gpu):
    with pytest.raises(ValueError, match='"euclidean" or "cosine"'):
        make(metric="manhattan").fit(B)


def test_a_missing_gpu_is_named():
    with pytest.raises(RuntimeError, match="CUDA GPUs"):
        make(device="cuda:99").fit(B)


@pytest.mark.parametrize("name", ["KMeans", "SoftKMeans", "KMedoids"])
def test_cpu_tensors_work_as_arrays_do(name, tmp_path):
    X, kind = torch.tensor(B, requires_grad=True), getattr(centroidal, name)
    model, expected = kind(3, random_state=0).fit(X), kind(3, random_state=0).fit(B)
    assert torch.equal(model.cluster_centers_, torch.tensor(expected.cluster_centers_))
    assert torch.equal(model.predict(X), torch.tensor(expected.labels_))
    model.save(tmp_path / "model")
    for other in model, centroidal.load(tmp_path / "model"):
        np.testing.assert_array_equal(other.transform(B), expected.transform(B))
    assert centroidal.OnlineKMeans.from_model(model).predict_many(X).tolist() == expected.labels_.tolist()


COMPILE = """
import types, numpy as np, torch, triton
from triton.backends.compiler import GPUTarget
from centroidal.kernels.gpu import calls, codes, programs

triton.runtime.driver.set_active(types.SimpleNamespace(
    get_current_device=lambda: 0,
    get_current_stream=lambda device: 0,
    get_current_target=lambda: GPUTarget("cuda", 90, 32),
))

def compile_only(name, grid, *args):
    ptx = getattr(programs, name).warmup(*args, grid=grid, **calls.options_for(name)).asm["ptx"]
    print(name, ".target sm_90" in ptx, "mma" in ptx, "atom." in ptx)
    if name == "screen":
        args[5].fill_(1)  # every row is in doubt

calls.launch = compile_only
for n, dtype in (48, torch.float32), (1, torch.float16), (37, torch.bfloat16):
    X, shift = torch.eye(n, dtype=dtype), torch.zeros(n, dtype=torch.float64)
    centers, rows = X.double(), torch.arange(n)
    calls.label(X, codes.encode_rows(X, shift, 1.0), centers, codes.encode_centers(centers, shift, 1.0), 1.0)
    calls.measure(X, rows, centers, rows, 1.0)
    with np.errstate(all="ignore"):
        calls.find_means(X, shift + 1, rows.int(), n, 1.0)
"""


def test_the_programs_compile_for_sm_90(tmp_path):
    """Through Triton's own launcher, which specializes on sizes of 1 and on multiples of 16."""
    lines = run_python(COMPILE, TRITON_INTERPRET="0", TRITON_CACHE_DIR=str(tmp_path)).splitlines()
    uses_tensor_cores = {"screen": True, "recheck": True, "measure": False, "add_runs": False}
    assert lines == [f"{name} True {uses} False" for name, uses in uses_tensor_cores.items()] * 3


def test_a_far_cell_takes_one_cluster(gpu):
    rows = torch.tensor(np.vstack([B[:60], [1e300, 0]]))
    model = make(4, effort="fast").fit(rows)
    assert ari([*y[:60], 3], to_host(model.labels_)) == 1
    assert model.inertia_ == pytest.approx(KMeans(3).fit(B[:60]).inertia_)
    np.testing.assert_array_equal(to_host(model.transform(rows)).argmin(axis=1), to_host(model.labels_))
