"""Which files a batch takes, and which of its flags and sample inputs apply to each model."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from conftest import run_graft

HEADER = '<ir_version: 10, opset_import: ["" : 21]>'
COMPARE = ("--compare", "--runtime=reference")


def save(path, name="x", axis="n"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    graph = f"g (float[{axis},2] {name}) => (float[{axis},2] y) {{ t = Neg({name}) u = Identity(t) y = Abs(u) }}"
    onnx.save(onnx.parser.parse_model(HEADER + graph), path)


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("in/a.onnx", "image", "batch")
    save("in/sub/b.v2.onnx", "audio", "frames")


def batch(*flags, status=0, inputs=("in",)):
    return run_graft("run", *inputs, "--out-dir", "out", *flags, status=status)


def records(*flags, **options):
    lines = batch("--json", *flags, **options).stdout.splitlines()
    return {Path(record["input"]).name[0]: record for record in map(json.loads, lines)}


def fed(*flags):
    return {key: record["comparison"]["inputs"][0] for key, record in records(*COMPARE, *flags).items()}


def first_axis(path):
    dim = onnx.load(path).graph.input[0].type.tensor_type.shape.dim[0]
    return dim.dim_param or dim.dim_value


def written():
    return sorted(str(path.relative_to("out")) for path in Path("out").rglob("*.*") if path.is_file())


@pytest.mark.parametrize("jobs", ["-j=1", "-j2", "--jobs=2"])
def test_an_entry_applies_to_the_models_that_have_its_name(jobs):
    inputs = fed(*jobs.split("="), "--dim=batch=5", "--shape=audio=7,2", "--range=audio=3,4")
    assert inputs["a"] == {"name": "image", "type": "float[5,2]", "range": [-1, 1]}
    assert inputs["b"] == {"name": "audio", "type": "float[7,2]", "range": [3, 4]}
    batch(*jobs.split("="), "--input-shape=audio:3,2")
    assert (first_axis("out/a.onnx"), first_axis("out/sub/b.v2.onnx")) == ("batch", 3)


def test_eval_finds_the_inputs_beside_its_model():
    np.savez("in/sub/b.v2.npz", audio=np.float32([[-1, 2]]))
    run_graft("eval", "in/sub/b.v2.onnx", "--input={dir}/{stem}.npz", "--out-dir=results")
    assert np.load("results/outputs.npz")["output_0"].tolist() == [[1, 2]]


TYPOS = ["--dim=bach=1", "--shape=imag=1,2", "--range=imag=0,1", "--input-shape=imag:1,2", "--input=imag=x.npz"]


@pytest.mark.parametrize("flag", TYPOS)
@pytest.mark.parametrize("inputs", [("in",), ("in/a.onnx",), ("in", "--shard=2/2")])
def test_a_name_that_no_model_has_is_refused_before_anything_is_written(flag, inputs):
    message = batch(*COMPARE, "--dim=batch=1", flag, "--report=report", inputs=inputs, status=2).stderr
    assert f"{flag.replace('=', ' ', 1)}: no model has an input" in message
    assert list(Path().iterdir()) == [Path("in")]


def test_an_entry_without_a_name_is_refused():
    assert "--dim 4: expected NAME=..." in batch(*COMPARE, "--dim=4", status=2).stderr


@pytest.mark.parametrize(("flag", "status"), [("--dim=frames=1", 2), ("--input-shape=audio:1,2", 1)])
def test_a_single_model_must_have_every_name(flag, status):
    run_graft("run", "in/a.onnx", "-o", "a.onnx", *COMPARE, flag, status=status)


def test_a_name_may_belong_to_another_shard_or_to_a_finished_model():
    flags = (*COMPARE, "--dim=batch=3", "--input-shape=image:3,2", "--resume")
    assert list(records(*flags, "--shard=2/2")) == ["b"]
    batch(*flags)
    Path("out/sub/b.v2.onnx").unlink()
    assert "1 of 2 ok, 0 failed, 1 skipped" in batch(*flags).stdout


def test_a_name_may_belong_to_a_damaged_model():
    Path("in/a.onnx").write_bytes(Path("in/a.onnx").read_bytes()[:30])
    assert "warning: --input-shape image:1,2: no model" in batch("--input-shape=image:1,2", status=1).stderr
    assert written() == ["sub/b.v2.onnx"]


def test_a_batch_in_place_resumes_though_it_has_pinned_the_axis():
    command = ("run", "in", "--out-dir=in", *COMPARE, "--dim=batch=3", "--input-shape=image:3,2", "--resume")
    run_graft(*command)
    assert "2 skipped" in run_graft(*command).stdout


def test_names_are_those_after_a_cut():
    assert fed("--inputs=t", "--input-shape=t:4,2", "--shape=t=4,2")["b"]["type"] == "float[4,2]"
    batch("--inputs=t", "--input-shape=image:4,2", status=2)


def test_a_pipeline_can_skip_the_names_that_a_model_lacks():
    flags = ("--passes=input-shapes", "--set=input-shapes.dims=batch: 1")
    batch(*flags, status=1)
    batch(*flags, "--set=input-shapes.skip-missing=true")
    assert (first_axis("out/a.onnx"), first_axis("out/sub/b.v2.onnx")) == (1, "frames")


def save_feeds():
    np.savez("in/a.npz", image=np.ones((3, 2)))
    np.savez("in/sub/b.v2.npz", audio=np.ones((4, 2)))


def test_each_model_has_its_own_inputs():
    save_feeds()
    assert [each["type"] for each in fed("--input={dir}/{stem}.npz").values()] == ["float[3,2]", "float[4,2]"]
    np.save("b.v2-audio.npy", np.ones((6, 2)))
    inputs = fed("--input=audio={stem}-audio.npy")
    assert (inputs["a"]["range"], inputs["b"]["type"]) == ([-1, 1], "float[6,2]")
    run_graft("compare", "in/a.onnx", "out/a.onnx", "--runtime=reference", "--input={dir}/{stem}.npz")


@pytest.mark.parametrize("folder", ["in", "lr=0.1", "{stem}", "{x}"])
def test_a_missing_input_fails_its_model_only(folder):
    save_feeds()
    Path("in").rename(folder)
    Path(f"{folder}/sub/b.v2.npz").unlink()
    result = records(*COMPARE, "--input={dir}/{stem}.npz", inputs=[folder], status=1)
    assert (result["a"]["failure"], result["b"]["failure"]) == (None, "not-compared")
    assert result["b"]["error"] == f"{folder}/sub/b.v2.npz: No such file"


def test_an_equals_sign_in_an_archives_path_is_no_name():
    Path("lr=1").mkdir()
    np.savez("lr=1/a.npz", image=np.ones((3, 2)))
    result = records(*COMPARE, "--input=lr=1/{stem}.npz", status=1)
    assert (result["a"]["failure"], result["b"]["failure"]) == (None, "not-compared")


def test_a_file_that_is_named_with_braces_is_taken_as_it_is():
    np.savez("{stem}.npz", image=np.ones((3, 2)))
    batch(*COMPARE, "--input={stem}.npz", inputs=["in/a.onnx"])


def test_resume_notices_changed_inputs():
    save_feeds()
    flags = (*COMPARE, "--input={dir}/{stem}.npz", "--resume")
    batch(*flags)
    np.savez("in/a.npz", image=np.ones((5, 2)))
    assert {key: "resumed" in record for key, record in records(*flags).items()} == {"a": False, "b": True}


def test_no_report_replaces_a_models_inputs():
    save_feeds()
    assert "uses it" in batch(*COMPARE, "--input={dir}/{stem}.npz", "--report=in/a.npz", status=2).stderr
    assert np.load("in/a.npz")["image"].shape == (3, 2)


@pytest.mark.parametrize(
    "glob", ["b*", "*.v2.onnx", "sub", "sub/", "sub/*.onnx", "./in/sub", "in/**.v2.onnx", "HERE/in/s?b"]
)
@pytest.mark.parametrize("inputs", [("in",), ("./in/",), ("in/a.onnx", "in/sub/b.v2.onnx"), ("in/a.onnx", "in/sub")])
def test_exclude(glob, inputs):
    summary = batch("--exclude=nothing", "--exclude", glob.replace("HERE", str(Path.cwd())), inputs=inputs).stdout
    assert written() == ["a.onnx"]
    assert "1 of 1 ok" in summary and "Left out by --exclude: 1" in summary


@pytest.mark.parametrize("glob", ["a.onnx/", "ub", "in/*.v2.onnx", "b"])
def test_a_glob_matches_whole_names(glob):
    batch("--exclude", glob)
    assert written() == ["a.onnx", "sub/b.v2.onnx"]


def test_mistakes_with_exclude():
    assert "no model among the inputs that --exclude leaves" in batch("--exclude=*.onnx", status=2).stderr
    assert "goes with --out-dir" in run_graft("run", "in/a.onnx", "-o", "a.onnx", "--exclude=b", status=2).stderr


def test_an_excluded_model_keeps_the_data_that_it_shares():
    model = onnx.parser.parse_model(HEADER + "g (float[999] x) => (float[999] y) { v = Neg(w) y = Add(x, v) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(999, np.float32), "w"))
    onnx.save(model, "in/a.onnx", save_as_external_data=True, location="a.onnx.data")
    Path("in/old.onnx").write_bytes(Path("in/a.onnx").read_bytes())
    run_graft("run", "in", "--out-dir=in", "--exclude=old.onnx", status=None)
    assert (onnx.numpy_helper.to_array(onnx.load("in/old.onnx").graph.initializer[0]) == 1).all()


@pytest.mark.parametrize(
    "content",
    [
        b"<labels><label>cat</label></labels>",
        b'\xef\xbb\xbf<?xml version="1.0"?>\r\n<!DOCTYPE annotation>\r\n<!-- <net> -->\r\n<annotation><net/>',
        b'<manifest xmlns:android="http://schemas.android.com/apk/res/android"/>',
        b'<?xml version="1.0" encoding="ISO-8859-1"?><labels>caf\xe9</labels>',
        "<labels>café</labels>".encode("utf-16"),
    ],
)
def test_another_kind_of_xml_is_left_out_of_a_folder(content):
    Path("in/labels.xml").write_bytes(content)
    result = batch("--report=report")
    assert "in/labels.xml: left out: it is no model" in result.stderr
    assert "2 of 2 ok" in result.stdout and "Left out as no model: 1" in result.stdout
    assert "labels" not in Path("report").read_text()
    assert records(inputs=["in/labels.xml"], status=1)["l"]["failure"] == "unreadable"


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b'<?xml version="1.0"?>\n<ne',
        b'<net name="m" version="11"><layers><lay',
        b'<Net version="7"/>',
        '<net version="11"/>'.encode("utf-16"),
        b"\0" * 100,
        b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
        b"<html>Not found</html>",
    ],
)
def test_a_damaged_model_still_fails(content):
    Path("in/m.xml").write_bytes(content)
    if b"html" in content:
        Path("in/m.bin").write_bytes(content)
    assert records(status=1)["m"]["failure"] == "unreadable"


def test_the_summary_gives_rewrites_by_pass_also_for_merged_reports():
    def table(*flags):
        return batch("--passes=no-op-layout", *flags).stdout.split("\n\n")[1].split()

    expected = ["rewrites", "models", "no-op-layout", "2", "2"]
    assert table() == expected
    assert table("--shard=1/2", "--report=1") == table("--shard=2/2", "--report=2") == [*expected[:3], "1", "1"]
    Path("all").write_text(Path("1").read_text() + Path("2").read_text())
    assert table("--report=all", "--resume") == expected
    assert Path("all").read_text().count('"resumed": true') == 2
