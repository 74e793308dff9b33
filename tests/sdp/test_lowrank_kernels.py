"""The low-rank solver's gradient is the same on any number of threads, compiled or not."""

import threading

import numpy as np
import pytest

import sosprog as sos
from sosprog.numerics import blas_thread_count, parallel_map
from sosprog.problems.sparse_pca import system_a
from sosprog.sdp.backends.lowrank import operators, parameters
from sosprog.sdp.backends.lowrank.lagrangian import Lagrangian
from sosprog.sdp.backends.lowrank.scaled import ScaledProgram

from reference import noise_covariance, sparse_eigenvalue


@pytest.fixture(params=["whole", "divided", "compiled"])
def division(request, monkeypatch):
    """Treats small programs as large ones are treated."""
    monkeypatch.setattr(parameters, "PANEL_WIDTHS", (6, 6))
    if request.param != "whole":
        monkeypatch.setattr(parameters, "LEAST_SHARE", 100)
        monkeypatch.setattr(operators, "blas_thread_count", lambda: 3)
    if request.param == "compiled":
        monkeypatch.setattr(parameters, "LEAST_COMPILED", 0)
        monkeypatch.setattr(parameters, "THREADED_SIDE", 0)


def with_localizers():
    x = sos.variables("x", 7)
    form = np.random.default_rng(0).standard_normal((7, 7))
    system = sos.System(x @ x <= 1, x[0] * x[1] == 0, x[2:] >= -0.5)
    return system.relax(minimize=x @ form @ x + x.sum(), degree=4).sdp


def with_few_ties():
    x = sos.variables("x", 60)
    form = np.random.default_rng(0).standard_normal((60, 60))
    return sos.System(x**2 == 1).relax(minimize=x @ form @ x, degree=2).sdp


@pytest.mark.parametrize("make", [with_localizers, with_few_ties])
def test_the_gradient_against_dense_least_squares(division, make, monkeypatch):
    monkeypatch.setattr(parameters, "PULL", 0)
    sdp, generator = make(), np.random.default_rng(1)
    program = ScaledProgram(sdp)
    factors = [generator.standard_normal((s.count, s.side, 3)) for s in program.stacks]
    blocks = np.concatenate([(factor @ factor.mT).ravel() for factor in factors])
    A = np.vstack(
        [
            family.entries.toarray()[family.unpack(np.arange(family.entries.shape[0])).ravel()]
            for family in sdp.families
        ]
    )
    A /= program.block_unit
    rest = blocks - A[:, 0]
    residual = rest - A[:, 1:] @ np.linalg.solve(A[:, 1:].T @ A[:, 1:], A[:, 1:].T @ rest)
    ends = np.cumsum([len(factor) * factor.shape[1] ** 2 for factor in factors])
    expected = [
        part.reshape(len(factor), factor.shape[1], -1) @ factor
        for part, factor in zip(np.split(residual, ends), factors, strict=False)
    ]
    with parallel_map(3) as each:
        dual = np.zeros(program.double.length)
        lagrangian = Lagrangian(program, program.tied_part(), dual, 1.0, factors, each)
        found = lagrangian.gradient(np.concatenate(factors, axis=None))
    assert found == pytest.approx(np.concatenate(expected, axis=None), abs=1e-6)


def test_a_solve_is_right_and_leaves_no_thread(division):
    before = threading.active_count(), blas_thread_count()
    system, _, v = system_a(11, 3)
    matrix = noise_covariance(11, 5)
    result = system.maximize(v @ matrix @ v, degree=4, solver="lowrank")
    assert (result.status, result.proved) == ("optimal", True)
    assert 0 <= result.bound / sparse_eigenvalue(matrix, 3) - 1 < 3e-5
    assert (threading.active_count(), blas_thread_count()) == before


def test_threads_keep_the_order_the_error_state_and_exceptions():
    with np.errstate(over="ignore"), parallel_map(3) as each:
        assert each(lambda n: np.float64(1e308) * n, range(5)) == [0, 1e308, *[np.inf] * 3]
        with pytest.raises(ZeroDivisionError):
            each(lambda n: 1 / n, [1, 0, 2])
