"""A small binarized network as training leaves it: float convolutions whose weights and inputs take two values."""

from __future__ import annotations

import no_telemetry  # noqa: F401
import numpy as np
import openvino as ov
from openvino import opset13 as op


def constant(values: object) -> ov.Node:
    return op.constant(np.asarray(values, np.float32))


def binarize(x: ov.Node, threshold: np.ndarray, low: float) -> ov.Node:
    return op.fake_quantize(x, constant(threshold), constant(threshold), constant(low), constant(1), 2)


def convolve(x: ov.Node, weights: ov.Node, stride: int = 1) -> ov.Node:
    return op.convolution(x, weights, [stride] * 2, [1, 1], [1, 1], [1, 1])


def binary_network(rng: np.random.Generator, channels: int, size: int = 32) -> ov.Model:
    """A float stem, then one layer for each way to store binary weights: as signs, scaled, and behind a quantizer."""

    def threshold() -> np.ndarray:
        return rng.normal(0, 0.3, (1, channels, 1, 1))

    def latent() -> np.ndarray:
        return rng.standard_normal((channels, channels, 3, 3))

    scale = rng.uniform(0.02, 0.1, (channels, 1, 1, 1))
    zero = np.zeros_like(scale)
    quantized = op.fake_quantize(constant(latent()), *map(constant, (zero, zero, -scale, scale)), 2)

    image = op.parameter([1, 3, size, size], np.float32, name="image")
    x = convolve(image, constant(rng.normal(0, 0.2, (channels, 3, 3, 3))))
    x = convolve(binarize(x, threshold(), 0), constant(np.sign(latent())))
    x = convolve(binarize(x, threshold(), -1), constant(np.sign(latent()) * scale), stride=2)
    x = convolve(binarize(x, threshold(), 0), quantized)
    image.output(0).set_names({"image"})
    x.output(0).set_names({"features"})
    return ov.Model([x], [image], "binary")
