"""Inputs that many tests share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

y = np.tile(np.arange(3), 100)
B = np.array([[0, 0], [10, 0], [0, 10]])[y] + np.random.default_rng(0).normal(size=(300, 2))
B.flags.writeable = False


def U(n):
    return np.random.default_rng(1).uniform(size=(n, 2))


def column(values):
    return np.array(values, float)[:, None]


def blobs(n, d, k, spread=4.0, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.arange(n) % k
    return rng.normal(size=(k, d))[truth] * spread + rng.normal(size=(n, d)), truth


def sheet(n, d, latent=5, seed=0):
    """Rows near a curved sheet of a few dimensions, as images and embeddings are."""
    rng = np.random.default_rng(seed)
    return np.tanh(rng.normal(size=(n, latent)) @ rng.normal(size=(latent, d)) / 3) + 0.02 * rng.normal(
        size=(n, d)
    )


def public(name):
    """A file of the public data, or a skipped test."""
    path = Path(os.environ.get("CENTROIDAL_DATA", "missing")) / name
    if not path.exists():
        pytest.skip(f"CENTROIDAL_DATA does not hold {name}")
    return path


def run_python(code, **environment):
    """What a new interpreter prints for `code`, which must succeed."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
