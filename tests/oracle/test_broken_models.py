"""A broken .onnx file gives one line that names the cause, and no output."""

import json
import random

import no_telemetry  # noqa: F401
import pytest
from onnx import TensorProto

from onnx_helpers import assert_refused, chain_model, field
from test_onnx_roundtrip import full_model

WHOLE = chain_model().SerializeToString()


def with_tensor(**fields):
    model = chain_model()
    model.graph.initializer.add(**{"name": "bad", "data_type": TensorProto.FLOAT, **fields})
    return model.SerializeToString()


def with_operand(name, side="input"):
    model = chain_model()
    getattr(model.graph.node[0], side)[0] = name
    return model.SerializeToString()


def nested(depth):
    graph = b""
    for _ in range(depth):
        graph = field(1, field(4, b"If") + field(5, field(1, b"g") + field(6, graph)))
    return field(7, graph)


CASES = {
    "empty": (b"", "is empty"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS"),
    "zip": (b"PK\3\4" + bytes(50), "zip archive"),
    "page": (b"<!DOCTYPE html><html>404</html>", "web page"),
    "zeros": (bytes(100), "at byte 0"),
    "truncated": (WHOLE[:5000], "truncated"),
    "no-graph": (b"\10\10", "no graph"),
    "long-number": (b"\10" + b"\xff" * 11, "longer than 10 bytes"),
    "split-float": (WHOLE + field(7, field(5, field(4, b"abc"))), "in initializer.float_data"),
    "short-raw": (with_tensor(dims=[3], raw_data=bytes(8)), "'bad' has 8 bytes"),
    "long-raw": (with_tensor(dims=[1], raw_data=bytes(8)), "need 4"),
    "short-list": (with_tensor(dims=[3], float_data=[1]), "1 entries of float_data"),
    "no-data": (with_tensor(dims=[10**11]), "0 entries"),
    "negative": (with_tensor(dims=[-1]), "negative dimension"),
    "overflow": (with_tensor(dims=[2**32, 2**32]), "limit"),
    "rank": (with_tensor(dims=[1] * 33, float_data=[1]), "more than 32 axes"),
    "raw-strings": (with_tensor(data_type=TensorProto.STRING, raw_data=b"a"), "strings"),
    "cycle": (with_operand("v3"), "cycle"),
    "dangling": (with_operand("ghost"), "'ghost'"),
    "twice": (with_operand("v2", "output"), "defined twice"),
    "nested": (nested(35), "nest"),
    "nested-far": (nested(2000), "nested too deeply"),
    "groups": (b"\13" * 100000, "nested too deeply"),
}


@pytest.mark.parametrize("name", CASES)
def test_refused(tmp_path, name):
    data, cause = CASES[name]
    (tmp_path / "model.onnx").write_bytes(data)
    assert_refused(tmp_path / "model.onnx", cause)


def test_damaged_files_are_read_or_refused(graft, tmp_path):
    rng, whole = random.Random(3), full_model().SerializeToString()
    (tmp_path / "in").mkdir()
    for number in range(300):
        data = bytearray(whole)
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data))] = rng.randrange(256)
        (tmp_path / f"in/{number}.onnx").write_bytes(data)
    result = graft("run", tmp_path / "in", "--out-dir", tmp_path / "out", "--json", status=1)
    errors = [record["error"] for record in map(json.loads, result.stdout.splitlines()) if record.get("error")]
    assert 0 < len(errors) < 300
    assert len(errors) + len(list((tmp_path / "out").glob("*.onnx"))) == 300
    assert [error for error in errors if "crash" in error] == []
