#!/usr/bin/env python3
"""Build ten models of 3 to 50 MB, from families that the corpus lacks: devices.py FOLDER [NAME...]

They are of the size that devices run, and are exported and stored as corpus.py does it.
"""

from __future__ import annotations

import sys
from pathlib import Path

import timm
import transformers as hf
from torchvision import models

from corpus import BATCH, BATCH_SEQUENCE, Builder, Feed, build, export, images, normal, tokens


def feeds(name: str, *shape: int) -> list[Feed]:
    return [{name: normal(batch, *shape)} for batch in (2, 1)]


WHISPER_TINY = {"d_model": 384, "encoder_layers": 4, "encoder_attention_heads": 6, "encoder_ffn_dim": 1536}
ALBERT_BASE = {"hidden_size": 768, "num_attention_heads": 12, "intermediate_size": 3072}
MODELS: dict[str, Builder] = {
    "squeezenet": lambda path: export(models.squeezenet1_1(), path, images(), 13, BATCH),
    "shufflenet": lambda path: export(models.shufflenet_v2_x1_0(), path, images(), 17, BATCH),
    "efficientnet": lambda path: export(models.efficientnet_b0(), path, images(), 17, BATCH),
    "densenet": lambda path: export(models.densenet121(), path, images(), 17, BATCH),
    "regnet-dynamo": lambda path: export(models.regnet_y_400mf(), path, images(), 20, BATCH, dynamo=True),
    "mobilevit": lambda path: export(timm.create_model("mobilevit_xs"), path, images(256), 17, BATCH),
    "levit": lambda path: export(timm.create_model("levit_128s"), path, images(), 17, BATCH),
    "segformer": lambda path: export(
        hf.SegformerForSemanticSegmentation(hf.SegformerConfig()), path, feeds("pixel_values", 3, 256, 256), 17, BATCH
    ),
    "whisper": lambda path: export(
        hf.WhisperModel(hf.WhisperConfig(**WHISPER_TINY)).encoder, path, feeds("input_features", 80, 3000), 17, BATCH
    ),
    "albert": lambda path: export(hf.AlbertModel(hf.AlbertConfig(**ALBERT_BASE)), path, tokens(), 17, BATCH_SEQUENCE),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(MODELS):
        raise SystemExit(f"{__doc__}\nNAME: {', '.join(MODELS)}")
    build(MODELS, Path(sys.argv[1]), sys.argv[2:])
