"""graft eval: NumPy's files, refusals, and kernels that must give ONNX Runtime's very bits."""

import json
import zipfile

import numpy as np
import onnx
import pytest

from conftest import session

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
NEGATE = "g (float[N,3,4] x) => (float[N,3,4] y) { y = Neg(x) }"


def save(folder, graph, opset=21):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> {graph}'), folder / "m.onnx")
    return folder / "m.onnx"


@pytest.mark.parametrize("array", [X, np.asfortranarray(X), X.astype(">f4"), X[:0]])
def test_npy_layouts(graft, tmp_path, array):
    np.save(tmp_path / "x.npy", array)
    graft("eval", save(tmp_path, NEGATE), "--input=x=x.npy", "--out-dir=out", cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "out/output_0.npy"), -array.astype(np.float32), strict=True)


@pytest.mark.parametrize("suffix", ["npy", "npz", "pb"])
def test_truncated_file_is_named(graft, tmp_path, suffix):
    np.save(tmp_path / "x.npy", X)
    np.savez_compressed(tmp_path / "x.npz", x=X)
    onnx.save_tensor(onnx.numpy_helper.from_array(X), tmp_path / "x.pb")
    whole = (tmp_path / f"x.{suffix}").read_bytes()
    for size in (0, 9, 40, len(whole) - 1):
        (tmp_path / f"cut.{suffix}").write_bytes(whole[:size])
        result = graft("eval", save(tmp_path, NEGATE), f"--input=x=cut.{suffix}", "--out-dir=o", cwd=tmp_path, status=1)
        assert f"cut.{suffix}" in result.stderr and not (tmp_path / "o").exists()


def test_wrong_or_missing_input(graft, tmp_path):
    np.save(tmp_path / "x.npy", X[0].astype(np.float64))
    command = ("eval", save(tmp_path, NEGATE), "--out-dir=out")
    assert "is given double[3,4]" in graft(*command, "--input=x=x.npy", cwd=tmp_path, status=1).stderr
    assert "'x' needs a value" in graft(*command, cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("a = Constant<value_int=1>() b = Constant<value_int=0>() y = Div(a, b)", "division by zero"),
        ("a = Constant<value_float=1e30>() y = Cast<to=7>(a)", "no defined value"),
        (
            'a = Constant<value_int=1>() y = Loop("", "", a) <body = b (int64 i, bool c, int64 s)'
            " => (bool d, int64 t) { d = Identity(c) t = Identity(s) }>",
            "runs more than",
        ),
    ],
)
def test_undefined_results_are_refused(graft, tmp_path, body, reason):
    model = save(tmp_path, f"g () => (int64 y) {{ {body} }}")
    assert reason in graft("eval", model, "--out-dir=out", cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize(
    ("opset", "constants", "node", "reason"),
    [
        (21, "int64[2] c = {0, 1}", "Trilu(x, c)", "its axis 0 must be 1"),
        (21, "int64[2] c = {2, 3}, float[2] v = {0, 1}", "OneHot(x, c, v)", "depth is not one number"),
        (23, "float[3,2] c = {0, 0, 0, 0, 0, 0}", "Attention(x, x, x, c)", "needs opset 24"),
        (24, "int64[1] c = {-1}", 'Attention(x, x, x, "", "", "", c)', "nonpad_kv_seqlen is negative"),
        (24, "int64[1] c = {4}", 'Attention(x, x, x, "", "", "", c)', "larger than the number of keys"),
    ],
)
def test_what_onnx_runtime_refuses_is_refused(graft, tmp_path, opset, constants, node, reason):
    graph = f"g () => (float[] y) <float[1,1,3,1] x = {{0, 1, 1}}, {constants}> {{ y = {node} }}"
    model = save(tmp_path, graph, opset)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        session(onnx.load(model)).run(None, {})
    assert reason in graft("eval", model, "--out-dir=out", cwd=tmp_path, status=1).stderr


def test_loop_forgets_only_the_extent_that_grows(graft, tmp_path):
    model = save(
        tmp_path,
        'g (int64 n, float[2,3] x) => (float[?,?] y) { y = Loop(n, "", x) <body = b (int64 i, bool c, float[] s)'
        " => (bool d, float[] t) { d = Identity(c) t = Concat<axis=0>(s, x) }> }",
    )
    rows, columns = json.loads(graft("info", model, "--json", "--values").stdout)["values"][-1]["shape"]
    assert isinstance(rows, str) and columns == 3


@pytest.mark.parametrize(
    ("settings", "shape"),
    [("axis=1", ()), ("axis=1", (70,)), ("axis=1, block_size=16", (9, 5, 130)), ("axis=2, block_size=32", (9, 70, 5))],
)
def test_quantization_has_the_bits_of_onnx_runtime(graft, tmp_path, settings, shape):
    random = np.random.default_rng(0)
    feed = {
        "x": random.normal(size=(9, 70, 130)).astype(np.float32),
        "s": np.array(random.uniform(0.005, 0.02, shape), np.float32),
        "z": np.array(random.integers(-9, 9, shape), np.int8),
    }
    model = save(
        tmp_path,
        "g (float[] x, float[] s, int8[] z) => (int8[] q, float[] y)"
        f"{{ q = QuantizeLinear<{settings}>(x, s, z) y = DequantizeLinear<{settings}>(q, s, z) }}",
    )
    np.savez_compressed(tmp_path / "feed.npz", **feed)
    graft("eval", model, "--input=feed.npz", "--out-dir=out", cwd=tmp_path)
    with np.load(tmp_path / "out/outputs.npz") as actual:
        for i, expected in enumerate(session(model).run(None, feed)):
            np.testing.assert_array_equal(actual[f"output_{i}"], expected, strict=True)


@pytest.mark.parametrize("shape", [(), (37, 1, 1), (53, 1), (211,), (37, 1, 211)])
def test_large_product_is_the_same_when_streamed(graft, tmp_path, shape):
    random = np.random.default_rng(0)
    weight, scale = (np.array(random.normal(size=size), np.float32) for size in ((37, 53, 211), shape))
    model = onnx.load(save(tmp_path, "g (float x) => (float[37,53,211] y) { p = Mul(w, s) y = Add(x, p) }"))
    model.graph.initializer.extend(
        [onnx.numpy_helper.from_array(weight, "w"), onnx.numpy_helper.from_array(scale, "s")]
    )
    onnx.save(model, tmp_path / "m.onnx")
    graft("run", "m.onnx", "-o", "folded.onnx", cwd=tmp_path)
    (product,) = onnx.load(tmp_path / "folded.onnx").graph.initializer
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(product), weight * scale, strict=True)


def identity_of(folder, type_name):
    return save(folder, f"g ({type_name}[N] x) => ({type_name}[N] y) {{ y = Identity(x) }}")


@pytest.mark.parametrize(
    ("type_name", "dtype", "values"),
    [
        ("float", np.float32, [0.1, -np.inf, np.nan, 1e-300, 3.4028235e38]),
        ("float16", np.float16, [0.1, 65519]),
        ("float", np.float32, [1, 2**24 + 1]),
        ("double", np.float64, np.float32([0.1])),
        ("int32", np.int32, [-(2**31), 2**31 - 1]),
        ("int64", np.int64, np.ones(3)),
        ("bool", np.bool_, [0, 1]),
    ],
)
def test_numpy_arrays_take_the_type_of_the_input(graft, tmp_path, type_name, dtype, values):
    np.save(tmp_path / "x.npy", values)
    graft("eval", identity_of(tmp_path, type_name), "--input=x=x.npy", "--out-dir=out", cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "out/output_0.npy"), np.array(values).astype(dtype), strict=True)


@pytest.mark.parametrize(
    ("type_name", "value"),
    [
        ("float", 1e39),
        ("float16", 65520),
        ("float8e4m3fn", 1000.0),
        ("float4e2m1", 7.0),
        ("int32", 2**31),
        ("uint64", -1),
        ("int64", 0.5),
        ("int64", np.nan),
        ("bool", 2),
    ],
)
def test_value_that_the_input_cannot_hold_is_named(graft, tmp_path, type_name, value):
    np.savez(tmp_path / "x.npz", x=[0] * 2000 + [value])
    result = graft("eval", identity_of(tmp_path, type_name), "--input=x.npz", "--out-dir=o", cwd=tmp_path, status=1)
    assert f"x.npz: input 'x' is {type_name}, which cannot hold element 2000" in result.stderr


def test_float64_array_feeds_a_comparison(graft, tmp_path):
    np.save(tmp_path / "x.npy", X.astype(np.float64) / 7)
    model = save(tmp_path, NEGATE)
    graft("compare", model, model, "--input=x=x.npy", cwd=tmp_path)
    graft("run", model, "-o", "out.onnx", "--compare", "--input=x=x.npy", cwd=tmp_path)


@pytest.mark.parametrize(
    ("name", "result"), [("X.NPY", "output_0.npy"), ("X.Npz", "outputs.npz"), ("X.PB", "output_0.pb")]
)
def test_suffixes_match_in_any_case(graft, tmp_path, name, result):
    np.save(tmp_path / "x.npy", X)
    (tmp_path / "x.npy").rename(tmp_path / "X.NPY")
    onnx.save_tensor(onnx.numpy_helper.from_array(X), tmp_path / "X.PB", format="protobuf")
    with zipfile.ZipFile(tmp_path / "X.Npz", "w") as archive:
        archive.write(tmp_path / "X.NPY", "x.NPY")
    feed = name if name == "X.Npz" else f"x={name}"
    graft("eval", save(tmp_path, NEGATE), "--input", feed, "--out-dir=out", cwd=tmp_path)
    assert (tmp_path / "out" / result).exists()


def test_protobuf_past_its_limit_is_refused_unread(graft, tmp_path):
    with (tmp_path / "x.pb").open("wb") as sparse:
        sparse.truncate(2**31)
    result = graft("eval", save(tmp_path, NEGATE), "--input=x=x.pb", "--out-dir=o", cwd=tmp_path, status=1)
    assert "x.pb: more than the 2 GB" in result.stderr
