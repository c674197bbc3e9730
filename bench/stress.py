"""Graphs whose shape, not whose weights, makes them hard: stress.py FOLDER

Each is written at two sizes, ten times apart, as NAME-SIZE.onnx.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

WIDTH = 4


def tensor(name: str, dtype: int = onnx.TensorProto.FLOAT) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, dtype, ["batch", WIDTH] if dtype == onnx.TensorProto.FLOAT else [])


def add(graph: onnx.GraphProto, op: str, inputs: list[str], output: str) -> str:
    graph.node.add(op_type=op, input=inputs, output=[output])
    return output


def mixed(graph: onnx.GraphProto, size: int) -> str:
    """A third of the nodes can go: Identity, times one, and a repeated computation."""
    graph.initializer.append(numpy_helper.from_array(np.array(1, np.float32), "one"))
    last = "x"
    for i in range(size // 9):
        first, copy = add(graph, "Tanh", [last], f"a{i}"), add(graph, "Tanh", [last], f"b{i}")
        same = add(graph, "Identity", [first], f"c{i}")
        scaled = add(graph, "Mul", [copy, "one"], f"d{i}")
        last = add(graph, "Add", [add(graph, "Sin", [same], f"e{i}"), add(graph, "Cos", [scaled], f"f{i}")], f"g{i}")
        last = add(graph, "Mul", [last, add(graph, "Atan", [last], f"h{i}")], f"i{i}")
    return last


def fan_out(graph: onnx.GraphProto, size: int) -> str:
    """One value with `size` users, behind a node that goes."""
    shared, last = add(graph, "Identity", ["x"], "shared"), "x"
    for i in range(size):
        last = add(graph, "Sub", [last, shared], f"t{i}")
    return last


def chain(graph: onnx.GraphProto, size: int) -> str:
    """One path, which vanishes."""
    last = add(graph, "Tanh", ["x"], "start")
    for i in range(size):
        last = add(graph, "Neg", [last], f"t{i}")
    return last


def weights(graph: onnx.GraphProto, size: int) -> str:
    """Weights of one shape that differ in one element, and each of them twice."""
    last = "x"
    for i in range(size):
        data = np.ones((64, WIDTH), np.float32)
        data[10, 1] = i // 2
        graph.initializer.append(numpy_helper.from_array(data, f"w{i}"))
        last = add(graph, "Pow", [last, f"w{i}"], f"t{i}")
    return last


def bodies(graph: onnx.GraphProto, size: int) -> str:
    """If nodes whose branches have something to remove."""
    graph.input.append(tensor("condition", onnx.TensorProto.BOOL))
    last = "x"
    for i in range(size // 2):
        branches = {}
        for branch, op in (("then_branch", "Sin"), ("else_branch", "Cos")):
            body = branches[branch] = helper.make_graph([], branch, [], [tensor(f"{op}{i}")])
            add(body, op, [add(body, "Identity", [last], f"{op}{i}_same")], f"{op}{i}")
        last = f"t{i}"
        graph.node.append(helper.make_node("If", ["condition"], [last], **branches))
    return last


GRAPHS: dict[str, tuple[Callable[[onnx.GraphProto, int], str], int]] = {
    "mixed": (mixed, 1_000_000),
    "fan-out": (fan_out, 100_000),
    "chain": (chain, 1_000_000),
    "weights": (weights, 50_000),
    "bodies": (bodies, 10_000),
}


def build(folder: Path) -> dict[str, list[Path]]:
    """Returns the small and the large model of each kind. Those already there are kept."""
    folder.mkdir(parents=True, exist_ok=True)
    paths: dict[str, list[Path]] = {}
    for name, (fill, full_size) in GRAPHS.items():
        for size in (full_size // 10, full_size):
            path = folder / f"{name}-{size}.onnx"
            paths.setdefault(name, []).append(path)
            if path.exists():
                continue
            model = helper.make_model(
                helper.make_graph([], name, [tensor("x")], []),
                ir_version=8,
                opset_imports=[helper.make_opsetid("", 18)],
            )
            last = fill(model.graph, size)
            model.graph.output.append(helper.make_tensor_value_info(last, onnx.TensorProto.FLOAT, [None, WIDTH]))
            onnx.save(model, path)
    return paths


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    build(Path(sys.argv[1]))
