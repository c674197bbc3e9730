"""`simplify`, with the arguments of onnxsim's function of that name."""

from __future__ import annotations

import os
import re
import subprocess
import warnings
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ._errors import BY_STATUS, ModelError, VerificationError
from ._installation import PROGRAM, name_runtimes
from ._library import AnyPath
from ._run import run

Shapes = Mapping[str | None, Sequence[int]]

# The passes that stand for onnxsim's optimizers. The first pattern that fits counts.
OPTIMIZERS = {
    "eliminate_common_subexpression": ["common-subexpressions"],
    "eliminate_deadend": ["dead-code"],
    "eliminate_duplicate_initializer": ["duplicate-weights"],
    "eliminate_identity": ["no-op-layout"],
    "eliminate_if_with_const_cond": ["constant-if"],
    "eliminate_nop_*": ["no-op-layout", "no-op-arithmetic", "no-op-operands"],
    "eliminate_*shape*": ["shape-folding", "shape-sharing"],
    "eliminate_unused_initializer": ["dead-code"],
    "fuse_add_bias_into_conv": ["conv-scale-fuse"],
    "fuse_bn_into_conv": ["conv-scale-fuse", "scale-conv-fuse"],
    "fuse_concat_into_reshape": ["shape-folding", "shape-sharing"],
    "fuse_consecutive_concats": ["concat-chains"],
    "fuse_consecutive_log_softmax": ["softmax-fuse"],
    "fuse_consecutive_reduce_unsqueeze": ["reduce-chains"],
    "fuse_consecutive_slices": ["slice-chains"],
    "fuse_consecutive_*squeezes": ["reshape-chains"],
    "fuse_consecutive_transposes": ["transpose-chains", "layout-chains"],
    "fuse_matmul_add_bias_into_gemm": ["matmul-add-fuse"],
    "fuse_pad_into_*": ["pad-window-fuse"],
    "fuse_transpose_into_gemm": ["transpose-gemm-fuse"],
}


def simplify(
    model: Any,
    check_n: int = 0,
    perform_optimization: bool = True,
    skip_fuse_bn: bool = False,
    overwrite_input_shapes: Shapes | None = None,
    test_input_shapes: Shapes | None = None,
    skipped_optimizers: Sequence[str] | None = None,
    skip_constant_folding: bool = False,
    skip_shape_inference: bool = False,
    input_data: Mapping[str, Any] | None = None,
    dynamic_input_shape: bool = False,
    custom_lib: str | None = None,
    include_subgraph: bool = False,
    unused_output: Sequence[str] | None = None,
    tensor_size_threshold: str | None = None,
    mutable_initializer: bool = False,
    *,
    input_shapes: Shapes | None = None,
    inline_functions: bool = False,
    target_opset_version: int | None = None,
    check_rtol: float | None = None,
    check_atol: float | None = None,
    output_path: AnyPath | None = None,
) -> tuple[Any, bool]:
    """Returns the simplified onnx.ModelProto of a ModelProto or a path, and whether `check_n` comparisons agreed.

    `custom_lib` and `include_subgraph` have no effect: unknown ops are kept, and bodies are always simplified.
    docs/migrating.md has the rest.
    """
    import onnx

    if not isinstance(model, onnx.ModelProto | str | os.PathLike):
        raise TypeError(f"the model is an onnx.ModelProto or a path, not {type(model).__name__}")
    if dynamic_input_shape:
        test_input_shapes = test_input_shapes or input_shapes
    else:
        overwrite_input_shapes = overwrite_input_shapes or input_shapes

    edits, edit_options = _interface_edits(model, overwrite_input_shapes, unused_output, mutable_initializer)
    enable, options = list(edits), dict(edit_options)
    disable = [each for name in skipped_optimizers or () for each in _passes_for(name)]
    disable += OPTIMIZERS["fuse_bn_into_conv"] if skip_fuse_bn else []
    disable += ["constant-folding", "shape-folding"] if skip_constant_folding else []
    disable += [] if inline_functions else ["inline-functions"]
    enable += [] if skip_shape_inference else ["write-shapes"]
    if target_opset_version is not None:
        enable.append("opset")
        options["opset.version"] = target_opset_version
    if tensor_size_threshold is not None and not skip_constant_folding:
        options |= {
            "constant-folding.max-growth": _bytes(tensor_size_threshold),
            "constant-folding.max-growth-percent": 0,
        }
    pipeline = "simplify" if perform_optimization else ["inline-functions", "constant-folding", "dead-code"]

    if isinstance(model, onnx.ModelProto) and not check_n and output_path is None:
        return run(model, pipeline, options, enable=enable, disable=disable).model, True
    with TemporaryDirectory(prefix="graft-") as name:
        folder = Path(name)
        source = folder / "model.onnx" if isinstance(model, onnx.ModelProto) else model
        if isinstance(model, onnx.ModelProto):
            onnx.save(model, source)
        # The result may replace the source, so what it is compared with comes first.
        original = (
            run(source, edits or "none", edit_options, output=folder / "original.onnx").model if check_n else None
        )
        output = output_path or folder / "simplified.onnx"
        result = run(source, pipeline, options, output=output, enable=enable, disable=disable).model
        agrees = True
        if original:
            flags = _comparing_flags(folder, _named(model, test_input_shapes), input_data, check_rtol, check_atol)
            agrees = all(_agrees(original, result, [*flags, f"--seed={seed}"]) for seed in range(check_n))
        return onnx.load(result), agrees


def _graph_of(model: Any) -> Any:
    import onnx

    return (model if isinstance(model, onnx.ModelProto) else onnx.load(model, load_external_data=False)).graph


def _named(model: Any, shapes: Shapes | None) -> dict[str | None, list[int]]:
    """The key None stands for the model's only input."""
    named = {name: list(shape) for name, shape in (shapes or {}).items()}
    if None in named:
        graph = _graph_of(model)
        names = {each.name for each in graph.input} - {each.name for each in graph.initializer}
        if len(names) != 1:
            raise ModelError(f"the model has {len(names)} inputs, so each shape needs its input's name")
        named[names.pop()] = named.pop(None)
    return named


def _interface_edits(
    model: Any, shapes: Shapes | None, unused: Sequence[str] | None, mutable_initializer: bool
) -> tuple[list[str], dict[str, Any]]:
    """The passes that change the inputs and outputs, and their options."""
    passes = [] if mutable_initializer else ["freeze-initializers"]
    options: dict[str, Any] = {}
    if unused:
        outputs = [each.name for each in _graph_of(model).output]
        present, dropped = set(outputs), set(unused)
        if missing := [name for name in unused if name not in present]:
            raise ModelError(f"`unused_output`: the model has no output '{missing[0]}'")
        if not (kept := [name for name in outputs if name not in dropped]):
            raise ModelError("`unused_output` would leave no output")
        passes.append("extract")
        options["extract.outputs"] = kept
    if shapes:
        passes.append("input-shapes")
        # To onnxsim, 0 is no size either.
        sizes = {name: [size or -1 for size in shape] for name, shape in _named(model, shapes).items()}
        options |= {"input-shapes.shapes": sizes, "input-shapes.resize": True}
    return passes, options


def _passes_for(optimizer: str) -> list[str]:
    for pattern, passes in OPTIMIZERS.items():
        if fnmatchcase(optimizer, pattern):
            return passes
    if "_" not in optimizer:
        return [optimizer]
    warnings.warn(f"no pass of graft stands for '{optimizer}', so none is skipped for it", stacklevel=3)
    return []


def _bytes(size: str) -> int:
    parts = re.fullmatch(r"\s*(\d+\.?\d*)\s*([KMGT]?)B?\s*", str(size).upper())
    if not parts:
        raise ValueError(f"`tensor_size_threshold` is a size such as '1.5GB', not {size!r}")
    return int(float(parts[1]) * 1024 ** ["", "K", "M", "G", "T"].index(parts[2]))


def _comparing_flags(
    folder: Path,
    shapes: Mapping[str | None, list[int]],
    data: Mapping[str, Any] | None,
    rtol: float | None,
    atol: float | None,
) -> list[str]:
    import numpy as np

    data = data or {}
    flags = [f"--shape={name}={','.join(map(str, shape))}" for name, shape in shapes.items() if name not in data]
    flags += [f"--{flag}={number}" for flag, number in (("rtol", rtol), ("atol", atol)) if number is not None]
    for index, (name, array) in enumerate(data.items()):
        np.save(folder / f"{index}.npy", array, allow_pickle=False)
        flags.append(f"--input={name}={folder}/{index}.npy")
    return flags


def _agrees(original: Path, result: Path, flags: list[str]) -> bool:
    """In a process of its own, which a runtime may crash."""
    name_runtimes()
    done = subprocess.run([PROGRAM, "compare", *flags, "--", original, result], capture_output=True, text=True)
    if done.returncode == 0:
        return True
    message = done.stderr.strip().removeprefix("graft: ") or f"comparing has ended with status {done.returncode}"
    kind = BY_STATUS.get(done.returncode, ModelError)
    if kind is not VerificationError:
        raise kind(message)
    warnings.warn(message, stacklevel=4)
    return False
