"""A write is failed or killed at each of its steps, or meets another program. GRAFT_KILLS counts the random kills."""

import itertools
import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import no_telemetry  # noqa: F401
import onnx
import openvino as ov
import pytest

from conftest import GRAFT, run_graft
from onnx_helpers import chain_model, contents_of, copy_model, names_in, save_external, weights_of

KILLS = int(os.environ.get("GRAFT_KILLS", "10"))
OLD, NEW = chain_model(count=2), chain_model(count=3, seed=1)
SCALE = ("--passes", "input-scale", "--set", "input-scale.global-scale=2")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(OLD, "old.onnx")
    onnx.save(NEW, "new.onnx")
    return tmp_path


def reset(folder, files):
    shutil.rmtree(folder, ignore_errors=True)
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def each_step(interfering, action, command, prepare, **more):
    """Runs the command once for each of its calls, interfering with that call, and yields the result."""
    for step in itertools.count(1):
        prepare()
        result = run_graft(*command, status=None, **interfering(step, action, **more))
        if "interfered" not in result.stderr:
            assert step > 4 and result.returncode == 0, result.stderr
            return
        yield result


def random_kills(command, prepare):
    """Kills the command KILLS times before it ends, and yields after each attempt."""
    rng, kills = random.Random(15), 0
    prepare()
    start = time.monotonic()
    run_graft(*command)
    duration = time.monotonic() - start
    while kills < KILLS:
        prepare()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([GRAFT, *command], start_new_session=True, **quiet) as run:
            time.sleep(rng.uniform(0, duration))
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
        kills += run.returncode != 0
        duration *= 1 if run.returncode else 0.95
        yield


def visible(folder):
    return {name: data for name, data in contents_of(folder).items() if not name.startswith(".")}


@pytest.fixture
def pairs(here):
    for name in ("old", "new"):
        (here / name).mkdir()
        copy_model(f"{name}.onnx", f"{name}/m.xml")
    return contents_of(here / "old"), contents_of(here / "new")


OVERWRITE = ("run", "new.onnx", "-o", "out/m.xml", "-p", "none")


@pytest.mark.parametrize("nfs", [False, True])
def test_a_failed_overwrite_of_an_ir_restores_the_pair(here, interfering, pairs, nfs):
    old, new = pairs
    for result in each_step(interfering, "fail", OVERWRITE, lambda: reset(here / "out", old), nfs=nfs):
        assert visible(here / "out") == (old if result.returncode else new), result.stderr
        assert not result.returncode or "Input/output error" in result.stderr


def assert_pair_is_recovered(out, old, new):
    if (out / "m.xml").exists():
        assert visible(out) in (old, new)
    else:
        with pytest.raises(RuntimeError):
            ov.Core().read_model(out / "m.xml")
        assert set(old.values()) <= set(contents_of(out).values())
        assert "the earlier files are in" in run_graft("info", out / "m.xml", status=1).stderr
        assert "the earlier files are in" in run_graft("run", out, "--out-dir", "later", status=1).stderr
    expected = visible(out) if (out / "m.xml").exists() else old
    run_graft("run", "absent.onnx", "-o", out / "m.xml", status=1)
    assert contents_of(out) == expected and names_in(out) == ["m.bin", "m.xml"]


@pytest.mark.parametrize("nfs", [False, True])
def test_a_killed_overwrite_of_an_ir_leaves_no_mixed_pair(here, interfering, pairs, nfs):
    for _ in each_step(interfering, "kill", OVERWRITE, lambda: reset(here / "out", pairs[0]), nfs=nfs):
        assert_pair_is_recovered(here / "out", *pairs)


def test_random_kills_of_an_overwrite_of_an_ir(here, pairs):
    for _ in random_kills(OVERWRITE, lambda: reset(here / "out", pairs[0])):
        assert_pair_is_recovered(here / "out", *pairs)


def kill_before_the_commit(here, interfering, old):
    reset(here / "out", old)
    run_graft(*OVERWRITE, status=-signal.SIGKILL, **interfering(3, "kill", call="rename"))


def test_a_killed_recovery_is_recovered(here, interfering, pairs):
    def prepare():
        kill_before_the_commit(here, interfering, pairs[0])

    for _ in each_step(interfering, "kill", OVERWRITE, prepare):
        assert_pair_is_recovered(here / "out", *pairs)


def test_recovery_replaces_no_model_that_was_put_there_since(here, interfering, pairs):
    kill_before_the_commit(here, interfering, pairs[0])
    for name in ("m.xml", "m.bin"):
        (here / "out" / name).write_text("exported anew")
    before = contents_of(here / "out")
    assert "move or delete them" in run_graft(*OVERWRITE, status=1).stderr
    assert contents_of(here / "out") == before


@pytest.mark.parametrize("action", ["kill", "fail"])
def test_external_data_is_replaced_whole_and_leaves_no_spare_file(here, interfering, action):
    out = here / "out"
    out.mkdir()
    copy_model("old.onnx", "out/m.onnx", "--external-data")
    old = contents_of(out)
    command = ("run", "new.onnx", "-o", "out/m.onnx", "-p", "none", "--external-data")
    for result in each_step(interfering, action, command, lambda: reset(out, old)):
        assert weights_of(out / "m.onnx") in (weights_of(OLD), weights_of(NEW))
        assert result.returncode != 1 or visible(out) == old
        run_graft(*command)
        assert action == "fail" or len(names_in(out)) == 2


@pytest.mark.parametrize("name", ["m.onnx", "m.xml"])
@pytest.mark.parametrize("exists", [False, True])
def test_a_second_run_at_any_step_of_the_first(here, interfering, name, exists):
    """The second starts in the background, and has a moment to get as far as the first lets it."""
    second = f"{GRAFT} run old.onnx -o out/{name} -p none --external-data >/dev/null; echo $? >status"
    command = ("run", "new.onnx", "-o", f"out/{name}", "-p", "none", "--external-data")

    def prepare():
        reset(here / "out", {"keep": b""})
        (here / "status").unlink(missing_ok=True)
        if exists:
            run_graft(*command)

    for result in each_step(interfering, f"({second}) & sleep 0.05", command, prepare):
        assert result.returncode == 0 and (here / "status").read_text() == "0\n", result.stderr
        assert len(names_in(here / "out")) == 3
        copy_model(f"out/{name}", "back.onnx", "--inline-data")
        found = sorted(weights_of("back.onnx").values())
        assert found in (sorted(weights_of(OLD).values()), sorted(weights_of(NEW).values()))


def test_data_that_another_run_publishes_meanwhile_is_retired(here, interfering):
    (here / "out").mkdir()
    other = f"{GRAFT} run old.onnx -o out/m.onnx -p none --external-data"
    copy_model("new.onnx", "out/m.onnx", "--external-data", **interfering(1, f"{other}; {other}", call="mkdir"))
    assert len(names_in(here / "out")) == 2 and weights_of(here / "out/m.onnx") == weights_of(NEW)


@pytest.fixture
def models(here):
    """The files of a folder of models, and of that folder once it has been scaled."""
    (here / "models/sub").mkdir(parents=True)
    onnx.save(OLD, "models/a.onnx")
    onnx.save(NEW, os.fsdecode(b"models/latin-\xe9.onnx"))
    save_external(NEW, "models/sub/b.onnx")
    before = contents_of(here / "models")
    run_graft(*IN_PLACE)
    return before, results_in(here / "models")


IN_PLACE = ("run", "models", "--out-dir", "models", *SCALE)


def results_in(folder):
    return {name: data for name, data in visible(folder).items() if "/." not in name}


@pytest.mark.parametrize(
    ("first", "then"),
    [(["--resume"], ["--resume"]), ([], ["--resume", "--verify", "--report", "report"]), ([], [])],
    ids=["resumed", "resumed-with-other-flags", "started-again"],
)
def test_a_killed_batch_in_place_applies_nothing_twice(here, interfering, models, first, then):
    before, once = models
    for _ in each_step(interfering, "kill", (*IN_PLACE, *first), lambda: reset(here / "models", before)):
        run_graft("run", here / "models", "--out-dir", "./models/", *SCALE, *then)
        assert results_in(here / "models") == once


def test_random_kills_of_a_batch_in_place(here, models):
    before, once = models
    for _ in random_kills((*IN_PLACE, "-j", "2"), lambda: reset(here / "models", before)):
        run_graft(*IN_PLACE, "--resume")
        assert results_in(here / "models") == once


def test_a_script_of_two_steps_in_place_can_be_run_again(here, models):
    second = ("run", "models", "--out-dir", "models", "--enable", "strip-metadata", "--external-data", "--resume")
    run_graft(*second)
    after_both = results_in(here / "models")
    assert "3 skipped" in run_graft(*IN_PLACE, "--resume").stdout
    assert "3 skipped" in run_graft(*second).stdout
    assert results_in(here / "models") == after_both


def test_a_failed_batch_is_resumed_whatever_has_changed_around_it(here, models):
    before, once = models
    reset(here / "models", before | {"broken.onnx": b"?"})
    run_graft(*IN_PLACE, status=1)
    (here / "models/broken.onnx").unlink()
    assert "has already applied" in run_graft(*IN_PLACE, "--inline-data", status=1).stderr
    (here / "models").rename("renamed")
    assert "3 skipped" in run_graft("run", "renamed", "--out-dir", "renamed", *SCALE).stdout
    assert results_in(here / "renamed") == once


def test_shards_that_are_started_again_apply_nothing_twice(here, models):
    reset(here / "models", models[0])
    for shard in ("1/2", "1/2", "2/2"):
        run_graft(*IN_PLACE, "--shard", shard)
    assert results_in(here / "models") == models[1]


def test_other_runs_in_between_keep_the_history(here, models):
    run_graft("run", "models/a.onnx", "-o", "models/a.onnx", "--external-data")
    (here / "models/broken.onnx").write_text("?")
    run_graft("run", "models", "--out-dir", "models", status=1)
    assert "3 skipped" in run_graft(*IN_PLACE, "--resume", status=1).stdout


def test_resuming_with_other_options_does_not_scale_again(here, models):
    message = run_graft(*IN_PLACE, "--set", "input-scale.mean=1", "--resume", status=1).stderr
    assert message.count("has already applied input-scale") == 3
    assert results_in(here / "models") == models[1]


def test_a_finished_batch_can_be_applied_again_and_that_resumed(here, interfering, models):
    scaled = contents_of(here / "models")
    run_graft(*IN_PLACE)
    twice = results_in(here / "models")
    assert twice["a.onnx"] != scaled["a.onnx"]
    reset(here / "models", scaled)
    run_graft(*IN_PLACE, status=-signal.SIGKILL, **interfering(4, "kill", call="rename"))
    assert "1 skipped" in run_graft(*IN_PLACE, "--resume").stdout
    assert results_in(here / "models") == twice


def test_a_batch_in_place_stays_in_its_folder(here):
    reset(here / "outside", {"m.onnx": OLD.SerializeToString(), "n.onnx": OLD.SerializeToString()})
    reset(here / "models", {"v1/m.onnx": OLD.SerializeToString()})
    for name, target in (("shared", "../outside"), ("latest", "v1"), ("n.onnx", "../outside/n.onnx")):
        (here / "models" / name).symlink_to(target)
    before = contents_of(here / "outside")
    result = run_graft(*IN_PLACE)
    assert "2 of 2 ok" in result.stdout and "models/shared: left out" in result.stderr
    named = ("run", "models/shared/m.onnx", "--relative-to", "models", "--out-dir", "models", *SCALE)
    assert "it lies outside --out-dir" in run_graft(*named, status=1).stderr
    shutil.copytree("models", "copy", symlinks=True, ignore=shutil.ignore_patterns("latest"))
    assert "a link back to it" in run_graft("run", "models", "--out-dir", "copy", *SCALE, status=1).stderr
    assert contents_of(here / "outside") == before


def test_an_interrupt_while_the_result_is_synced_changes_nothing(here, interfering):
    before = contents_of(here)
    options = interfering(1, "kill -TERM $PPID; sleep 0.1", call="fsync")
    copy_model("new.onnx", "old.onnx", status=1, **options)
    assert contents_of(here) == before


LARGE = chain_model(count=12, size=1 << 20)
CHANGES = {
    "overwritten": "cat changed/$f >$f",
    "overwritten-with-its-time": "touch -r $f time; cat changed/$f >$f; touch -r time $f",
    "truncated": "truncate -s 100 $f",
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize(
    ("changed", "call", "command"),
    [
        ("m.onnx", "madvise", "run m.onnx -o out.onnx"),
        ("m.onnx", "madvise", "info m.onnx"),
        ("m.onnx", "madvise", "diff m.onnx m.onnx"),
        ("m.onnx", "pwritev", "run m.onnx -o out.onnx -p none"),
        ("m.onnx", "pwritev", "run m.onnx -o m.onnx -p none"),
        ("weights.bin", "pwritev", "run external.onnx -o out.onnx -p none"),
    ],
)
def test_an_input_that_changes_fails_the_command(here, interfering, change, changed, call, command):
    (here / "changed").mkdir()
    for folder, model in (("changed", chain_model(count=12, size=1 << 20, seed=1)), (".", LARGE)):
        if changed == "m.onnx":
            onnx.save(model, f"{folder}/m.onnx")
        else:
            save_external(model, f"{folder}/external.onnx")
    options = interfering(1, f"f={changed}; sleep 0.02; {change}", call=call)
    assert f"{changed}: the input changed" in run_graft(*command.split(), status=1, **options).stderr
    assert not (here / "out.onnx").exists()


def test_an_input_that_is_replaced_is_read_whole_and_its_successor_stays(here, interfering):
    for output, status in (("out.onnx", 0), ("m.onnx", 1)):
        onnx.save(LARGE, "m.onnx")
        options = interfering(1, "cp new.onnx next; mv next m.onnx", call="pwritev")
        copy_model("m.onnx", output, status=status, **options)
        assert weights_of("m.onnx") == weights_of(NEW)
    assert weights_of("out.onnx") == weights_of(LARGE)
