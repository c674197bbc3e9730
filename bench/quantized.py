"""Error, speed and size of a quantized model: quantized.py ORIGINAL RESULT

ORIGINAL is a model of pretrained.py. The error is 1 - cosine for embeddings, and the KL divergence for classifiers and
language models. The speed is the original's time over the result's, in ONNX Runtime. Prints one JSON object.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

import no_telemetry  # noqa: F401
import numpy as np
import onnx

import latency
from pretrained import feeds_of


def cosine_error(wanted: np.ndarray, got: np.ndarray) -> float:
    a, b = wanted[0].mean(0), got[0].mean(0)
    return float(1 - a @ b / np.linalg.norm(a) / np.linalg.norm(b))


def divergence(wanted: np.ndarray, got: np.ndarray) -> float:
    def log_softmax(logits: np.ndarray) -> np.ndarray:
        logits = logits - logits.max(-1, keepdims=True)
        return np.asarray(logits - np.log(np.exp(logits).sum(-1, keepdims=True)))

    a, b = log_softmax(wanted), log_softmax(got)
    return float((np.exp(a) * (a - b)).sum(-1).mean())


def score(source: Path, result: Path) -> dict[str, float]:
    """An encoder is timed on 128 tokens, a language model on one, and a classifier on one image."""
    feeds = feeds_of(source, "test")
    embeds = onnx.load(source, load_external_data=False).graph.output[0].name == "embeddings"
    before, after = latency.onnxruntime(source), latency.onnxruntime(result)
    error = np.mean([(cosine_error if embeds else divergence)(before(feed)[0], after(feed)[0]) for feed in feeds])
    timed = feeds[0]
    if "input_ids" in timed:
        timed = {name: np.resize(value, (1, 128 if embeds else 1)) for name, value in timed.items()}
    size = sum(file.stat().st_size for file in result.parent.glob(f"{result.name}*"))
    before(timed)
    speed = 1 / latency.take_turns(before, after, timed, seconds=3, turns=7)
    return {"error": float(error), "speed": speed, "bytes": size}


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    print(json.dumps(score(Path(sys.argv[1]), Path(sys.argv[2]))))
