#!/usr/bin/env python3
"""Check graft's inferred shapes against the ones that ONNX Runtime produces.

    check_shapes.py [--graft PROGRAM] [--polynomial] [--list] MODEL...

Evaluates every dimension of every value of the main graph for each of the judge's feeds. Exits 1
if one is wrong. With --polynomial it also does so if a dimension is unknown, or if one that a
matrix product or a softmax reads or gives is no plain polynomial in the input dimensions.
"""

from __future__ import annotations

import argparse
import ast
import json
import operator
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import no_telemetry  # noqa: F401
import onnx
import onnxruntime as ort

import judge

Shape = list[str] | None  # None for an unknown rank

OPERATIONS: dict[Any, Callable[..., int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.USub: operator.neg,
    "min": min,
    "max": max,
    "broadcast": lambda a, b: b if a == 1 else a,
}
LAYER_OPS = {"MatMul", "MatMulInteger", "Gemm", "Softmax", "Attention"}


def evaluate(node: ast.expr) -> int:
    match node:
        case ast.Constant(value=int(value)):
            return value
        case ast.UnaryOp():
            return OPERATIONS[type(node.op)](evaluate(node.operand))
        case ast.BinOp():
            return OPERATIONS[type(node.op)](evaluate(node.left), evaluate(node.right))
        case ast.Call(func=ast.Name(id=name)):
            return OPERATIONS[name](*map(evaluate, node.args))
    raise ValueError(f"cannot evaluate {ast.unparse(node)}")


def substitute(dim: str, sizes: dict[str, int]) -> str:
    """Longest first, because a symbol's name may look like an expression."""
    names = "|".join(map(re.escape, sorted(sizes, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)({names})(?![\w(])", lambda match: str(sizes[match[0]]), dim) if sizes else dim


def inferred_shapes(graft: str, path: Path) -> dict[str, Shape]:
    """The tensors of the main graph, and its values of unknown kind."""
    info = json.loads(
        subprocess.run([graft, "info", "--json", "--values", path], capture_output=True, check=True).stdout
    )
    return {
        value["name"]: None
        if value.get("shape") is None
        else ["?" if dim is None else str(dim) for dim in value["shape"]]
        for value in info["values"]
        if "(" not in value["type"].split("[")[0]
    }


def actual_shapes(path: Path, names: list[str]) -> Iterator[dict[str, list[int]]]:
    model = onnx.load(path)
    feeds = judge.feeds_for(path, model)
    probes = [f"{name}/probed shape" for name in names]
    for name, probe in zip(names, probes, strict=True):
        model.graph.node.append(onnx.helper.make_node("Shape", [name], [probe]))
        model.graph.output.append(onnx.helper.make_tensor_value_info(probe, onnx.TensorProto.INT64, [None]))
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    for feed in feeds:
        shapes = {name: shape.tolist() for name, shape in zip(names, session.run(probes, feed), strict=True)}
        yield {name: list(array.shape) for name, array in feed.items()} | shapes


def wrong_values(inferred: dict[str, Shape], actual: dict[str, list[int]], inputs: list[str]) -> Iterator[str]:
    """A symbol takes its size from the first axis that is that symbol alone; all others must agree."""
    sizes: dict[str, int] = {}
    for name, shape in actual.items():
        for dim, size in zip(inferred[name] or [], shape, strict=False):
            if re.fullmatch(r"\?\d+", dim) or (name in inputs and dim != "?" and not dim.isdigit()):
                sizes.setdefault(dim, size)
    for name, shape in actual.items():
        dims = inferred[name]
        if dims is None:
            continue
        texts = [substitute(dim, sizes) for dim in dims]
        if len(dims) != len(shape) or any(
            text != "?" and evaluate(ast.parse(text, mode="eval").body) != size
            for text, size in zip(texts, shape, strict=True)
        ):
            yield f"{name}: {dims} is {texts}, but ONNX Runtime gives {shape}"


def check(graft: str, path: Path) -> dict[str, list[str]]:
    graph = judge.load(path).graph
    inferred = inferred_shapes(graft, path)
    inputs = [value.name for value in graph.input]
    names = [name for node in graph.node for name in node.output if name in inferred]
    symbols = {dim: 0 for name in inputs for dim in inferred.get(name) or [] if dim != "?" and not dim.isdigit()}
    plain = {name: substitute(" ".join(inferred[name] or []), symbols) for name in names}
    in_layers = {name for node in graph.node if node.op_type in LAYER_OPS for name in [*node.input, *node.output]}
    compound = [name for name in names if re.search("[/(]", plain[name])]
    return {
        "values": names,
        "wrong": [fault for actual in actual_shapes(path, names) for fault in wrong_values(inferred, actual, inputs)],
        "unknown": [f"{name}: {inferred[name]}" for name in names if inferred[name] is None or "?" in plain[name]],
        "not polynomial": [f"{name}: {inferred[name]}" for name in compound],
        "of them in layers": [f"{name}: {inferred[name]}" for name in compound if name in in_layers],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--graft", default="graft")
    parser.add_argument("--polynomial", action="store_true")
    parser.add_argument("--list", action="store_true", help="also list the values that are merely imprecise")
    arguments = parser.parse_args()
    forbidden = ["wrong", "unknown", "of them in layers"] if arguments.polynomial else ["wrong"]
    failed = False
    for path in arguments.models:
        found = check(arguments.graft, path)
        print(f"{path.stem}: " + ", ".join(f"{len(lines)} {kind}" for kind, lines in found.items()), flush=True)
        for kind in ["wrong", "unknown", "not polynomial"] if arguments.list else forbidden:
            for line in found[kind]:
                print(f"  {kind}: {line}")
        failed |= any(found[kind] for kind in forbidden)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
