#!/usr/bin/env python3
"""Build the OpenVINO IR benchmark models: ir_corpus.py FOLDER [NAME...]

Each model lands as FOLDER/NAME.xml and NAME.bin, with two sets of inputs beside it (NAME.xml.feed0.npz and
.feed1.npz). Those that test the conversion to IR land as NAME.onnx instead. Models already there are kept. All have
real architectures, and all but Whisper have seeded weights.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import no_telemetry  # noqa: F401

# isort: split
import nncf
import numpy as np
import openvino as ov
import torch
import torchvision
import transformers as hf
from openvino._offline_transformations import apply_make_stateful_transformation
from torch import nn
from torchvision.models import detection
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

import corpus
from binary_network import binary_network
from corpus import Feed

Builder = Callable[[Path], tuple[ov.Model, list[Feed]]]
MODELS: dict[str, Builder] = {}
ONNX_MODELS: dict[str, corpus.Builder] = {}


def model(builder: Builder) -> Builder:
    """A builder is given a path for the ONNX file that it may start from."""
    MODELS[builder.__name__.replace("_", "-")] = builder
    return builder


def onnx_model(builder: corpus.Builder) -> corpus.Builder:
    ONNX_MODELS[builder.__name__.replace("_", "-")] = builder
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


class Detections(nn.Module):
    """Gives a torchvision detector one image as input, and tensors as outputs."""

    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.inner([image])[0].values())


def export_detector(network: nn.Module, classifier: nn.Module, spread: float, path: Path) -> list[Feed]:
    """Seeded weights give all boxes one score. Those of `classifier` are spread out, so that some stand out."""
    feeds = [{"image": corpus.RNG.random((3, *size), np.float32)} for size in ((160, 200), (192, 144))]
    wrapped = corpus.as_if_trained(Detections(network))
    example = torch.from_numpy(feeds[0]["image"])
    with torch.no_grad():
        for weights in classifier.parameters():
            weights.normal_(0, spread)
        names = list(network([example])[0])
        assert len(wrapped(example)[0]) > 0, "the detector finds nothing"
    axes = {"image": {1: "height", 2: "width"}}
    torch.onnx.export(
        wrapped, (example,), path, input_names=["image"], output_names=names, dynamic_axes=axes,
        opset_version=17, dynamo=False,
    )  # fmt: skip
    return feeds


def pyramid() -> nn.Module:
    return resnet_fpn_backbone(backbone_name="resnet18", weights=None)


DETECTOR = {"num_classes": 5, "min_size": 160, "max_size": 256}
TWO_STAGES = DETECTOR | {"rpn_post_nms_top_n_test": 50, "box_detections_per_img": 10}


@onnx_model
def faster_rcnn(path: Path) -> list[Feed]:
    network = detection.FasterRCNN(pyramid(), **TWO_STAGES)
    return export_detector(network, network.roi_heads.box_predictor.cls_score, 0.02, path)


@onnx_model
def mask_rcnn(path: Path) -> list[Feed]:
    network = detection.MaskRCNN(pyramid(), **TWO_STAGES)
    return export_detector(network, network.roi_heads.box_predictor.cls_score, 0.02, path)


@onnx_model
def retinanet(path: Path) -> list[Feed]:
    network = detection.RetinaNet(pyramid(), **DETECTOR, topk_candidates=100, detections_per_img=10)
    return export_detector(network, network.head.classification_head.cls_logits, 0.02, path)


def whisper() -> hf.WhisperForConditionalGeneration:
    return hf.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny").eval()


def export_as_it_is(network: nn.Module, path: Path, feeds: list[Feed], **options: Any) -> list[Feed]:
    names = list(feeds[0])
    example = tuple(torch.from_numpy(value) for value in feeds[0].values())
    torch.onnx.export(corpus.ByName(network, names).eval(), example, path, input_names=names, verbose=False, **options)
    return feeds


@onnx_model
def whisper_encoder(path: Path) -> list[Feed]:
    feeds = [{"input_features": corpus.normal(1, 80, 3000) / 2} for _ in range(2)]
    return export_as_it_is(whisper().model.encoder, path, feeds, dynamo=False, opset_version=17)


@onnx_model
def whisper_decoder(path: Path) -> list[Feed]:
    feeds = [
        {"input_ids": corpus.RNG.integers(5, 5000, (1, count)), "encoder_hidden_states": corpus.normal(1, 1500, 384)}
        for count in (4, 7)
    ]
    decoder = whisper().model.decoder
    decoder.config.use_cache = False
    shapes = (({1: "sequence"}, None),)
    return export_as_it_is(decoder, path, feeds, dynamo=True, dynamic_shapes=shapes, external_data=False)


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            [nn.LSTM(16, 24, 2, bidirectional=True), nn.GRU(48, 24, bidirectional=True), nn.RNN(48, 8)]
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for layer in self.layers:
            x = layer(x)[0]
        return x


@onnx_model
def recurrent(path: Path) -> list[Feed]:
    feeds = [{"x": corpus.normal(*sizes, 16)} for sizes in ((7, 2), (4, 3))]
    return corpus.export(Recurrent(), path, feeds, 17, {0: "sequence", 1: "batch"})


def save_ir(name: str, path: Path) -> list[Feed]:
    with tempfile.TemporaryDirectory() as scratch:
        network, feeds = MODELS[name](Path(scratch) / "source.onnx")
        ov.save_model(network, path, compress_to_fp16=name.endswith("-f16"))
    return feeds


def build(folder: Path, names: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in names or [*MODELS, *ONNX_MODELS]:
        path = folder / (f"{name}.xml" if name in MODELS else f"{name}.onnx")
        if Path(f"{path}.feed1.npz").exists():
            continue
        torch.manual_seed(0)
        corpus.RNG = np.random.default_rng(0)
        feeds = save_ir(name, path) if name in MODELS else ONNX_MODELS[name](path)
        for index, feed in enumerate(feeds):
            np.savez(f"{path}.feed{index}.npz", allow_pickle=False, **feed)
        print(path, flush=True)


if __name__ == "__main__":
    known = [*MODELS, *ONNX_MODELS]
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(known):
        raise SystemExit(f"{__doc__}\nNAME: {', '.join(known)}")
    build(Path(sys.argv[1]), sys.argv[2:])
