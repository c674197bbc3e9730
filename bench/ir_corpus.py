#!/usr/bin/env python3
"""Build the OpenVINO IR benchmark models: ir_corpus.py FOLDER [NAME...]

Each model lands as FOLDER/NAME.xml and NAME.bin, with two sets of inputs beside it (NAME.xml.feed0.npz and
.feed1.npz). Models already there are kept. All have real architectures and seeded weights.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import no_telemetry  # noqa: F401

# isort: split
import nncf
import numpy as np
import openvino as ov
import torch
import torchvision
from openvino._offline_transformations import apply_make_stateful_transformation

import corpus
from binary_network import binary_network
from corpus import Feed

Builder = Callable[[Path], tuple[ov.Model, list[Feed]]]
MODELS: dict[str, Builder] = {}


def model(builder: Builder) -> Builder:
    """A builder is given a path for the ONNX file that it may start from."""
    MODELS[builder.__name__.replace("_", "-")] = builder
    return builder


def imported(path: Path) -> ov.Model:
    """The graph as exported; ov.convert_model would also run OpenVINO's own fusions."""
    return ov.Core().read_model(path)


@model
def resnet18_f32(source: Path) -> tuple[ov.Model, list[Feed]]:
    feeds = corpus.export(torchvision.models.resnet18(), source, corpus.images(), 17, corpus.BATCH)
    return imported(source), feeds


@model
def mobilenet_v3_f16(source: Path) -> tuple[ov.Model, list[Feed]]:
    feeds = corpus.mobilenet_v3(source)
    return imported(source), feeds


@model
def resnet18_int8(source: Path) -> tuple[ov.Model, list[Feed]]:
    feeds = corpus.export(torchvision.models.resnet18(), source, corpus.images(), 17, corpus.BATCH)
    samples = [feed["image"][:1] for feed in feeds]
    return nncf.quantize(ov.convert_model(source), nncf.Dataset(samples), subset_size=len(samples)), feeds


@model
def llama_int4(source: Path) -> tuple[ov.Model, list[Feed]]:
    feeds = corpus.llama_kv_cache(source)
    return nncf.compress_weights(
        ov.convert_model(source), mode=nncf.CompressWeightsMode.INT4_ASYM, group_size=16
    ), feeds


@model
def llama_stateful(source: Path) -> tuple[ov.Model, list[Feed]]:
    """The key-value cache is state, so the second set of inputs goes on from the first."""
    corpus.llama_kv_cache(source)
    network = imported(source)
    network.reshape({port: [1, *list(port.partial_shape)[1:]] for port in network.inputs})
    past = [port.any_name for port in network.inputs if port.any_name.startswith("past")]
    apply_make_stateful_transformation(network, {name: name.replace("past", "present") for name in past})
    feeds = [
        {"input_ids": corpus.RNG.integers(5, 1000, (1, new)), "mask": np.ones((1, old + new), np.int64)}
        for new, old in ((5, 0), (2, 5))
    ]
    return network, feeds


@model
def binary_net(_: Path) -> tuple[ov.Model, list[Feed]]:
    return binary_network(corpus.RNG, channels=64), corpus.images(32, batches=(1, 1))


def build(folder: Path, names: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in names or MODELS:
        path = folder / f"{name}.xml"
        if Path(f"{path}.feed1.npz").exists():
            continue
        torch.manual_seed(0)
        corpus.RNG = np.random.default_rng(0)
        with tempfile.TemporaryDirectory() as scratch:
            network, feeds = MODELS[name](Path(scratch) / "source.onnx")
            ov.save_model(network, path, compress_to_fp16=name.endswith("-f16"))
        for index, feed in enumerate(feeds):
            np.savez(f"{path}.feed{index}.npz", allow_pickle=False, **feed)
        print(path, flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(MODELS):
        raise SystemExit(f"{__doc__}\nNAME: {', '.join(MODELS)}")
    build(Path(sys.argv[1]), sys.argv[2:])
