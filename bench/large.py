"""A Llama-shaped model with 8 GB of external float16 weights: large.py FOLDER

It comes in two forms over one data file: with weights as MatMul reads them, and with a Transpose before each, which
graft folds.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

HIDDEN, INNER, VOCABULARY, LAYERS = 4096, 11008, 32000, 19
HALF = onnx.TensorProto.FLOAT16


class Llama:
    def __init__(self, transposed: bool) -> None:
        self.transposed, self.bytes = transposed, 0
        self.graph = helper.make_graph(
            [],
            "llama",
            [helper.make_tensor_value_info("ids", onnx.TensorProto.INT64, ["batch", "sequence"])],
            [],
            [helper.make_tensor("epsilon", HALF, [], [1e-5])],
        )
        x = self.node("Gather", self.weight(VOCABULARY, HIDDEN), "ids")
        for _ in range(LAYERS):
            x = self.layer(x)
        logits = self.linear(self.normalize(x), HIDDEN, VOCABULARY)
        self.graph.output.append(helper.make_tensor_value_info(logits, HALF, ["batch", "sequence", VOCABULARY]))

    def node(self, op: str, *inputs: str, **attributes: list[int]) -> str:
        name = f"t{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(op, inputs, [name], name, None, None, None, **attributes))
        return name

    def weight(self, *dims: int) -> str:
        size = 2 * int(np.prod(dims))
        tensor = self.graph.initializer.add(name=f"w{self.bytes}", data_type=HALF, dims=dims)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        for key, value in (("location", "llama.data"), ("offset", self.bytes), ("length", size)):
            tensor.external_data.add(key=key, value=str(value))
        self.bytes += size
        return tensor.name

    def linear(self, x: str, inputs: int, outputs: int) -> str:
        w = self.node("Transpose", self.weight(outputs, inputs)) if self.transposed else self.weight(inputs, outputs)
        return self.node("MatMul", self.node("Identity", x), w)

    def normalize(self, x: str) -> str:
        mean = self.node("ReduceMean", self.node("Mul", x, x), axes=[-1])
        scaled = self.node("Div", x, self.node("Sqrt", self.node("Add", mean, "epsilon")))
        return self.node("Mul", scaled, self.weight(HIDDEN))

    def layer(self, x: str) -> str:
        h = self.normalize(x)
        q, k, v = (self.linear(h, HIDDEN, HIDDEN) for _ in range(3))
        scores = self.node("Softmax", self.node("MatMul", q, self.node("Transpose", k, perm=[0, 2, 1])))
        x = self.node("Add", x, self.linear(self.node("MatMul", scores, v), HIDDEN, HIDDEN))
        h = self.normalize(x)
        gate, up = self.linear(h, HIDDEN, INNER), self.linear(h, HIDDEN, INNER)
        mixed = self.node("Mul", self.node("Mul", gate, self.node("Sigmoid", gate)), up)
        return self.node("Add", x, self.linear(mixed, INNER, HIDDEN))


def write_weights(path: Path, size: int) -> None:
    block = np.random.default_rng(0).normal(0, 0.02, 10_000_019).astype(np.float16).tobytes()
    with path.open("wb") as file:
        for start in range(0, size, len(block)):
            file.write(block[: size - start])


def build(folder: Path) -> tuple[Path, dict[str, Path]]:
    """Returns the data file and the two models. A data file that is there already is kept."""
    folder.mkdir(parents=True, exist_ok=True)
    data, models = folder / "llama.data", {name: folder / f"{name}.onnx" for name in ("plain", "transposed")}
    for name, path in models.items():
        llama = Llama(name == "transposed")
        onnx.save(helper.make_model(llama.graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    if not data.exists() or data.stat().st_size != llama.bytes:
        write_weights(data, llama.bytes)
    return data, models


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    build(Path(sys.argv[1]))
