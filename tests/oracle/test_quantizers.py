"""The quantizing pipelines: their numbers in ONNX Runtime and OpenVINO, and the kernels that they get."""

import json
import os
import pty
import subprocess
from collections import Counter

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import ir_judge
from conftest import GRAFT, run_graft, session
from networks import SAMPLES, Network, mobilenet, resnet

RANDOM = np.random.default_rng(2)
TOKENS = list(RANDOM.integers(0, 600, (12, 1, 48)))
# Correlated inputs of very different sizes, as in a language model.
VECTORS = list(
    np.float32(RANDOM.normal(size=(8, 128, 24)) @ RANDOM.normal(size=(24, 96)) + RANDOM.normal(size=(8, 128, 96)))
    * np.float32(np.exp(RANDOM.normal(size=96)))
)


class Job:
    """One model with its samples, in a folder."""

    def __init__(self, folder, model, samples):
        self.folder, self.samples = folder, samples
        self.source, self.result, self.data = folder / "in.onnx", folder / "out.onnx", folder / "data"
        onnx.save(model, self.source)
        self.data.mkdir()
        for index, sample in enumerate(samples):
            np.savez(self.data / f"{index}.npz", x=sample)
        self.expected = self.outputs(session(self.source))

    def outputs(self, runtime):
        return np.array([runtime.run(None, {"x": sample})[0] for sample in self.samples], np.float64)

    def error_of(self, actual):
        return np.sqrt(np.mean((actual - self.expected) ** 2)) / self.expected.std()

    def run(self, pipeline, *flags, data=True, **options):
        given = ["--data", self.data] if data else []
        return run_graft("run", self.source, "-p", pipeline, "-o", self.result, *given, *flags, **options)

    def quantize(self, pipeline, *flags, data=True, optimise=True):
        """Returns the error in ONNX Runtime. Sets the report's `passes` and `layers`, and the `kernels` that ran."""
        report = json.loads(self.run(pipeline, "--json", *flags, data=data).stdout)
        self.passes = {entry["pass"]: entry for entry in report["passes"]}
        self.layers = {row["name"]: row for row in self.passes["place-quantizers"]["nodes"]}
        onnx.checker.check_model(self.result, full_check=True)
        fused = self.folder / "fused.onnx"
        actual = self.outputs(session(self.result, optimise, optimized_model_filepath=str(fused)))
        self.kernels = Counter(node.op_type for node in onnx.load(fused).graph.node)
        return self.error_of(actual)

    def constants(self, dtype):
        tensors = onnx.load(self.result).graph.initializer
        return [numpy_helper.to_array(tensor) for tensor in tensors if tensor.data_type == dtype]

    def grid_after(self, op):
        """The ends of the range of the quantizer that reads the first such node."""
        graph = onnx.load(self.result).graph
        stored = {tensor.name: float(numpy_helper.to_array(tensor).flat[0]) for tensor in graph.initializer}
        source = next(node.output[0] for node in graph.node if node.op_type == op) if op else "x"
        (quantizer,) = (node for node in graph.node if node.op_type == "QuantizeLinear" and node.input[0] == source)
        scale, zero = (stored[name] for name in quantizer.input[1:])
        return -zero * scale, (255 - zero) * scale


def transformer():
    """An embedding, two feed-forward blocks and a tied output layer."""
    net = Network()
    table = net.random.normal(0, 0.5, (600, 64))
    x = net.add("Gather", net.constant(table), "x")

    def linear(x, inputs, outputs):
        product = net.add("MatMul", x, net.constant(net.random.normal(0, inputs**-0.5, (inputs, outputs))))
        return net.add("Add", product, net.constant(net.random.normal(0, 0.1, outputs)))

    for _ in range(2):
        gains = np.where(np.arange(64) % 16, 1, 8) * net.random.uniform(0.2, 0.4, 64)
        normalized = net.add("LayerNormalization", x, net.constant(gains))
        x = net.add("Add", x, linear(net.add("Tanh", linear(normalized, 64, 128)), 128, 64))
    return net.model(TOKENS[0], net.add("MatMul", x, net.constant(table.T)), (1, 48, 600))


def product(weights, op="MatMul", **attributes):
    net = Network()
    y = net.add(op, "x", net.constant(weights), **attributes)
    return net.model(VECTORS[0], y, (128, weights.size // 96))


# Static int8


@pytest.mark.parametrize(("build", "convolutions"), [(resnet, 6), (mobilenet, 9)])
def test_every_layer_gets_an_integer_kernel(build, convolutions, tmp_path):
    job = Job(tmp_path, build(), SAMPLES)
    error = job.quantize("int8", "--verify", "--set", "choose-layers.smallest=0")
    assert error < 0.05
    assert job.kernels["QLinearConv"] == convolutions
    assert job.kernels["QGemm"] == 1
    assert job.kernels["QLinearAdd"] == 2
    assert not job.kernels.keys() & {"Conv", "Add", "Mul", "Relu", "Clip", "GlobalAveragePool"}
    assert job.passes["error-budget"]["details"]["error"] == pytest.approx(error, rel=1e-3)
    assert all(row["form"] == "int8 static" and 0 < row["error"] < 0.1 for row in job.layers.values())


@pytest.mark.parametrize("pipeline", ["int8", "int8-dynamic"])
def test_only_a_target_with_vnni_gets_the_full_range(pipeline, tmp_path):
    job = Job(tmp_path, product(Network().random.normal(size=(96, 32))), VECTORS)
    for flags, highest in ([], 64), (["--target", "onnxruntime"], 64), (["--target", "onnxruntime-vnni"], 127):
        job.run(pipeline, *flags)
        assert max(np.abs(codes).max() for codes in job.constants(onnx.TensorProto.INT8)) == highest


def test_convolutions_share_their_codes(tmp_path):
    net = Network()
    weights = net.constant(net.random.normal(0, 0.2, (8, 8, 3, 3)))
    x = net.conv("x", 3, 8, 3)
    for _ in range(2):
        x = net.add("Relu", net.add("Conv", x, weights))
    job = Job(tmp_path, net.classify(x, 8), SAMPLES)
    assert job.quantize("int8", "--target", "onnxruntime-vnni", optimise=False) < 0.05
    assert [codes.shape for codes in job.constants(onnx.TensorProto.INT8)].count((8, 8, 3, 3)) == 1


def test_equalizing_helps_a_transformer(tmp_path):
    job = Job(tmp_path, transformer(), TOKENS)
    uneven = job.quantize("int8", "--disable", "equalize-channels")
    assert job.quantize("int8", "--verify") < 0.9 * uneven
    assert job.kernels["MatMulIntegerToFloat"] + job.kernels["QGemm"] == 5
    assert job.result.stat().st_size < 0.2 * job.source.stat().st_size


def test_few_elements_are_no_ground_for_equalizing(tmp_path):
    weights = Network().random.normal(size=(96, 32))
    for count, rewrites in (3, 0), (4, 1):
        (tmp_path / str(count)).mkdir()
        job = Job(tmp_path / str(count), product(weights), VECTORS[:count])
        job.quantize("int8")
        assert job.passes["equalize-channels"]["rewrites"] == rewrites


@pytest.mark.parametrize(
    ("pipeline", "kernel"),
    [("int8", "QGemm"), ("int8-dynamic", "DynamicQuantizeMatMul"), ("weights-int8", "MatMulNBits")],
)
def test_a_gemm_with_a_residual_gets_its_kernel(pipeline, kernel, tmp_path):
    net = Network()
    y = net.add("Gemm", "x", net.constant(net.random.normal(0, 0.1, (96, 96))), "x", transB=1)
    job = Job(tmp_path, net.model(VECTORS[0], y, (128, 96)), VECTORS)
    assert job.quantize(pipeline) < 0.06
    assert job.kernels[kernel] == 1


@pytest.mark.parametrize(("pipeline", "kernel"), [("int8", "QGemm"), ("weights-int4", "MatMulNBits")])
@pytest.mark.parametrize("reader", ["Relu", "Clip", "Identity"])
def test_a_product_keeps_its_kernel_before_float_readers(pipeline, kernel, reader, tmp_path):
    net = Network()
    limits = [net.constant(0), net.constant(6)] if reader == "Clip" else []
    features = net.add(reader, net.add("MatMul", "x", net.constant(net.random.normal(0, 0.02, (96, 64)))), *limits)
    scores = net.add("MatMul", features, net.constant(net.random.normal(0, 0.1, (64, 32))))
    job = Job(tmp_path, net.model(VECTORS[0], net.add("Concat", features, scores, axis=1), (128, 96)), VECTORS)
    assert job.quantize(pipeline) < 0.1
    assert job.kernels[kernel] == 2


@pytest.mark.parametrize(
    ("attributes", "on_codes"),
    [({"dilations": [1, 1]}, True), ({"dilations": [2, 2]}, False), ({"ceil_mode": 1, "count_include_pad": 1}, False)],
)
def test_only_a_pool_that_the_kernel_gets_right_runs_on_codes(attributes, on_codes, tmp_path):
    net = Network()
    x = net.add("AveragePool", net.conv("x", 3, 8, 3), kernel_shape=[3, 3], strides=[2, 2], **attributes)
    model = net.classify(net.conv(x, 8, 8, 1), 8)
    model.opset_import[0].version = 19
    job = Job(tmp_path, model, SAMPLES)
    assert job.quantize("int8") < 0.05
    assert (job.kernels["QLinearConv"], job.kernels["QLinearAveragePool"]) == (2, on_codes)


def test_an_infinite_mask_stays_float(tmp_path):
    net = Network()
    mask = net.add("Log", net.add("Relu", net.add("ReduceMean", "x", axes=[1])))
    gate = net.add("Sigmoid", net.add("Add", net.conv("x", 3, 8, 3), mask))
    job = Job(tmp_path, net.classify(net.conv(gate, 8, 8, 1), 8), SAMPLES)
    assert job.quantize("int8") < 0.05
    assert job.kernels["QLinearConv"] == 2


def test_a_device_gets_the_layers_that_are_slow_in_onnx_runtime(tmp_path):
    net = Network()
    job = Job(tmp_path, net.classify(net.conv(net.conv("x", 3, 8, 3), 8, 8, 3, group=2), 8), SAMPLES)
    job.quantize("int8")
    assert "faster in float" in job.layers["t1"]["reason"]
    (tmp_path / "device.yaml").write_text("name: device")
    job.quantize("int8", "--target", tmp_path / "device.yaml")
    assert job.layers["t1"]["form"] == "int8 static"


@pytest.mark.parametrize("op", ["Gemm", "MatMul"])
def test_the_bias_takes_the_mean_error(op, tmp_path):
    net = Network()
    weights, bias = net.constant(net.random.normal(size=(96, 32))), net.constant(np.ones(32))
    samples = list(np.float32(10 + net.random.normal(size=(4, 2, 16, 96))))
    if op == "Gemm":
        y = net.add("Gemm", net.add("Flatten", "x", axis=2), weights, bias)
    else:
        y = net.add("Flatten", net.add("Abs", net.add("Add", net.add("MatMul", "x", weights), bias)), axis=2)
    job = Job(tmp_path, net.model(samples[0], y, (32, 32)), samples)
    biased = job.quantize("int8", "--disable", "correct-bias")
    assert job.quantize("int8") < 0.3 * biased


def test_a_dead_channel_keeps_its_bias(tmp_path):
    weights = Network().random.normal(size=(96, 32))
    weights[:, 0], weights[:, 1] = 0, 1e-12
    net = Network()
    y = net.add("Gemm", "x", net.constant(weights), net.constant(np.full(32, 3.25)))
    job = Job(tmp_path, net.model(VECTORS[0], y, (128, 32)), VECTORS)
    job.quantize("int8")
    np.testing.assert_allclose(job.outputs(session(job.result, True))[..., :2], 3.25, rtol=1e-5)


def test_a_range_leaves_out_what_no_reader_needs(tmp_path):
    net = Network()
    x = net.add("HardSwish", net.conv(net.add("Mul", "x", net.constant(5)), 3, 8, 3))
    job = Job(tmp_path, net.classify(net.conv(x, 8, 8, 1), 8), SAMPLES)
    job.quantize("int8")
    low, high = job.grid_after("Conv")
    assert low == pytest.approx(-3, abs=(high - low) / 255)
    assert high > 20


def test_a_rare_outlier_is_clipped_as_far_as_its_cost_allows(tmp_path):
    samples = np.float32(Network().random.uniform(-1, 1, (64, 128, 96)))
    samples[5, 7, 9] = 40
    job = Job(tmp_path, product(np.ones((96, 32))), list(samples))
    flags = ["--disable", "equalize-channels", "--set", "choose-ranges.headroom=0"]
    job.quantize("int8", *flags)
    assert 10 < job.grid_after(None)[1] < 30
    job.quantize("int8", *flags, "--set", "choose-ranges.clipping-cost=1e6")
    assert job.grid_after(None)[1] == pytest.approx(40, rel=0.01)


def test_what_would_be_slow_or_coarse_stays_float(tmp_path):
    net = Network()
    x = net.conv(net.conv(net.conv("x", 3, 8, 3), 8, 8, 5, group=8), 8, 16, 1)
    job = Job(tmp_path, net.model(SAMPLES[0], net.add("Sigmoid", net.conv(x, 16, 4, 1)), (1, 4, 12, 12)), SAMPLES)
    assert job.quantize("int8") < 0.06
    assert [row["form"] for row in job.layers.values()] == ["int8 static", "float", "int8 static", "float"]
    assert "multiple of 16" in job.layers["t1"]["reason"]
    assert "final output" in job.layers["t3"]["reason"]
    # ONNX Runtime has not quantized the layer in between by itself.
    assert job.kernels["QLinearConv"] == 2


def test_a_layer_that_the_samples_never_reach_stays_float(tmp_path):
    net = Network()
    silent = net.add("Relu", net.add("Sub", "x", net.constant(1e3)))
    products = (net.add("MatMul", x, net.constant(net.random.normal(size=(96, 32)))) for x in ("x", silent))
    job = Job(tmp_path, net.model(VECTORS[0], net.add("Max", *products), (128, 32)), VECTORS)
    job.quantize("int8")
    assert [row.get("reason", "") for row in job.layers.values()] == [
        "",
        "the samples give its data or its result no range",
    ]


# The budget


def with_a_sensitive_layer():
    """The second layer's result is a small difference of large inputs, which no code of 8 bits tells apart."""
    net = Network()
    x = net.conv("x", 3, 8, 3)
    x = net.add(
        "Concat", net.add("Add", x, net.constant(2000)), net.add("Add", net.add("Neg", x), net.constant(2000)), axis=1
    )
    x = net.add("Conv", x, net.constant(np.hstack([np.eye(8), -np.eye(8)])[..., None, None]))
    return net.classify(net.add("Relu", net.conv(net.add("Tanh", x), 8, 8, 3)), 8)


def test_a_sensitive_layer_stays_float(tmp_path):
    job = Job(tmp_path, with_a_sensitive_layer(), SAMPLES)
    assert job.quantize("int8", "--disable", "error-budget") > 0.1
    assert job.quantize("int8", "--set", "error-budget.error=0.03") <= 0.03
    floats = [row for row in job.layers.values() if "gives an error" in row.get("reason", "")]
    assert [(row["name"], row["form"]) for row in floats] == [("t5", "float")]


@pytest.mark.parametrize("target", ["onnxruntime", "onnxruntime-vnni"])
def test_a_spared_layer_of_4_bits_gets_8(target, tmp_path):
    job = Job(tmp_path, transformer(), TOKENS)
    assert job.quantize("weights-int4", "--set", "error-budget.error=0.03", "--target", target) <= 0.03
    assert "float" not in {row["form"] for row in job.layers.values()}
    assert any("int8" in row["form"] and "gives an error" in row.get("reason", "") for row in job.layers.values())


def test_a_budget_that_cannot_be_met_fails(tmp_path):
    job = Job(tmp_path, resnet(), SAMPLES)
    message = job.run("int8", "--set", "error-budget.error=1e-5", status=1).stderr
    assert "no layer can be quantized within the error budget of 1e-05" in message
    assert "gives an error of" in message
    assert not job.result.exists()


def test_a_mask_in_an_output_hides_no_error(tmp_path):
    net = Network()
    masked = np.arange(32) < 3
    y = net.add("Gemm", "x", net.constant(net.random.normal(0, 0.1, (96, 32))), net.constant(-1e4 * masked))
    job = Job(tmp_path, net.model(VECTORS[0], y, (128, 32)), VECTORS)
    job.quantize("int8-dynamic")
    actual, job.expected = job.outputs(session(job.result, True))[..., ~masked], job.expected[..., ~masked]
    assert job.passes["error-budget"]["details"]["error"] == pytest.approx(job.error_of(actual), rel=1e-3)


def test_the_error_is_measured_before_a_decision(tmp_path):
    net = Network()
    hidden = net.add("Tanh", net.add("MatMul", "x", net.constant(net.random.normal(0, 0.01, (96, 32)))))
    scores = net.add("MatMul", hidden, net.constant(net.random.normal(size=(32, 32))))
    found = net.add("Cast", net.add("NonZero", net.add("Greater", scores, net.constant(0))), to=1)
    onnx.save(net.model(VECTORS[0], found, (2, None)), tmp_path / "in.onnx")
    np.savez(tmp_path / "x.npz", x=VECTORS[0])
    flags = ["-p", "int8", "--data", tmp_path / "x.npz", "-o", tmp_path / "out.onnx", "--json"]
    passes = {
        entry["pass"]: entry for entry in json.loads(run_graft("run", tmp_path / "in.onnx", *flags).stdout)["passes"]
    }
    assert 0 < passes["error-budget"]["details"]["error"] < 0.1
    assert [row["form"] for row in passes["place-quantizers"]["nodes"]] == ["int8 static", "float"]


# Dynamic int8


def test_dynamic_products_are_fused(tmp_path):
    job = Job(tmp_path, transformer(), TOKENS)
    assert job.quantize("int8-dynamic", data=False) < 0.04
    assert job.kernels["DynamicQuantizeMatMul"] == 5
    assert onnx.load(job.result).opset_import[0].version == 17
    assert job.result.stat().st_size < 0.2 * job.source.stat().st_size


def test_a_loud_row_does_not_drown_the_others(tmp_path):
    sample = VECTORS[0].copy()
    sample[0] *= 1000
    sample[1] = 0
    job = Job(tmp_path, product(Network().random.normal(size=(96, 32))), [sample])
    job.quantize("int8-dynamic", "--set", "place-quantizers.per-row-from=0", data=False)
    actual = job.outputs(session(job.result, True))[0]
    assert not actual[1].any()
    assert np.abs(actual - job.expected[0])[2:].max() < 0.05 * np.abs(job.expected[0, 2:]).max()


# Weights only


@pytest.mark.parametrize(("pipeline", "limit"), [("weights-int8", 0.02), ("weights-int4", 0.15)])
def test_weights_get_the_blocked_kernel(pipeline, limit, tmp_path):
    job = Job(tmp_path, transformer(), TOKENS)
    assert job.quantize(pipeline, data=False) < limit
    assert job.kernels["MatMulNBits"] == 5
    assert "DequantizeLinear" not in job.kernels


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("spelling", ["plain", "transposed", "narrow"])
def test_each_weight_gets_the_nearest_code(bits, spelling, tmp_path):
    """The matrix is large enough to be read in several stripes."""
    net = Network()
    weights = np.float32(np.float16(net.random.normal(size=(96, 1531))))
    if spelling == "transposed":
        y = net.add("Gemm", "x", net.constant(weights.T), transB=1)
    else:
        stored = net.constant(weights, np.float16 if spelling == "narrow" else np.float32)
        y = net.add("MatMul", "x", net.add("Cast", stored, to=1))
    identity = np.eye(96, dtype=np.float32)
    job = Job(tmp_path, net.model(identity, y, (96, 1531)), [identity])
    job.quantize(f"weights-int{bits}", data=False, optimise=False)
    blocks = weights.reshape(3, 32, -1)
    low, high = blocks.min(1, keepdims=True), blocks.max(1, keepdims=True)
    steps = (high - low) / 15 if bits == 4 else np.maximum(high, -low) / 127
    errors = np.abs(job.outputs(session(job.result)).reshape(blocks.shape) - blocks) / steps
    assert 0.49 < errors.max() < 0.501


def test_float16_weights_keep_their_type(tmp_path):
    job = Job(tmp_path, transformer(), TOKENS)
    run_graft("run", job.source, "--enable", "float16", "-o", tmp_path / "half.onnx")
    job.source = tmp_path / "half.onnx"
    assert job.quantize("weights-int4") < 0.15
    assert "float" not in {row["form"] for row in job.layers.values()}


@pytest.mark.parametrize("transposed", [False, True])
def test_each_refinement_lowers_the_error(transposed, tmp_path):
    weights = Network().random.normal(size=(96, 70))
    job = Job(tmp_path, product(weights.T, "Gemm", transB=1) if transposed else product(weights), VECTORS)
    nearest = job.quantize("weights-int4", data=False, optimise=False)
    searched = job.quantize("weights-int4", "--disable", "gptq", optimise=False)
    both = job.quantize("weights-int4", optimise=False)
    assert searched < 0.9 * nearest
    assert both < 0.6 * searched


def test_gptq_is_the_published_algorithm(tmp_path):
    """In its usual form, with the inverse of H, and on more inputs than one panel or one slab of a product holds."""
    net = Network()
    size, count = 288, 19
    weights = np.float32(net.random.normal(size=(size, count)))
    x = np.float32(net.random.normal(size=(600, size)) @ net.random.normal(size=(size, size)))
    job = Job(tmp_path, net.model(x, net.add("MatMul", "x", net.constant(weights)), (600, count)), [x])
    job.quantize("weights-int4", "--disable", "search-scales", optimise=False)
    codes, zeros = sorted(job.constants(onnx.TensorProto.UINT4), key=len, reverse=True)
    scales, zeros = (np.repeat(np.float64(each), 32, 0) for each in (job.constants(onnx.TensorProto.FLOAT)[0], zeros))

    gram = np.float64(x).T @ x / len(x)
    order = np.argsort(-gram.diagonal())
    gram += 0.1 * np.diag(np.sort(gram.diagonal())[size // 2] + gram.diagonal() / 10)
    u = np.linalg.cholesky(np.linalg.inv(gram[order][:, order])).T
    left, expected = np.float64(weights[order]), np.zeros_like(scales)
    for i, k in enumerate(order):
        expected[k] = np.clip(np.rint(left[i] / scales[k] + zeros[k]), 0, 15)
        left[i:] -= np.outer(u[i, i:] / u[i, i], left[i] - scales[k] * (expected[k] - zeros[k]))
    # One code that falls the other way changes the later ones of its column.
    assert (np.float64(codes) == expected).all(axis=0).sum() >= count - 2


def test_the_smallest_layers_are_widened_first(tmp_path):
    net = Network()
    products = [net.add("MatMul", "x", net.constant(net.random.normal(size=(96, n)))) for n in (400, 16, 300)]
    job = Job(tmp_path, net.model(VECTORS[0], net.add("Concat", *products, axis=1), (128, 716)), VECTORS)
    job.quantize("weights-int4")
    assert [row["form"][:4] for row in job.layers.values()] == ["int4", "int8", "int4"]


# OpenVINO


def integer_layers(compiled):
    infos = [node.get_rt_info() for node in compiled.get_runtime_model().get_ops()]
    layers = [info for info in infos if info["layerType"].astype(str) in ("Convolution", "FullyConnected")]
    return sum(info["runtimePrecision"].astype(str) in ("u8", "i8", "u4") for info in layers)


@pytest.mark.parametrize(("source", "result"), [("onnx", "onnx"), ("onnx", "xml"), ("xml", "xml"), ("xml", "onnx")])
@pytest.mark.parametrize(
    ("pipeline", "build", "samples", "layers"),
    [("int8", resnet, SAMPLES, 6), ("int8-dynamic", transformer, TOKENS, 5), ("weights-int4", transformer, TOKENS, 5)],
    ids=["int8", "int8-dynamic", "weights-int4"],
)
def test_openvino_runs_the_result_in_integers(pipeline, build, samples, layers, source, result, tmp_path):
    job = Job(tmp_path, build(), samples)
    if source == "xml":
        ir_judge.ov.save_model(ir_judge.CORE.read_model(job.source), tmp_path / "in.xml")
    job.source, job.result = tmp_path / f"in.{source}", tmp_path / f"out.{result}"
    job.run(pipeline, "--target", "openvino")
    assert (b"FakeQuantize" in job.result.read_bytes()) == (pipeline == "int8" and result == "xml")
    compiled = ir_judge.CORE.compile_model(job.result, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    assert integer_layers(compiled) == layers
    assert job.error_of(np.array([compiled(sample)[0] for sample in samples])) < 0.1


def test_openvino_is_right_on_small_products_without_a_bias(tmp_path):
    net = Network()
    hidden = net.add("Relu", net.add("MatMul", "x", net.constant(net.random.normal(0, 0.1, (64, 64)))))
    y = net.add("MatMul", hidden, net.constant(net.random.normal(0, 0.1, (64, 64))))
    sample = np.float32(net.random.normal(size=(8, 64)))
    job = Job(tmp_path, net.model(sample, y, (8, 64)), [sample])
    job.run("int8", "--target", "openvino")
    compiled = ir_judge.CORE.compile_model(job.result, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    assert job.error_of(compiled(sample)[0]) < 0.05


# Samples, threads and memory


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ({"image": SAMPLES[0]}, "the model has no input 'image'; it takes x"),
        ({"x": SAMPLES[0][0]}, "input 'x' is float[1,3,12,12], but is given float[3,12,12]"),
        ({}, "it has no array for the input 'x'"),
        ({"x": SAMPLES[0] * np.nan}, "on it 'x' has a NaN or an infinity"),
    ],
)
def test_a_bad_sample_is_named(sample, message, tmp_path):
    job = Job(tmp_path, resnet(), SAMPLES[:4])
    np.savez(job.data / "2.npz", **sample)
    assert f"2.npz: {message}" in job.run("int8", status=1).stderr
    assert not job.result.exists()


def test_progress_shows_in_a_log_and_on_a_terminal(tmp_path):
    job = Job(tmp_path, resnet(), SAMPLES)
    assert "calibrating: 16/16\n" in job.run("int8").stderr
    reader, terminal = pty.openpty()
    command = [GRAFT, "run", job.source, "-p", "int8", "--data", job.data, "-o", job.result]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True, env=os.environ | {"TERM": "xterm"})
    assert b"] 0/16 calibrating" in os.read(reader, 1 << 16)
    os.close(reader)
    os.close(terminal)


@pytest.mark.parametrize("pipeline", ["int8", "weights-int4"])
def test_the_number_of_threads_changes_no_byte(pipeline, tmp_path):
    job = Job(tmp_path, transformer(), TOKENS[:11])
    job.run(pipeline)
    threaded = job.result.read_bytes()
    job.run(pipeline, preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    assert job.result.read_bytes() == threaded


def test_weights_stream(tmp_path):
    net = Network()
    x = "x"
    weights = net.random.standard_normal((1024, 1024), np.float32)
    for i in range(24):
        x = net.add("Tanh", net.add("MatMul", x, net.constant(weights + np.float32(i))))
    onnx.save(net.model(weights[:1], x, (1, 1024)), tmp_path / "in.onnx")
    for pipeline in ("int8-dynamic", "weights-int4"):
        run_graft("run", tmp_path / "in.onnx", "-p", pipeline, "-o", tmp_path / "out.onnx", "--memory-limit", "24M")
        assert (tmp_path / "out.onnx").stat().st_size < 26 << 20
