"""Seeded weights for models that were never trained."""

from __future__ import annotations

from typing import Any

import numpy as np

RNG = np.random.default_rng(0)


def as_if_trained(weight: Any) -> np.ndarray:
    """Fresh biases, scales and statistics are all zeros or all ones, and would be dropped instead of fused."""
    array = np.asarray(weight)
    if np.all(array == 0):
        return RNG.normal(0, 0.1, array.shape).astype(array.dtype)
    if np.all(array == 1):
        return RNG.uniform(0.7, 1.3, array.shape).astype(array.dtype)
    return array
