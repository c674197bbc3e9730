"""Which files a command may replace, and who may read what it writes."""

import json
import os
import shutil
import struct
from pathlib import Path

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest

from conftest import run_graft, session
from onnx_helpers import chain_model, contents_of, copy_model, names_in, save_external, weights_of

MODEL, OTHER = chain_model(), chain_model(seed=1)
WRONG = "passes: [{pass: wrong, match: 'Add(a, b)', replace: 'Sub(a, b)'}]"
CASE = """passes: dead-code
=== unused
(float[2] x) => (float[2] y) { y = Relu(x) t = Abs(x) }
--- expect
{ y = Abs(x) }
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(MODEL, "m.onnx")
    onnx.save(OTHER, "other.onnx")
    np.save("v0.npy", np.ones(1024, np.float32))
    (tmp_path / "wrong.yaml").write_text(WRONG)
    earlier = os.umask(0o022)
    yield tmp_path
    os.umask(earlier)


def assert_refused(here, command, cause):
    before = contents_of(here)
    result = run_graft(*command.split(), status=None)
    assert result.returncode in (1, 2) and cause in result.stderr, result.stderr
    assert contents_of(here) == before


@pytest.mark.parametrize(
    ("data", "command"),
    [
        ("net.bin", "run net.onnx -o net.xml"),
        ("net.bin", "run net.onnx -o out.onnx --report net.bin"),
        ("net.bin", "run net.onnx -o out.onnx --report net.bin --resume"),
        ("net.bin", "run net.onnx -o out.onnx --report link"),
        ("net.bin", "run m.onnx net.onnx --out-dir out --shard 1/2 --report net.bin"),
        ("net.bin", "run m.onnx -o net.onnx --report net.bin"),
        ("data.onnx", "run net.onnx -o ./data.onnx"),
        ("data.dot", "draw net.onnx -o data.dot"),
        ("data.dot", "draw m.onnx --against net.onnx -o data.dot"),
    ],
)
def test_no_command_replaces_the_data_of_a_model(here, data, command):
    save_external(MODEL, "net.onnx", location=data)
    Path("link").symlink_to(data)
    (here / "out").mkdir()
    assert_refused(here, command, data)


@pytest.mark.parametrize(
    "command",
    [
        "run m.onnx -o out.onnx -p outer.yaml --report wrong.yaml",
        "run m.onnx -o out.onnx --plugin-path . --report own.rules.yaml",
        "run --files-from list --out-dir . --report list",
        "run m.onnx -o out.onnx --compare --input v0=v0.npy --report v0.npy",
        "eval m.onnx --input v0=output_0.npy --out-dir .",
    ],
)
def test_no_command_replaces_its_other_inputs(here, command):
    (here / "outer.yaml").write_text("extends: ./wrong.yaml")
    (here / "own.rules.yaml").write_text(WRONG.replace("wrong", "own"))
    (here / "list").write_text("m.onnx\n")
    shutil.copy("v0.npy", "output_0.npy")
    assert_refused(here, command, "this run uses it")


def test_a_report_replaces_any_other_file_and_spares_hard_links(here):
    save_external(MODEL, "net.onnx", location="net.bin")
    os.link("net.bin", "report")
    copy_model("net.onnx", "out.onnx", "--report", "report")
    assert json.loads((here / "report").read_text())["status"] == "ok"
    assert weights_of("net.onnx") == weights_of(MODEL)


@pytest.mark.parametrize("present", [None, "", "<net>"])
def test_an_unrelated_weights_file_stays(here, present):
    (here / "pytorch_model.bin").write_text("a checkpoint")
    if present is not None:
        (here / "pytorch_model.xml").write_text(present)
    assert_refused(here, "run m.onnx -o pytorch_model.xml", "pytorch_model.bin: it exists")


def test_an_ir_is_replaced_and_can_be_made_again(here):
    copy_model("m.onnx", "out.xml")
    first = contents_of(here)
    copy_model("other.onnx", "out.xml")
    assert contents_of(here)["out.bin"] != first["out.bin"]
    copy_model("m.onnx", "out.xml")
    Path("out.xml").unlink()
    copy_model("m.onnx", "out.xml")
    assert contents_of(here) == first


def test_weights_that_an_input_shares_with_the_earlier_output_stay(here):
    copy_model("m.onnx", "a.xml")
    shutil.copy("a.xml", "b.xml")
    Path("b.bin").symlink_to("a.bin")
    assert_refused(here, "run b.xml -o a.xml", "the input b.xml reads it")
    (here / "new").mkdir()
    copy_model("other.onnx", "new/a.xml")
    assert_refused(here, "run new/a.xml b.xml --out-dir . --shard 1/2", "the input b.xml reads it")


def test_a_batch_spares_the_data_of_another_input(here):
    (here / "in").mkdir()
    save_external(OTHER, "in/net.onnx", location="a.onnx")
    shutil.copy("m.onnx", "a.onnx")
    run_graft("run", "a.onnx", "in/net.onnx", "--out-dir", "in", "-p", "none", status=1)
    assert weights_of("in/net.onnx") == weights_of(OTHER)


def test_earlier_data_that_an_input_reads_stays(here):
    copy_model("m.onnx", "out.onnx", "--external-data")
    text = onnx.printer.to_text(onnx.load("out.onnx", load_external_data=False))
    (here / "in.onnxtxt").write_text(text)
    copy_model("in.onnxtxt", "out.onnx")
    copy_model("in.onnxtxt", "again.onnx")
    assert weights_of("again.onnx") == weights_of(MODEL)


def test_the_data_of_a_model_that_was_moved_away_stays(here):
    copy_model("m.onnx", "out.onnx", "--external-data")
    (here / "away").mkdir()
    Path("out.onnx").rename("away/out.onnx")
    copy_model("other.onnx", "out.onnx", "--external-data")
    Path("out.onnx.data").rename("away/out.onnx.data")
    assert weights_of("away/out.onnx") == weights_of(MODEL)


@pytest.mark.parametrize(("name", "flags"), [("o.onnx", []), ("o.onnx", ["--external-data"]), ("o.xml", [])])
@pytest.mark.parametrize(("check", "kept"), [("--compare", "rejected"), ("--verify", "reproducer")])
def test_a_failed_check_leaves_the_last_good_output(here, name, flags, check, kept):
    out = here / "out"
    out.mkdir()
    copy_model("m.onnx", out / name, "--compare", *flags)
    good, time = contents_of(out), (out / name).stat().st_mtime_ns
    for _ in range(2):
        result = run_graft("run", "m.onnx", "-o", out / name, "-p", "wrong.yaml", check, "--json", *flags, status=3)
    assert f"{out / name}.{kept})" in json.loads(result.stdout)["error"]
    assert contents_of(out).items() >= good.items() and (out / name).stat().st_mtime_ns == time
    assert len(names_in(out)) <= 2 * len(good)
    assert "1 of 1 ok" in run_graft("run", out, "--out-dir", "later", "-p", "none").stdout
    assert ("Sub" if kept == "rejected" else "Add") in run_graft("print", f"{out / name}.{kept}").stdout


def test_a_rejected_result_runs_elsewhere_and_no_output_appears(here):
    run_graft("run", "m.onnx", "-o", "o.onnx", "-p", "wrong.yaml", "--compare", "--external-data", status=3)
    assert not (here / "o.onnx").exists()
    (result,) = session("o.onnx.rejected").run(None, {"v0": np.zeros(1024, np.float32)})
    assert np.allclose(result, -sum(onnx.numpy_helper.to_array(weight) for weight in MODEL.graph.initializer))


def modes_in(folder):
    return {str(path.relative_to(folder)): path.stat().st_mode & 0o777 for path in folder.rglob("*")}


@pytest.mark.parametrize("private", ["net.onnx", "weights.bin"])
@pytest.mark.parametrize(
    "command",
    [
        "run net.onnx -o out/o.onnx",
        "run net.onnx -o out/o.onnx --inline-data",
        "run net.onnx -o out/o.xml",
        "run net.onnx -o out/o.onnxtxt",
        "run net.onnx -o out/o.onnx -p wrong.yaml --compare",
        "run net.onnx -o out/o.onnx -p wrong.yaml --verify",
        "draw net.onnx -o out/o.dot",
        "eval net.onnx --input v0=v0.npy --out-dir out",
        "eval net.onnx --input v0=v0.npy --out-dir out --format npz",
    ],
)
def test_a_new_file_is_no_more_open_than_its_input(here, private, command):
    save_external(MODEL, "net.onnx")
    Path("weights.bin").chmod(0o644)
    Path(private).chmod(0o600)
    (here / "out").mkdir()
    run_graft(*command.split(), status=None)
    assert set(modes_in(here / "out").values()) == {0o600}


@pytest.mark.parametrize(("mode", "expected"), [(0o666, 0o644), (0o755, 0o644), (0o640, 0o640), (0o400, 0o400)])
def test_the_mask_applies_as_with_cp(here, mode, expected):
    Path("m.onnx").chmod(mode)
    copy_model("m.onnx", "o.onnx", "--report", "report")
    assert (modes_in(here)["o.onnx"], modes_in(here)["report"]) == (expected, expected | 0o200)


def test_results_of_private_inputs_and_cases_are_private(here):
    Path("v0.npy").chmod(0o600)
    run_graft("eval", "m.onnx", "--input", "v0=v0.npy", "--out-dir", "out")
    (here / "a.case").write_text(CASE)
    Path("a.case").chmod(0o600)
    run_graft("test", "a.case", "--update", "--save", "out")
    assert (here / "a.case").read_text() != CASE and modes_in(here)["a.case"] == 0o600
    assert list(modes_in(here / "out").values()) == [0o600] * 3


def test_a_mirrored_folder_is_no_more_open_than_its_original(here):
    (here / "in/private/open").mkdir(parents=True)
    shutil.copy("m.onnx", "in/private/open")
    Path("in").chmod(0o750)
    Path("in/private").chmod(0o700)
    run_graft("run", "in", "--out-dir", "out")
    assert modes_in(here / "out") == modes_in(here / "in") and modes_in(here)["out"] == 0o750
    run_graft("run", "in/private/open/m.onnx", "--relative-to", "in", "--out-dir", "named")
    assert modes_in(here / "named") == modes_in(here / "in") and modes_in(here)["named"] == 0o750


@pytest.mark.parametrize("mode", [0o600, 0o664])
@pytest.mark.parametrize(
    "command",
    [
        "run m.onnx -o out/o.xml",
        "run m.onnx -o out/o.onnx --report out/report",
        "run m.onnx --out-dir out --resume",
        "draw m.onnx -o out/o.dot",
        "eval m.onnx --input v0=v0.npy --out-dir out",
    ],
)
def test_a_replaced_file_keeps_its_mode(here, mode, command):
    (here / "out").mkdir()
    run_graft(*command.split())
    for path in (here / "out").iterdir():
        path.chmod(mode)
    os.utime("m.onnx")
    run_graft(*command.split())
    assert set(modes_in(here / "out").values()) == {mode}


def test_a_replaced_file_keeps_its_access_list(here):
    """Its group bits are the list's mask, and would open the file to its group without it."""
    entries = [(0x01, 6, -1), (0x02, 4, 1234), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr("m.onnx", "system.posix_acl_access", access)
    except OSError as error:
        pytest.skip(f"this file system has no access lists: {error}")
    copy_model("m.onnx", "m.onnx")
    assert os.getxattr("m.onnx", "system.posix_acl_access") == access


def test_a_report_spares_a_file_that_an_unreadable_model_may_own(here):
    save_external(MODEL, "net.onnx", all_tensors_to_one_file=False)
    Path("w0").unlink()
    assert_refused(here, "run net.onnx -o out.onnx --report w1", "may belong to a model")


def test_a_report_is_written_through_a_link_to_a_new_file(here):
    Path("report").symlink_to("today.jsonl")
    copy_model("m.onnx", "out.onnx", "--report", "report")
    assert Path("report").is_symlink() and json.loads(Path("today.jsonl").read_text())["status"] == "ok"


def test_earlier_data_that_a_text_model_beside_it_reads_stays(here):
    copy_model("m.onnx", "out.onnx", "--external-data")
    Path("kept.onnxtxt").write_text(onnx.printer.to_text(onnx.load("out.onnx", load_external_data=False)))
    copy_model("other.onnx", "out.onnx")
    copy_model("kept.onnxtxt", "again.onnx")
    assert weights_of("again.onnx") == weights_of(MODEL)


def test_history_is_as_open_as_the_folder_of_its_models(here):
    (here / "team").mkdir()
    (here / "team").chmod(0o777)
    shutil.copy("m.onnx", "team")
    run_graft("run", "team", "--out-dir", "team")
    assert modes_in(here / "team")[".graft-history"] == 0o777
