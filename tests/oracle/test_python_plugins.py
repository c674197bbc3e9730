"""Files in Python on the plugin path, through the command of the Python package."""

import json
import signal
import subprocess
import sys
import time

import onnx
import pytest

from conftest import ROOT

MODEL = """<ir_version: 10, opset_import: ["" : 21]>
g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, 4}> { y = MatMul(x, w) }"""
HEAD = "import graft\nimport numpy as np\n"
RULE = '@graft.rule("MatMul(x, w:const)", name="mine", promise="exact", once=True)\ndef negate(op, x, w):\n'
RIGHT = f"{HEAD}{RULE}    return op.Neg(op.MatMul(x, -np.asarray(w)))\n"
RUN = "graft run --plugin-path p --enable mine m.onnx -o out.onnx"


@pytest.fixture
def command(shell, site, tmp_path):
    """Runs a command line among the folder p/, m.onnx and models/, after writing the plugin p/mine.py."""
    for folder in ("p", "models"):
        (tmp_path / folder).mkdir()
    for name in ("m", "models/a", "models/b", "models/c"):
        onnx.save(onnx.parser.parse_model(MODEL), tmp_path / f"{name}.onnx")

    def run(line, plugin=None, status=0):
        if plugin is not None:
            (tmp_path / "p/mine.py").write_bytes(plugin if isinstance(plugin, bytes) else plugin.encode())
        return shell(f"export PATH={site}/bin:$PATH; {line}", status=status)

    return run


def ops(path):
    return [node.op_type for node in onnx.load(path).graph.node]


def test_a_pass_runs_alone_and_in_a_batch(command, tmp_path):
    command(f"{RUN} --verify", RIGHT)
    assert ops(tmp_path / "out.onnx") == ["MatMul", "Neg"]
    command("graft run --plugin-path p --enable mine models --out-dir out -j 2 --verify")
    assert {path.read_bytes() for path in tmp_path.glob("out/*")} == {(tmp_path / "out.onnx").read_bytes()}
    assert "mine: held on" in command("graft check -n 100 --plugin-path p")
    assert not list(tmp_path.glob("p/__pycache__"))


@pytest.mark.parametrize(
    "line",
    [
        "GRAFT_PLUGIN_PATH=p graft run --passes mine",
        "graft run --plugin-path=p --passes mine",
        "echo '{plugin_path: [p], passes: [mine]}' >a.yaml; echo 'extends: a.yaml' >b.yaml; graft run -p b.yaml",
        "mkdir p/passes; mv p/mine.py p/passes; touch p/passes/opset.py; graft run --plugin-path p --passes mine",
    ],
)
def test_each_way_to_the_plugin(command, tmp_path, line):
    assert "warning" not in command(f"{line} m.onnx -o out.onnx", RIGHT)
    assert ops(tmp_path / "out.onnx") == ["MatMul", "Neg"]


@pytest.mark.parametrize(
    "plugin",
    [
        RIGHT.replace("\n", "\r\n").encode("utf-8-sig"),
        RIGHT.replace("\n", "\r").replace("import graft", "# 'a\rimport graft"),
        f"# coding: latin-1\n# é\n{RIGHT}".encode("latin-1"),
        RIGHT.replace("import graft", "import graft as gr").replace("@graft", "@gr"),
        RIGHT.replace("import graft", "from graft import (\n  Value,  # it's\n  rule,\n)").replace("@graft.", "@"),
        RIGHT.replace("import graft", "from graft import Value, \\\n rule as r").replace("@graft.rule", "@r"),
        f"'''It's \"a\" \\''' plugin.'''\nr'\\''\n{RIGHT}",
    ],
)
def test_a_plugin_as_people_write_it(command, plugin):
    assert "mine" in command("graft passes --plugin-path p mine", plugin)


def test_other_scripts_are_not_run(command, installed, tmp_path):
    scripts = [
        "import graft\ndef rule(): ...",
        "# @graft.rule()",
        "'''\n@graft.rule()'''",
        "from graft import run; rule = 1",
    ]
    for index, text in enumerate(scripts):
        (tmp_path / f"p/{index}.py").write_text(f"open('ran', 'w')\n{text}\n")
    command("mkdir p/folder.py; mkfifo p/pipe.py")
    for program in ("graft", installed):
        assert "warning" not in command(f"{program} plan --plugin-path p")
    assert not (tmp_path / "ran").exists()


def test_the_program_alone_says_what_to_install(command, installed):
    output = command(RUN.replace("graft", str(installed), 1), RIGHT, status=2)
    assert "p/mine.py: a plugin in Python needs graft's Python package: run `pip install" in output
    assert "python" not in command(f"ldd {installed}")


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (f"{HEAD}{RULE}return", "p/mine.py:5: IndentationError"),
        (f"{RIGHT}import absent", "p/mine.py:6: ModuleNotFoundError"),
        (f"{RIGHT}raise SystemExit(0)", "p/mine.py:6: SystemExit"),
        (f"{RIGHT}graft.run('m.onnx', plugin_path='p')", "p/mine.py:6: UsageError: graft.run is called while"),
        (RIGHT.replace("MatMul(x, w:", "Matmul(x, w:"), "p/mine.py:3: unknown op 'Matmul'; did you mean 'MatMul'?"),
        (RIGHT + RIGHT, "p/mine.py:8: the pass 'mine' is defined twice"),
        (RIGHT.replace('"mine"', '"mi ne"'), "p/mine.py: a pass needs a name without spaces"),
        (RIGHT.encode("utf-16"), "p/mine.py"),
    ],
)
def test_a_faulty_file_is_reported_and_not_loaded(command, tmp_path, plugin, message):
    assert f"graft: warning: {message}" in command(RUN, plugin, status=2)
    assert "not loaded" in command("graft check --plugin-path p", status=2)
    assert [path.name for path in tmp_path.glob("*.onnx")] == ["m.onnx"]


def test_an_exception_fails_one_model_and_shows_its_traceback(command, tmp_path):
    onnx.save(onnx.parser.parse_model(MODEL.replace("4}", "5}")), tmp_path / "models/b.onnx")
    before = (tmp_path / "models/b.onnx").read_bytes()
    plugin = RIGHT.replace("    return", "    assert w.array[1, 1] == 4, '\\x1b[2J'\n    return")
    output = command("graft run --plugin-path p --enable mine models --out-dir models -j 2 --report r.jsonl", plugin, 1)
    assert 'Traceback (most recent call last):\n  File "p/mine.py", line 5, in negate\n    assert' in output
    assert "\x1b" not in output
    records = [json.loads(line) for line in (tmp_path / "r.jsonl").read_text().splitlines()]
    (failed,) = [record for record in records if record["failure"]]
    assert failed["failure"] == "pass-failed" and "at MatMul 'y': p/mine.py:5: AssertionError" in failed["error"]
    assert (tmp_path / "models/b.onnx").read_bytes() == before and "Neg" in ops(tmp_path / "models/c.onnx")


def test_check_refutes_a_wrong_rule_and_an_exception(command):
    assert "mine: REFUTED" in command("graft check --plugin-path p", RIGHT.replace("-np", "np"), status=3)
    command(f"{RUN} --verify", status=3)
    output = command("graft check --plugin-path p", RIGHT.replace("asarray(w)", "asarray(w)[:, :]"), status=3)
    assert "IndexError" in output and output.count("Traceback") == 1


def test_a_pass_is_described_explained_and_ordered(command):
    plugin = """import graft
from typing import Annotated
@graft.rule("MatMul(x, w)", run_after=["matmul-add-fuse"], run_before=["duplicate-weights"])
def mine(op, w, *, most_rows: Annotated[int, "The limit"] = 1):
    '''Does little.

    And more.'''
    print("seen", w.name)
    raise graft.Decline(f"over {most_rows} rows, 100%s")
"""
    described = " ".join(command("graft passes --plugin-path p mine", plugin).split())
    assert "mine: Does little promise" in described and "most-rows int default 1 The limit" in described
    order = [line.split()[0] for line in command("graft plan --plugin-path p --enable mine").splitlines()]
    assert order.index("matmul-add-fuse") < order.index("mine") < order.index("duplicate-weights")
    output = command(f"{RUN} --explain mine --set mine.most-rows=7")
    assert "mine/mine: MatMul 'y': over 7 rows, 100%s" in output and "seen w" in output


def test_results_depend_on_what_a_plugin_imports(command, tmp_path):
    (tmp_path / "p/factors.py").write_text("FACTOR = 1")
    batch = "graft run --plugin-path p --passes mine models --out-dir out --resume --report r.jsonl --depfile d"
    command(batch, f"import factors\n{HEAD}{RULE}    return op.MatMul(x, w * factors.FACTOR)\n")
    assert {"p/factors.py", "p/mine.py"} <= set((tmp_path / "d").read_text().split())
    first = (tmp_path / "out/a.onnx").stat()
    command(batch)
    assert (tmp_path / "out/a.onnx").stat().st_ino == first.st_ino
    (tmp_path / "p/factors.py").write_text("FACTOR = 10")
    command(batch)
    assert onnx.numpy_helper.to_array(onnx.load(tmp_path / "out/a.onnx").graph.initializer[0])[0, 0] == 10


def test_two_folders_keep_their_modules_and_passes_apart(command, tmp_path):
    (tmp_path / "q").mkdir()
    for folder in "pq":
        (tmp_path / folder / "names.py").write_text(f"NAME = '{folder}-pass'")
        (tmp_path / folder / "mine.py").write_text("import names\n" + RIGHT.replace('"mine"', "names.NAME"))
    (tmp_path / "p/more.py").write_text("import mine\n" + RIGHT)
    output = command("graft plan --plugin-path p --plugin-path q --passes p-pass,q-pass,mine")
    assert "warning" not in output


def test_a_script_may_be_its_own_plugin(command, site):
    script = f"{RIGHT}print('ran', graft.run('m.onnx', ['mine'], plugin_path='p').report['rewrites'])"
    assert command(f"PYTHONPATH={site} {sys.executable} p/mine.py", script) == "ran 1\n"
    assert command(f"PYTHONPATH={site} {sys.executable} p/mine.py", script.replace("['mine']", "negate")) == "ran 1\n"


def test_workers_start_beside_a_busy_thread(command):
    busy = "import threading\nthreading.Thread(target=lambda: [0 for _ in iter(int, 1) if _], daemon=True).start()\n"
    command("graft run --plugin-path p --enable mine models --out-dir out -j 2 --timeout 100", RIGHT + busy)


ENDLESS = f"{HEAD}{RULE}    open('started', 'w')\n    while True: pass\n"


def test_a_pass_that_does_not_end_times_out(command):
    assert "timed out" in command(f"{RUN} --timeout 0.2", ENDLESS, status=1)


@pytest.mark.parametrize("is_command", [True, False])
def test_ctrl_c_ends_a_pass(command, site, tmp_path, is_command):
    command("true", ENDLESS)
    script = f"import sys; sys.path.append('{site}'); import graft; graft.run('m.onnx', ['mine'], plugin_path='p')"
    arguments = [site / "bin/graft", *RUN.split()[1:]] if is_command else [sys.executable, "-c", script]
    with subprocess.Popen(
        arguments, cwd=tmp_path, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while not (tmp_path / "started").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert (b"KeyboardInterrupt" in process.communicate(timeout=60)[1]) != is_command
    assert process.returncode == -signal.SIGINT
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.onnx", "models", "p", "started"]


def test_graft_new_starts_a_plugin_that_holds(command, shell):
    command("graft new --python my-first")
    assert "my-first: held on" in command("make -s -C my-first check")
    # With no graft on PATH, the Makefile finds the command that wrote it.
    assert "3 passed" in shell("PATH=/usr/bin:/bin make -s -C my-first check")


def test_the_example_passes_its_cases_and_holds(command):
    folder = ROOT / "examples/python"
    assert "11 passed, 0 failed" in command(f"graft test --plugin-path {folder} {folder}/*.case")
    assert "1 held, 0 refuted" in command(f"graft check -n 300 --plugin-path {folder}")
