"""The low end of a large matrix's spectrum, against spectra that were planted."""

from fractions import Fraction

import numpy as np
import pytest

from sosprog.sdp import semidefinite, spectra
from sosprog.sdp.spectra import ShiftedInverse, lowest_pairs, negative_part

SIDE = 300


def with_spectrum(values, seed=0):
    rotation = np.linalg.qr(np.random.default_rng(seed).standard_normal((len(values),) * 2))[0]
    matrix = rotation * values @ rotation.T
    return (matrix + matrix.T) / 2


def test_negative_eigenvalues_are_found_among_a_crowd_near_zero():
    matrix = with_spectrum(np.append(-1e-4, np.geomspace(1e-5, 1, 199)))
    inverse, start = (
        ShiftedInverse.of(matrix, 3e-5),
        np.random.default_rng(1).normal(size=(200, 24)),
    )
    assert lowest_pairs(matrix, inverse, start, 2)[0][0] == pytest.approx(-1e-4, rel=1e-2)


def test_wide_panels_give_the_inverse(monkeypatch):
    monkeypatch.setattr(spectra, "_PANELS", 1)
    matrix, vectors = with_spectrum(np.linspace(0, 1, SIDE)), np.ones((SIDE, 2))
    found = ShiftedInverse.of(matrix, 0.1) @ vectors
    assert matrix @ found + 0.1 * found == pytest.approx(vectors)


@pytest.mark.parametrize("least", [-10, -1e-3, -3e-7, -1e-9, -1e-12])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_least_eigenvalue_at_any_size(least, scale):
    noise = np.linspace(least, -least, SIDE - 3)
    dense = np.append(least, np.geomspace(1e-14, 1, SIDE - 1))
    singular = np.concatenate([[least], np.zeros(SIDE - 2), [1]])
    for values in np.append(noise, [1, 1, 1]), dense, singular:
        found = negative_part(with_spectrum(scale * values))
        assert found == pytest.approx(scale * least, rel=0.02, abs=0)


def test_matrices_without_a_negative_part_or_without_a_diagonal():
    assert negative_part(with_spectrum(np.linspace(0.1, 1, SIDE))) == 0
    assert negative_part(np.zeros((SIDE, SIDE))) == 0
    assert negative_part(np.ones((SIDE, SIDE))) > -1e-12
    assert negative_part(1 - np.eye(SIDE)) == pytest.approx(-1)


@pytest.mark.parametrize("least", [-(2.0**-4), -(2.0**-30), 0])
def test_the_shift_of_a_large_matrix_is_enough_and_little_more(least, monkeypatch):
    # These entries are exact, and so is the least eigenvalue.
    monkeypatch.setattr(semidefinite, "_LEAST_ITERATED", SIDE)
    matrix = np.ones((SIDE, SIDE)) + least * np.eye(SIDE)
    (shift,) = semidefinite.semidefinite_shifts(matrix[None], np.zeros((1, SIDE)), safety=1)
    assert -Fraction(least) <= shift <= -1.05 * least + 1e-10
