"""Index arithmetic against NumPy's sorting."""

import numpy as np
import pytest

from sosprog.arrays import number_keys


@pytest.mark.parametrize("span", [50, 2**17, 10**6 + 1, 10**12])
def test_keys_are_numbered_as_by_sorting(span):
    generator = np.random.default_rng(0)
    parts = [generator.integers(span, size=size) for size in (70_000, 0, 300)]
    parts.append(np.array([0, span - 1]))
    distinct, places = number_keys(parts)
    assert np.array_equal(distinct, np.unique(np.concatenate(parts)))
    for part, place in zip(parts, places, strict=True):
        assert np.array_equal(distinct[place], part)
