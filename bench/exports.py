"""Export models from TensorFlow, Keras, JAX and Paddle: exports.py FOLDER [NAME...]

Each lands as FOLDER/NAME.onnx with two sets of inputs beside it, as in corpus.py. Models already there are kept.
They have real architectures and seeded weights, and each exporter runs with its defaults. The frameworks need
versions of onnx of their own, so each is installed in FOLDER/environments/ when a model first needs it.
"""

from __future__ import annotations

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import no_telemetry  # noqa: F401
import numpy as np
import onnx

EXPORTERS = Path(__file__).parent / "exporters"


@dataclass
class Export:
    exporter: str
    framework: str  # names the script and the requirements in exporters/
    largest: float = 1  # of the input's values


MODELS = {
    "mobilenet-v3-tf": Export("tf2onnx", "tensorflow", 255),
    "unet-tf": Export("tf2onnx", "tensorflow"),
    "efficientnet-keras": Export("Keras 3", "tensorflow", 255),
    "lstm-keras": Export("Keras 3", "tensorflow", 1000),
    "transformer-keras": Export("Keras 3", "tensorflow", 1000),
    "resnet-flax": Export("jax2onnx", "jax"),
    "vit-flax": Export("jax2onnx", "jax"),
    "gpt-flax": Export("jax2onnx", "jax", 1000),
    "mobilenet-v3-paddle": Export("Paddle2ONNX", "paddle"),
    "transformer-paddle": Export("Paddle2ONNX", "paddle", 1000),
}


def python_with(framework: str, folder: Path) -> Path:
    environment = folder / "environments" / framework
    python = environment / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    install = ["install", "--quiet", "--disable-pip-version-check", "-r", str(EXPORTERS / f"{framework}.txt")]
    subprocess.run([python, "-m", "pip", *install], check=True)
    return python


def save_feeds(model: Export, path: Path) -> None:
    rng = np.random.default_rng(0)
    (value,) = onnx.load(path).graph.input
    tensor = value.type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    for index, batch in enumerate((2, 1)):
        shape = [dim.dim_value if dim.dim_value > 0 else batch for dim in tensor.shape.dim]
        feed = {value.name: rng.uniform(0, model.largest, shape).astype(dtype)}
        np.savez(f"{path}.feed{index}.npz", allow_pickle=False, **feed)


def export_all(folder: Path, names: list[str]) -> None:
    for name in names or MODELS:
        model, path = MODELS[name], folder / f"{name}.onnx"
        if Path(f"{path}.feed1.npz").exists():
            continue
        script = EXPORTERS / f"from_{model.framework}.py"
        subprocess.run([python_with(model.framework, folder), script, name, path], check=True)
        save_feeds(model, path)
        print(path, flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(MODELS):
        raise SystemExit(f"{__doc__}\nNAME: {', '.join(MODELS)}")
    export_all(Path(sys.argv[1]), sys.argv[2:])
