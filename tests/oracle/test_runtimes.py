"""ONNX Runtime and OpenVINO behind `graft compare`: finding them, their optimisers, their types, and timing."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import openvino as ov
import pytest
from onnx import TensorProto, helper, numpy_helper

from conftest import run_graft
from test_compare import compare, layers, save

VARIABLES = {"onnxruntime": "GRAFT_ONNXRUNTIME", "openvino": "GRAFT_OPENVINO"}
on_both = pytest.mark.parametrize("runtime", VARIABLES)


@pytest.fixture
def model(tmp_path):
    return layers(tmp_path / "a.onnx", 0)


def library(runtime):
    (path,) = Path(os.environ[VARIABLES[runtime]]).glob(f"lib{runtime}{'_c' * (runtime == 'openvino')}.so*")
    return path


@on_both
def test_a_variable_names_the_library(runtime, model):
    environment = os.environ | {VARIABLES[runtime]: str(library(runtime))}
    shown = run_graft("compare", model, model, "--runtime", runtime, env=environment).stdout
    assert f"Compared on {runtime} {__import__(runtime).__version__.split('-')[0]}." in shown


@on_both
def test_a_missing_library_says_how_to_install_it(runtime, model, tmp_path):
    environment = os.environ | {VARIABLES[runtime]: str(tmp_path / "absent.so")}
    flags = ["-o", tmp_path / "out.onnx", "--compare", "--runtime", runtime]
    message = run_graft("run", model, *flags, env=environment, status=1).stderr
    assert f"pip install {runtime}" in message and VARIABLES[runtime] in message and "absent.so" in message
    assert not (tmp_path / "out.onnx").exists()


@on_both
def test_another_library_is_refused(runtime, model):
    environment = os.environ | {VARIABLES[runtime]: "libm.so.6"}
    assert "is not O" in run_graft("compare", model, model, "--runtime", runtime, env=environment, status=1).stderr


@pytest.mark.parametrize("named", ["absent.so", "libm.so.6"])
def test_a_wrong_variable_is_not_passed_over(named, model):
    environment = os.environ | {"GRAFT_ONNXRUNTIME": named}
    message = run_graft("compare", model, model, env=environment, status=1).stderr
    assert named in message and "--runtime reference" in message
    run_graft("compare", model, model, "--runtime=reference", env=environment)


OLD_RELEASE = """
static const void *get_api(unsigned version) { return 0; }
static const char *get_version(void) { return "1.18.0"; }
static const void *const base[] = {get_api, get_version};
const void *OrtGetApiBase(void) { return base; }
"""


def test_without_a_recent_onnxruntime_the_default_is_the_reference(model, tmp_path):
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "old.so"], input=OLD_RELEASE, text=True, check=True
    )
    environment = os.environ | {"GRAFT_ONNXRUNTIME": str(tmp_path / "old.so")}
    assert "too old" in run_graft("compare", model, model, "--runtime=onnxruntime", env=environment, status=1).stderr
    assert json.loads(run_graft("compare", model, model, "--json", env=environment).stdout)["runtime"] == "reference"


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
def test_an_op_that_only_graft_has_goes_to_the_reference(suffix, tmp_path):
    (tmp_path / "a.onnxtxt").write_text("""<ir_version: 8, opset_import: ["" : 17, "org.openvinotoolkit" : 1]>
        g (float[8] x) => (float[8] y) <float low = {0}, float high = {1}> {
            y = org.openvinotoolkit.FakeQuantize<levels = 256>(x, low, high, low, high) }""")
    result = tmp_path / f"b{suffix}"
    run_graft("run", tmp_path / "a.onnxtxt", "-o", result)
    assert json.loads(run_graft("compare", result, result, "--json").stdout)["runtime"] == "reference"


def test_the_dynamic_loader_finds_onnxruntime(model, tmp_path):
    (tmp_path / "libonnxruntime.so.1").symlink_to(library("onnxruntime"))
    environment = os.environ | {"GRAFT_ONNXRUNTIME": "", "LD_LIBRARY_PATH": str(tmp_path)}
    assert json.loads(run_graft("compare", model, model, "--json", env=environment).stdout)["runtime"] == "onnxruntime"


def test_a_plain_run_loads_no_runtime(model, tmp_path):
    trace = run_graft("run", model, "-o", tmp_path / "out.onnx", env=os.environ | {"LD_DEBUG": "files"}).stderr
    assert "/passes/" in trace and "/runtimes/onnxruntime.so" not in trace and "openvino-runtime.so" not in trace


NUMBERS = [0.5, 1, 2, 4, 1]
TYPES = {
    "onnxruntime": "FLOAT UINT8 INT8 UINT16 INT16 INT32 INT64 BOOL FLOAT16 DOUBLE UINT32 UINT64 BFLOAT16 FLOAT8E4M3FN "
    "FLOAT8E4M3FNUZ FLOAT8E5M2 FLOAT8E5M2FNUZ UINT4 INT4 UINT2 INT2 FLOAT8E8M0",
    "openvino": "FLOAT UINT8 INT8 UINT16 INT16 INT32 INT64 BOOL FLOAT16 DOUBLE UINT32 UINT64 BFLOAT16 FLOAT8E4M3FN "
    "FLOAT8E5M2",
}


@pytest.mark.parametrize(("runtime", "name"), [(runtime, name) for runtime in TYPES for name in TYPES[runtime].split()])
def test_each_element_type_goes_in_and_comes_out(runtime, name, tmp_path):
    """The first model passes x through float, and the second holds what should come of that as constants."""
    code = getattr(TensorProto, name)
    signed = [-2, 1, 0, -1, 1] if name.startswith("INT") else [3, 1, 0, 2, 1]
    x = np.array(NUMBERS if "FLOAT" in name or name == "DOUBLE" else signed)
    x = x.astype(helper.tensor_dtype_to_np_dtype(code))
    onnx.save_tensor(numpy_helper.from_array(x), tmp_path / "x.pb")
    back = helper.make_node("Cast", ["f"], ["y"], to=code)
    starts = {
        "a": helper.make_node("Cast", ["x"], ["f"], to=TensorProto.FLOAT),
        "b": helper.make_node("Constant", [], ["f"], value=numpy_helper.from_array(x.astype(np.float32))),
    }
    ports = {port: helper.make_tensor_value_info(port, code if port != "f" else 1, [5]) for port in "xfy"}
    for stem, start in starts.items():
        graph = helper.make_graph([start, back], "g", [ports["x"]], [ports["f"], ports["y"]])
        model = helper.make_model(graph, ir_version=13, opset_imports=[helper.make_opsetid("", 25)])
        onnx.save(model, tmp_path / f"{stem}.onnx")
    report = compare(runtime, tmp_path / "a.onnx", tmp_path / "b.onnx", f"--input=x={tmp_path}/x.pb", "--atol=0")
    assert report["outputs"][1]["a_type"] == f"{name.lower()}[5]"


@on_both
def test_scalars_empty_tensors_and_unused_inputs(runtime, tmp_path):
    text = "g (float s, float[n,2] e, float[2] unused) => (float t, float[n,2] f) {{ t = {}(s) f = Neg(e) }}"
    a, b = save(tmp_path / "a.onnx", text.format("Cos")), save(tmp_path / "b.onnx", text.format("Sin"))
    outputs = compare(runtime, a, b, "--dim=n=0", status=3)["outputs"]
    expected = compare("reference", a, b, "--dim=n=0", status=3)["outputs"]
    assert [output["b_type"] for output in outputs] == [output["b_type"] for output in expected]
    assert outputs[0]["worst"] == pytest.approx(expected[0]["worst"], rel=1e-5)


def test_openvino_runs_ir_in_float32(model, tmp_path):
    run_graft("run", model, "-o", tmp_path / "a.xml", "--compare", "--runtime=openvino")
    # In bfloat16, which is OpenVINO's choice on some processors, so small a change would be lost or far larger.
    near = layers(tmp_path / "near.onnx", 1e-5)
    errors = [
        compare(runtime, tmp_path / "a.xml", near, "--atol=1")["outputs"][0]["absolute_error"]
        for runtime in ("openvino", "reference")
    ]
    assert errors[0] == pytest.approx(errors[1], rel=0.05)


def test_openvino_finds_where_two_irs_part(model, tmp_path):
    for path in (model, layers(tmp_path / "b.onnx", 0.01)):
        ov.save_model(ov.Core().read_model(path), path.with_suffix(".xml"), compress_to_fp16=False)
    (tmp_path / "tmp").mkdir()
    flags = ["--runtime=openvino", "--inner", "--json"]
    environment = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    shown = run_graft("compare", tmp_path / "a.xml", tmp_path / "b.xml", *flags, env=environment, status=3)
    assert json.loads(shown.stdout)["first_difference"] == "k"
    assert not list((tmp_path / "tmp").iterdir())


def test_openvino_runs_an_ir_whose_ports_have_no_names(tmp_path):
    for stem, op in ("a", ov.opset13.subtract), ("b", ov.opset13.multiply):
        inputs = [ov.opset13.parameter([4], np.float32) for _ in range(2)]
        outputs = [op(*inputs), ov.opset13.add(*inputs)]
        for i, node in enumerate(inputs + outputs):
            node.friendly_name = f"n{i}"
        path = tmp_path / f"{stem}.xml"
        ov.serialize(ov.Model(outputs, inputs), path)
        text = re.sub(r' (output_)?names="[^"]*"', "", path.read_text())
        path.write_text(re.sub(r'(<layer id="(\d+)" name=")Result_\d+', r"\1result\2", text))
    found, expected = (
        compare(runtime, tmp_path / "a.xml", tmp_path / "b.xml", status=3)["outputs"]
        for runtime in ("openvino", "reference")
    )
    assert [output["agrees"] for output in found] == [False, True]
    assert found[0]["worst"] == expected[0]["worst"]


def test_openvino_forgets_the_state_of_the_last_sample(tmp_path):
    def total(with_state):
        x = ov.opset13.parameter([2], np.float32, name="x")
        state = ov.opset6.read_value(ov.opset13.constant(np.zeros(2, np.float32)), "sum", np.float32, [2])
        y = ov.opset13.add(x, state) if with_state else ov.opset13.abs(x)
        y.output(0).get_tensor().set_names({"y"})
        return ov.Model([ov.opset13.result(y)], [ov.opset6.assign(y, "sum")] * with_state, [x])

    ov.serialize(total(True), tmp_path / "a.xml")
    ov.serialize(total(False), tmp_path / "b.xml")
    for i in range(3):
        np.savez(tmp_path / f"{i}.npz", x=[i + 1.0, 5])
    assert compare("openvino", tmp_path / "a.xml", tmp_path / "b.xml", "--data", tmp_path)["samples"] == 3


# ONNX Runtime's optimiser takes an Expand to the constant [1, 0] for a no-op.
EXPAND = "g (float[1,1] x) => (float[?,?] y) <int64[2] s = {1, 0}> { n = Neg(x) e = Expand(n, s) y = Relu(e) }"
SLICE = "g (float[1,1] x) => (float[?,?] y) <int64[1] s = {0}, int64[1] t = {1}> { y = Slice(x, s, s, t) }"


def test_a_result_that_the_optimiser_spoils_fails(tmp_path):
    a, b = save(tmp_path / "a.onnx", SLICE), save(tmp_path / "b.onnx", EXPAND)
    report = compare("onnxruntime", a, b, status=3)
    assert report["outputs"][0]["agrees"] and not report["agrees"] and not report["optimized"]["agrees"]
    shown = run_graft("compare", a, b, status=3)
    assert "only with the optimiser of onnxruntime off" in shown.stderr and "the shapes differ" in shown.stdout
    assert compare("onnxruntime", b, a)["optimized"] == {"agrees": True, "affects_first": False}


def test_what_the_optimiser_does_to_both_is_no_failure(tmp_path):
    a = save(tmp_path / "a.onnx", EXPAND)
    assert compare("onnxruntime", a, a)["optimized"]["affects_first"]


PICKY = r"""
#include <graft/eval.h>
#include <graft/plugin.h>
#include <stdio.h>
#include <stdlib.h>

struct loaded { const graft_value *const *given, *const *wanted; int given_count, wanted_count; };

static const char *start(graft_error **error) { (void)error; return "1"; }

static void *load(const graft_value *const *given, int given_count, const graft_value *const *wanted, int wanted_count,
                  uint32_t flags, graft_error **error)
{
    fputs("[open]", stderr);
    if ((flags & GRAFT_SESSION_OPTIMIZED) && graft_node_is(graft_value_producer(wanted[0]), "Identity")) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "no Identity");
        return NULL;
    }
    struct loaded *loaded = malloc(sizeof *loaded);
    *loaded = (struct loaded){given, wanted, given_count, wanted_count};
    return loaded;
}

static bool run(void *data, const graft_tensor *const *tensors, graft_tensor **results, graft_error **error)
{
    struct loaded *self = data;
    fprintf(stderr, "[run %s]", graft_node_type(graft_value_producer(self->wanted[0])));
    return graft_evaluate(self->given, tensors, self->given_count, self->wanted, results, self->wanted_count, error);
}

static const graft_runtime runtime = {.size = sizeof runtime, .flags = GRAFT_RUNTIME_OPTIMIZES, .name = "picky",
                                      .start = start, .evaluate = graft_evaluate,
                                      .open = load, .run = run, .close = free};

GRAFT_PLUGIN(.name = "picky", .runtimes = (const graft_runtime *const[]){&runtime, NULL})
"""


def test_a_runtime_with_sessions(shell, pkgconfig, tmp_path):
    (tmp_path / "picky.c").write_text(PICKY)
    shell("cc -shared -fPIC picky.c -o picky.so $(pkg-config --cflags --libs graft)", **pkgconfig)
    for name, nodes in {"a": "y = Abs(x)", "b": "y = Relu(x)", "c": "t = Abs(x) y = Identity(t)"}.items():
        save(tmp_path / f"{name}.onnx", f"g (float[2] x) => (float[2] y) {{ {nodes} }}")
    for i in range(5):
        np.savez(tmp_path / f"{i}.npz", x=[i, 1.0])
    assert shell("graft compare a.onnx b.onnx --plugin-path . --data .").count("[open]") == 3
    timed = shell("graft compare a.onnx b.onnx --plugin-path . --data 0.npz --time")
    assert "[run Abs][run Relu]" * 10 in timed

    shown = shell("graft compare a.onnx c.onnx --plugin-path .", status=1)
    assert "c.onnx runs only with the runtime's optimiser off" in shown
    shown = shell("graft compare c.onnx c.onnx --plugin-path . --time")
    assert "Neither model runs" in shown and "The time of inference was not measured" in shown


@on_both
def test_time_tells_a_slower_model(runtime, tmp_path):
    def products(path, count):
        nodes = " ".join(f"p{i} = MatMul(v{i}, x) v{i + 1} = Tanh(p{i})" for i in range(count))
        return save(path, f"g (float[32,32] x) => (float[32,32] y) {{ v0 = Abs(x) {nodes} y = Tanh(v{count}) }}")

    a, b = products(tmp_path / "a.onnx", 1), products(tmp_path / "b.onnx", 60)
    time = compare(runtime, a, b, "--time", "--atol=2")["time"]
    assert time["b_seconds"] > time["a_seconds"] > 0 and time["runs"] >= 10
    assert time["ratio"] > 1.5 and time["ratio_quartiles"][0] <= time["ratio"] <= time["ratio_quartiles"][1]
    assert "time" not in compare(runtime, a, a)


def test_openvino_gets_no_made_up_sizes_that_the_model_cannot_take(tmp_path):
    """It answers an index past the end with zeros, so the two models would differ where `b` is the longer."""
    text = """g (float[n] a, float[n] b) => (float[?] y) <int64 zero = {0}, int64 one = {1}> {
        count = Size(b) all = Range(zero, count, one) own = Size(a) wrapped = Mod(all, own) y = Gather(a, INDICES) }"""
    a, b = (save(tmp_path / f"{indices}.onnx", text.replace("INDICES", indices)) for indices in ("all", "wrapped"))
    assert compare("openvino", a, b)["agrees"]
