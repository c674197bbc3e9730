"""Export a Paddle model with a dynamic batch through Paddle2ONNX: from_paddle.py NAME PATH"""

from __future__ import annotations

import sys
import tempfile

import paddle
import paddle2onnx
from paddle import nn
from weights import as_if_trained


def transformer() -> nn.Layer:
    layer = nn.TransformerEncoderLayer(256, 4, 1024, activation="gelu")
    return nn.Sequential(nn.Embedding(1000, 256), nn.TransformerEncoder(layer, 4), nn.Linear(256, 10))


MODELS = {
    "mobilenet-v3-paddle": (paddle.vision.models.mobilenet_v3_small, (3, 224, 224), "float32"),
    "transformer-paddle": (transformer, (64,), "int64"),
}

if __name__ == "__main__":
    name, path = sys.argv[1:]
    build, shape, dtype = MODELS[name]
    paddle.seed(0)
    model = build()
    model.eval()
    for weight in model.parameters():
        weight.set_value(as_if_trained(weight))
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(model, f"{folder}/model", [paddle.static.InputSpec([None, *shape], dtype, "x")])
        paddle2onnx.export(f"{folder}/model.json", f"{folder}/model.pdiparams", path)
