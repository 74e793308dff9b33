"""The command line, as its users call it."""

import json

import numpy as np
import pandas as pd
import pytest

from sosprog.cli import main
from sosprog.problems.sparse_pca import spiked_wishart

from reference import sparse_eigenvalue

SAMPLES = pd.DataFrame(
    np.random.default_rng(0).normal(size=(12, 4)) * [1, 10, 100, 0.1],
    columns=["height", "mass", "price", "café"],
)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        assert main(arguments) == status
        captured = capsys.readouterr()
        return captured.err if status == 2 else captured.out

    return call


def test_sparse_pca_names_its_columns_and_standardizes(run):
    SAMPLES.to_csv("samples.csv", sep=";", decimal=",")
    SAMPLES.cov().to_csv("covariance.csv")
    assert "price" in run("sparse-pca", "samples.csv", "-k", "1")
    for given in (["samples.csv"], ["covariance.csv", "--covariance"]):
        found = json.loads(run("sparse-pca", *given, "-k", "2", "--standardize", "--json"))
        assert found["value"] == pytest.approx(sparse_eigenvalue(SAMPLES.corr().to_numpy(), 2))
        assert found["names"] == SAMPLES.columns[found["support"]].tolist()


def test_sparse_pca_asks_where_the_table_leaves_doubt(run):
    SAMPLES.cov().to_csv("square.csv")
    SAMPLES.assign(mass=0.1).to_csv("samples.csv")
    assert "Pass --covariance" in run("sparse-pca", "square.csv", "-k", "2", status=2)
    assert "proved" in run("sparse-pca", "square.csv", "-k", "2", "--samples")
    assert "12 rows" in run("sparse-pca", "samples.csv", "-k", "2", "--covariance", status=2)
    assert "mass has no" in run("sparse-pca", "samples.csv", "-k", "2", "--standardize", status=2)
    assert "absent.csv: No such file" in run("sparse-pca", "absent.csv", "-k", "2", status=2)


@pytest.mark.parametrize("method", ["pairs", "basic-sdp", "svd-2", "low-degree"])
def test_other_methods_find_a_strong_spike(run, method):
    samples, planted = spiked_wishart(60, 12, 6, 30.0, seed=0)
    np.save("samples.npy", samples)
    found = json.loads(run("sparse-pca", "samples.npy", "-k", "6", "--method", method, "--json"))
    assert found["support"] == np.flatnonzero(planted).tolist()
    assert found["bound"] >= sparse_eigenvalue(np.cov(samples.T), 6) * (1 - 1e-12)
