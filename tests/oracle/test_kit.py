"""The installed kit is all that a pass needs beside libgraft."""

import json
import re
import shutil

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from conftest import ROOT, session

BUILD = "cc -shared -fPIC -Wl,-z,defs {source} $(pkg-config --cflags --libs graft-kit) -lm"
SELF_CONTAINED_PASSES = [
    "lpt-add",
    "mul-quantize-fuse",
    "constant-folding-dequantize",
    "image-scaler",
    "instance-norm",
    "lrn-bias",
    "softmax-temperature",
]


@pytest.mark.parametrize("name", SELF_CONTAINED_PASSES)
def test_a_bundled_pass_builds_alone_and_passes_its_cases(shell, pkgconfig, tmp_path, name):
    (source,) = ROOT.glob(f"plugins/passes/*/{name}.c")
    shutil.copy(source, tmp_path)
    assert shell(BUILD.format(source=source.name) + f" -o {name}.so", **pkgconfig) == ""

    loaded = json.loads(shell(f"graft passes {name} --json --plugin-path {tmp_path} 2>/dev/null"))["plugin"]["path"]
    assert loaded == str(tmp_path / f"{name}.so")
    (cases,) = ROOT.glob(f"tests/passes/**/{name}.case")
    count = len(re.findall("^=== ", cases.read_text(), re.MULTILINE))
    assert f"{count} passed, 0 failed" in shell(f"graft test --plugin-path {tmp_path} {cases}")
    assert shell(f"nm -D --defined-only --just-symbols {name}.so").split() == ["graft_plugin_v1"]


def test_the_kit_serves_cpp(shell, pkgconfig, tmp_path):
    """The macros have a second definition for C++, and the functions must have C linkage."""
    source = ROOT / "tests/oracle/kit-in-cpp.cpp"
    shell(
        f"c++ -std=c++17 $CFLAGS -shared -fPIC -Wl,-z,defs {source} $(pkg-config --cflags --libs graft-kit) -o a.so",
        **pkgconfig,
    )
    (tmp_path / "kit-in-cpp.case").write_text(
        """
=== the shape fits
(float[2,3] x) => (float[2,3] y) { y = Abs(x) }
--- expect
{ minus = Neg(x) y = Max(x, minus) }

=== a Flatten
(float[2,3] x) => (float[1,6] y) { y = Flatten<axis=0>(x) }
--- expect
<int64[2] shape = {1, 6}> { y = Reshape(x, shape) }

=== another shape
(float[3,2] x) => (float[3,2] y) { y = Abs(x) }
--- unchanged: is not 2 by 3
""".lstrip()
    )
    assert "3 passed, 0 failed" in shell("graft test --plugin-path . kit-in-cpp.case")


def conv_and_batch_norm(rng, opset, image, group, has_bias):
    rank = len(image)
    constants = {
        "w": rng.standard_normal((64, 32 // group, *[3] * rank)),
        "gamma": rng.standard_normal(64),
        "beta": rng.standard_normal(64),
        "mean": rng.standard_normal(64),
        "variance": rng.uniform(0, 2, 64) ** 4,
    }
    if has_bias:
        constants["b"] = rng.standard_normal(64)
    extents = ",".join(map(str, image))
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : {opset}]>
        g (float[N,32,{extents}] x) => (float[N,64,{extents}] y) {{
          c = Conv<group={group}, pads={[1] * 2 * rank}>(x, w{", b" if has_bias else ""})
          y = BatchNormalization<epsilon=0.01>(c, gamma, beta, mean, variance)
        }}""")
    model.graph.initializer.extend(numpy_helper.from_array(np.float32(data), name) for name, data in constants.items())
    return model


def test_the_example_fusion_agrees_with_onnx_runtime(shell, pkgconfig, tmp_path):
    source = ROOT / "examples/conv-batch-norm.c"
    assert len(source.read_text().splitlines()) <= 80
    shell(BUILD.format(source=source) + " -o conv-batch-norm.so", **pkgconfig)
    rng = np.random.default_rng(0)
    for opset, image, group, has_bias in [(9, [7], 1, True), (15, [5, 6], 4, False), (21, [3, 4, 5], 32, True)]:
        before = conv_and_batch_norm(rng, opset, image, group, has_bias)
        onnx.save(before, tmp_path / "in.onnx")
        shell("graft run --plugin-path . --passes conv-batch-norm in.onnx -o out.onnx")
        after = onnx.load(tmp_path / "out.onnx")
        onnx.checker.check_model(after, full_check=True)
        assert [node.op_type for node in after.graph.node] == ["Conv"]

        feeds = {"x": rng.standard_normal((2, 32, *image), np.float32)}
        (expected,), (actual,) = session(before).run(None, feeds), session(after).run(None, feeds)
        size_of_channel = np.abs(expected).max(axis=(0, *range(2, expected.ndim)), keepdims=True)
        np.testing.assert_allclose(actual / size_of_channel, expected / size_of_channel, atol=1e-5)


ROLL = """#include <graft/kit/op.h>
static bool map_roll(const graft_node *node, graft_axis_map *map)
{
    map->per_axis[0] = "shifts";
    return node != NULL;
}
static KIT_OPSET(ops, "com.example", 1, KIT_OP("Roll", "1 (x: T) <shifts: ints> -> (y: T) T = float", 0,
                                               kit_infer_like_input, .map_axes = map_roll));
GRAFT_PLUGIN(.name = "roll", .opsets = (const graft_opset *const[]){&ops, NULL})
"""
ROLL_CASES = """passes: transpose-cancel
<ir_version: 10, opset_import: ["" : 21, "com.example" : 1]>

=== an item for each axis
(float[2,3] x) => (float[2,3] y) { a = Transpose(x)  b = com.example.Roll<shifts=[1,2]>(a)  y = Transpose(b) }
--- expect
{ y = com.example.Roll<shifts=[2,1]>(x) }

=== too few items
(float[2,3] x) => (float[2,3] y) { a = Transpose(x)  b = com.example.Roll<shifts=[1]>(a)  y = Transpose(b) }
--- unchanged: cannot take another layout
"""


def test_a_list_of_a_vendors_op_follows_the_layout_only_if_it_is_whole(shell, pkgconfig, tmp_path):
    (tmp_path / "roll.c").write_text(ROLL)
    (tmp_path / "roll.case").write_text(ROLL_CASES)
    shell(BUILD.format(source="roll.c") + " -o roll.so", **pkgconfig)
    assert "2 passed, 0 failed" in shell(f"graft test --plugin-path {tmp_path} roll.case")
