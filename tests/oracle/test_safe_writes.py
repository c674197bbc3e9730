"""However an in-place run ends, its path holds a whole model. GRAFT_KILLS sets how many runs each test ends."""

import os
import random
import resource
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import no_telemetry  # noqa: F401
import onnx
import pytest

from conftest import GRAFT
from onnx_helpers import chain_model, copy_model, names_in, save_external, weights_of

KILLS = int(os.environ.get("GRAFT_KILLS", "10"))
MODEL = chain_model(count=8, size=1 << 17)
WEIGHTS = weights_of(MODEL)


@pytest.fixture(params=["inline", "external"])
def path(request, tmp_path):
    (save_external if request.param == "external" else onnx.save)(MODEL, tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def is_writing(pid, folder):
    """Whether the process or a child holds a file in the folder that has no final name yet."""
    with suppress(OSError):
        targets = [str(link.readlink()) for link in Path(f"/proc/{pid}/fd").iterdir()]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        unnamed = any(target.startswith((f"{folder}/#", f"{folder}/.graft-")) for target in targets)
        return unnamed or any(is_writing(child, folder) for child in children)
    return False


def heed_interrupts():
    """A shell starts background jobs with SIGINT ignored, and graft leaves an ignored signal so."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def end_run(path, number, delay):
    """Signals an in-place run after `delay`, or with None once it writes. Returns whether that cut it short."""
    command = [GRAFT, "run", path, "-o", path, "-p", "none"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True, preexec_fn=heed_interrupts
    ) as run:
        while delay is None and run.poll() is None and not is_writing(run.pid, path.parent):
            pass
        time.sleep(delay or 0)
        with suppress(ProcessLookupError):
            os.killpg(run.pid, number)
        run.communicate()
    return run.returncode != 0


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=["kill", "interrupt"])
def test_ending_a_run(path, number):
    start = time.monotonic()
    copy_model(path, path)
    duration, rng, file_count = time.monotonic() - start, random.Random(8), len(names_in(path.parent))
    hit_the_write = 0
    for attempt in range(KILLS):
        aimed = attempt % 2 == 0
        hit_the_write += end_run(path, number, None if aimed else rng.uniform(0, duration)) and aimed
        assert weights_of(path) == WEIGHTS
        assert number == signal.SIGKILL or len(names_in(path.parent)) == file_count
    assert hit_the_write > 0
    copy_model(path, path)
    assert len(names_in(path.parent)) == file_count


def limit_files_to(size):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def assert_failed_write_changes_nothing(path, size, *flags):
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    message = copy_model(path, path, *flags, status=1, preexec_fn=limit_files_to(size)).stderr
    assert "File too large" in message
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before
    return message


def test_a_write_that_fails_in_the_weights(path):
    rng = random.Random(8)
    for _ in range(max(KILLS // 5, 1)):
        assert_failed_write_changes_nothing(path, rng.randrange(1 << 16, 1 << 22))


def test_a_write_that_fails_in_the_model_after_its_data(tmp_path):
    model = chain_model()
    model.doc_string = "long " * 100000
    path = save_external(model, tmp_path / "m.onnx")
    assert ".data" not in assert_failed_write_changes_nothing(path, 100000)


def test_permissions_are_kept_and_reach_new_data(path):
    for file in path.parent.iterdir():
        file.chmod(0o640)
    copy_model(path, path, "--external-data")
    assert [file.stat().st_mode & 0o777 for file in path.parent.glob("m.onnx*")] == [0o640, 0o640]


@pytest.mark.parametrize(("make", "cause"), [(Path.mkdir, "folder"), (os.mkfifo, "not a regular file")])
def test_only_files_are_replaced(path, make, cause):
    make(path.parent / "out.onnx")
    assert cause in copy_model(path, path.parent / "out.onnx", status=None).stderr
    assert not (path.parent / "out.onnx").is_file()
