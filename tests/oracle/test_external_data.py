"""External data: where it may be read from, where it is written, and when old data goes."""

import resource
import shutil

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data

from conftest import run_graft, session
from onnx_helpers import assert_refused, chain_model, copy_model, names_in, save_external, weights_of

MODEL = chain_model()


def external_names(path):
    return [t.name for t in onnx.load(path, load_external_data=False).graph.initializer if t.data_location]


def set_key(path, key, value):
    model = onnx.load(path, load_external_data=False)
    entries = model.graph.initializer[0].external_data
    (entry,) = [entry for entry in entries if entry.key == key] or [entries.add(key=key)]
    entry.value = value
    path.write_bytes(model.SerializeToString())


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in").mkdir()
    return save_external(MODEL, tmp_path / "in/model.onnx")


def test_data_is_taken_along(source, tmp_path):
    output = tmp_path / "out.onnx"
    copy_model(source, output)
    assert names_in(tmp_path) == ["in", "out.onnx", "out.onnx.data"]
    feed = {"v0": np.ones(1024, np.float32)}
    assert np.array_equal(session(output).run(None, feed), session(MODEL).run(None, feed))


def test_unknown_keys_stay_and_the_checksum_goes(source, tmp_path):
    set_key(source, "checksum", "stale")
    set_key(source, "custom", "kept")
    output = tmp_path / "out.onnx"
    copy_model(source, output)
    entries = onnx.load(output, load_external_data=False).graph.initializer[0].external_data
    assert [entry.key for entry in entries] == ["location", "offset", "length", "custom"]


def test_on_request(source, tmp_path):
    copy_model(source, tmp_path / "inline.onnx", "--inline-data")
    assert onnx.load(tmp_path / "inline.onnx", load_external_data=False) == onnx.load(source)
    model = chain_model()
    model.graph.initializer.append(numpy_helper.from_array(np.int64([1, 2]), "small"))
    model.graph.initializer.append(helper.make_tensor("typed", TensorProto.INT16, [600], range(-300, 300)))
    onnx.save(model, tmp_path / "plain.onnx")
    copy_model(tmp_path / "plain.onnx", tmp_path / "out.onnx", "--external-data")
    assert external_names(tmp_path / "out.onnx") == ["w0", "w1", "w2", "typed"]
    assert weights_of(tmp_path / "out.onnx") == weights_of(model)


def test_attributes_stay_external_and_training_graphs_become_inline(tmp_path):
    model, array = chain_model(), np.arange(500, dtype=np.float32)
    model.graph.node.append(helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(array)))
    rate = model.training_info.add().algorithm.initializer.add(name="rate", data_type=1, dims=[500], raw_data=b"")
    set_external_data(rate, "rate.bin")
    rate.ClearField("raw_data")
    array.tofile(tmp_path / "rate.bin")
    copy_model(save_external(model, tmp_path / "in.onnx", convert_attribute=True), tmp_path / "out.onnx")
    bare = onnx.load(tmp_path / "out.onnx", load_external_data=False)
    assert bare.graph.node[-1].attribute[0].t.data_location == TensorProto.EXTERNAL
    assert bare.training_info[0].algorithm.initializer[0].raw_data == array.tobytes()
    assert onnx.load(tmp_path / "out.onnx").graph == onnx.load(tmp_path / "in.onnx").graph


def test_more_files_than_descriptors(tmp_path):
    model = chain_model(count=200)
    source = save_external(model, tmp_path / "in.onnx", all_tensors_to_one_file=False)
    copy_model(source, tmp_path / "out.onnx", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48)))
    assert weights_of(tmp_path / "out.onnx") == weights_of(model)


def test_two_gigabytes_do_not_fit_inline(tmp_path):
    model = chain_model(count=1)
    huge = model.graph.initializer.add(name="huge", data_type=TensorProto.UINT8, dims=[2**31], data_location=1)
    huge.external_data.add(key="location", value="huge.bin")
    (tmp_path / "in.onnx").write_bytes(model.SerializeToString())
    with (tmp_path / "huge.bin").open("wb") as file:
        file.truncate(2**31)
    assert "2 GB" in copy_model(tmp_path / "in.onnx", tmp_path / "out.onnx", "--inline-data", status=1).stderr
    assert names_in(tmp_path) == ["huge.bin", "in.onnx"]


def test_a_download_cache_is_read_and_its_blobs_are_left_alone(source, tmp_path):
    blobs, snapshot = source.parent, tmp_path / "snapshot"
    snapshot.mkdir()
    for name, blob in (("model.onnx", "1a"), ("weights.bin", "2b")):
        (snapshot / name).symlink_to((blobs / name).rename(blobs / blob))
    before = {path: path.read_bytes() for path in blobs.iterdir()}
    copy_model(snapshot / "model.onnx", snapshot / "model.onnx")
    assert not (snapshot / "model.onnx").is_symlink()
    assert weights_of(snapshot / "model.onnx") == weights_of(MODEL)
    assert {path: path.read_bytes() for path in blobs.iterdir()} == before


@pytest.mark.parametrize("location", ["../outside.bin", "{}/outside.bin", "link.bin"])
def test_data_outside_the_folder_is_refused(source, tmp_path, location):
    shutil.copy(source.parent / "weights.bin", tmp_path / "outside.bin")
    (source.parent / "link.bin").symlink_to(tmp_path / "outside.bin")
    set_key(source, "location", location.format(tmp_path))
    assert_refused(source, "outside the model's folder")


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("location", "gone.bin", "'gone.bin' is missing"),
        ("location", ".\\weights.bin", "has a backslash"),
        ("location", ".", "is a folder"),
        ("location", "", "names no file"),
        ("location", "pointer.bin", "Git LFS"),
        ("offset", "9000", "too short"),
        ("offset", "-1", "not a size"),
        ("length", "4092", "need 4096"),
    ],
)
def test_bad_references_are_named(source, key, value, cause):
    (source.parent / "pointer.bin").write_text("version https://git-lfs.github.com/spec/v1\nsize 1\n")
    set_key(source, key, value)
    assert_refused(source, cause)


def test_repeated_runs_keep_foreign_data_and_do_not_grow_the_folder(tmp_path):
    path = save_external(MODEL, tmp_path / "m.onnx", location="m.onnx.data")
    foreign = (tmp_path / "m.onnx.data").read_bytes()
    for number in (1, 2, 1, 2):
        copy_model(path, path)
        assert names_in(tmp_path) == ["m.onnx", f"m.onnx.{number}.data", "m.onnx.data"]
        assert weights_of(path) == weights_of(MODEL)
    copy_model(path, path, "--inline-data")
    assert names_in(tmp_path) == ["m.onnx", "m.onnx.data"]
    assert (tmp_path / "m.onnx.data").read_bytes() == foreign


@pytest.mark.parametrize("keep", [shutil.copy, shutil.move])
def test_data_that_another_model_uses_stays(source, tmp_path, keep):
    copy_model(source, tmp_path / "out.onnx")
    keep(tmp_path / "out.onnx", tmp_path / "backup.onnx")
    other = save_external(chain_model(seed=1), source.parent / "other.onnx", location="other.bin")
    for _ in range(2):
        copy_model(other, tmp_path / "out.onnx")
    assert weights_of(tmp_path / "backup.onnx") == weights_of(MODEL)
    assert weights_of(tmp_path / "out.onnx") == weights_of(other)


def test_a_large_batch_spares_the_data_that_other_models_use(source, tmp_path):
    names = [f"{i}.onnx" for i in range(70)]
    for name in names:
        shutil.copy(source, source.parent / name)
    out = tmp_path / "out"
    batch = ("run", source.parent, "--out-dir", out, "-p", "none")
    run_graft(*batch)
    shutil.copy(out / "0.onnx", out / "backup")
    shutil.copy(out / "1.onnx", out / "model.onnx")  # an output of the batch, whose job fails
    source.write_bytes(b"")
    run_graft(*batch, status=1)
    kept = ["backup", "0.onnx.data", "model.onnx", "1.onnx.data", "model.onnx.data"]
    assert names_in(out) == sorted(names + [f"{name}.1.data" for name in names] + kept)
    assert weights_of(out / "model.onnx") == weights_of(MODEL)


def ones(count):
    return "{" + ",".join(["1"] * count) + "}"


PARTS = "parts = SplitToSequence(x, sizes) y = ConcatFromSequence<axis=0>(parts)"
LONG = 140000  # Sizes of more than a megabyte.


@pytest.mark.parametrize(
    ("opset", "graph"),
    [
        (18, f"(float[200] x) => (float[200] y) {{ sizes = Constant<value = int64[200] {ones(200)}>() {PARTS} }}"),
        (18, f"(int64[200] x) => (int64[200] y) <int64[200] c = {ones(200)}> {{ y = Add(x, c) }}"),
        (9, f"(float[2] x) => (float[2,99,3] y) <int64[2,99] i = {ones(198)}, int64 n = {{3}}> {{y = OneHot(i,n,x)}}"),
        (
            18,
            f"(float[{LONG}] x) => (float[{LONG}] y) <int64[{LONG}] s = {ones(LONG)}> {{ y = local.F(x, s) }}"
            f'<domain: "local", opset_import: ["" : 18]> F (x, sizes) => (y) {{ {PARTS} }}',
        ),
    ],
    ids=["constant-node", "propagated-data", "old-one-hot", "through-a-call"],
)
def test_what_inference_reads_stays_inline(tmp_path, opset, graph):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}, "local" : 1]> g {graph}')
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.zeros(LONG, np.int64), "table"))
    source, out = tmp_path / "in.onnx", tmp_path / "out.onnx"
    onnx.save(model, source)
    run_graft("run", source, "-o", out, "-p", "none", "--external-data")
    written = onnx.load(out, load_external_data=False).graph
    assert [tensor.name for tensor in written.initializer if tensor.external_data] == ["table"]
    onnx.shape_inference.infer_shapes_path(out, tmp_path / "inferred.onnx", strict_mode=True, data_prop=True)
    session(out, optimise=True)
