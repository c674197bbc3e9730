"""Every example in the docs runs, the generated page is current, and links lead somewhere."""

import re
import shutil
import subprocess
import sys

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import openvino as ov
import pytest

from conftest import GRAFT, ROOT
from doc_blocks import Session, blocks_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "models").mkdir()
    (folder / "plugins").mkdir()
    model = onnx.load(ROOT / "examples/small-cnn.onnxtxt")
    for name in ("model.onnx", "models/a.onnx", "models/b.onnx"):
        onnx.save(model, folder / name)
    ov.save_model(ov.Core().read_model(folder / "model.onnx"), folder / "model.xml", compress_to_fp16=False)
    image = np.random.default_rng(0).standard_normal((1, 1, 8, 8), np.float32)
    np.save(folder / "cat.npy", image)
    np.savez(folder / "feed.npz", image=image)
    return folder


@pytest.fixture
def play(shell, samples, tmp_path, site):
    def run(page, name="page"):
        session = Session(shell, shutil.copytree(samples, tmp_path / "reader"), tmp_path, site)
        if "@graft.rule" in page:
            session.run(f"export PATH={site}/bin:$PATH")
        for block in blocks_of(page):
            try:
                session.play(block)
            except AssertionError as fault:
                raise AssertionError(f"{name}:{block.line}: {fault}") from None
        session.check_built_passes()

    return run


@pytest.mark.parametrize("page", [page for page in PAGES if "```" in page.read_text()], ids=lambda page: page.name)
def test_the_examples_run(play, page):
    play(page.read_text(), page.name)


@pytest.mark.parametrize(
    ("language", "text", "fault"),
    [
        ("sh", "graft info absent.onnx\ntrue", "exit 1"),
        ("sh", "# Needs a cluster.\nsrun graft run a.onnx --ouptut b.onnx | less", "--ouptut"),
        ("console", "$ echo one two\none ... three", "prints"),
        ("console", "$ graft rnu\n...", "exit 2"),
        ("console", "$ true\n$ echo $?\n3", "exit 0"),
        ("yaml", "passes: [lrn-bais]", "unknown pass"),
        ("yaml", "match: Sigmod(x)\nreplace: x", "unknown op"),
        ("yaml", "match: Relu(Neg(x))\nreplace: -Relu(x)", "REFUTED"),
        ("yaml", "# a.rules.yaml\npass: a\nmatch: Relu(Neg(x))\nreplace: -Relu(x)", "REFUTED"),
        ("yaml", "match: Relu(Relu(x))\n# Wrong, it says.\nreplace: Relu(x)", "exit 0"),
        ("python", "1 / 0", "ZeroDivisionError"),
        ("", "graft plan", "mark commands"),
    ],
)
def test_a_wrong_example_is_caught(play, language, text, fault):
    with pytest.raises(AssertionError, match=f"(?s)page:2: .*{fault}"):
        play(f"Text\n```{language}\n{text}\n```\n")


def test_a_wrong_pass_in_c_is_caught(play):
    with pytest.raises(AssertionError, match="mine: REFUTED"):
        play("""```sh\ngraft new mine; sed -i 's/"Sub", a, b/"Sub", b, a/' mine/mine.c; make -C mine\n```\n""")


def test_a_wrong_pass_in_python_is_caught(play):
    with pytest.raises(AssertionError, match="mine: REFUTED"):
        play('```python\n# a.py\nimport graft\n@graft.rule("Relu(x)")\ndef mine(op, x): return x\n```\n')


def test_the_rules_in_the_example_pipelines_hold(shell, tmp_path, site):
    session = Session(shell, ROOT / "examples", tmp_path, site)
    pipelines = [
        path for path in ROOT.glob("examples/**/*.yaml") if not path.name.endswith((".rules.yaml", ".target.yaml"))
    ]
    assert pipelines
    for path in pipelines:
        session.check_rules_of(path.relative_to(ROOT / "examples"))


def test_the_pass_reference_is_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/document_passes.py", GRAFT, "-o", tmp_path / "new.md"], check=True)
    is_current = (tmp_path / "new.md").read_text() == (ROOT / "docs/passes.md").read_text()
    assert is_current, "docs/passes.md is out of date: run scripts/document_passes.py"


def prose(page):
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in [*PAGES, *(ROOT / name for name in ("CHANGELOG.md", "CONTRIBUTING.md", "examples/README.md"))]:
        for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", re.sub(r"`[^`]*`", "", prose(page))):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert not [page.name for page in PAGES[1:] if f"](docs/{page.name})" not in readme]


def test_pages_that_the_sources_name_exist():
    folders = ("bench", "cli", "core", "examples", "include", "plugins", "python", "scripts", "tools")
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file()]
    named = {name.decode() for path in sources for name in re.findall(rb"\bdocs/[\w-]+\.md", path.read_bytes())}
    assert named
    assert not [name for name in named if not (ROOT / name).exists()]


@pytest.mark.parametrize("page", ["embedding.md", "writing-a-format.md"])
def test_a_guide_names_only_what_the_headers_declare(page):
    headers = "".join(path.read_text() for path in (ROOT / "include/graft").glob("*.h"))
    named = set(re.findall(r"\b(?:graft|GRAFT)_\w+", prose(ROOT / "docs" / page)))
    assert named <= set(re.findall(r"\w+", headers))


def test_the_plugin_guide_is_true_to_the_headers():
    guide = (ROOT / "docs/plugins.md").read_text()
    headers = {path.name: path.read_text() for path in (ROOT / "include/graft").glob("*.h")}
    assert not [name for name in headers if f"`{name}`" not in guide]
    declared = set(re.findall(r"\w+", "".join(headers.values())))
    assert set(re.findall(r"\b(?:graft|GRAFT)_\w+", guide)) <= declared | {"graft_PLUGIN_DIR"}


def test_the_guides_to_the_kit_are_true_to_its_headers():
    guides = "".join((ROOT / "docs" / page).read_text() for page in ("kit.md", "writing-an-op.md"))
    headers = "".join(path.read_text() for path in (ROOT / "include/graft").rglob("*.h"))
    named = set(re.findall(r"\b(?:kit|KIT|graft|GRAFT)_\w+", guides)) - {"kit_private_"}
    assert named <= set(re.findall(r"\w+", headers))
    assert set(re.findall(r"^KIT_API [^(]*?(kit_\w+)\(", headers, re.MULTILINE)) <= named


def test_the_slurm_recipe_survives_submitting_one_task_again(shell, samples, tmp_path):
    (recipe,) = [block.text for block in blocks_of((ROOT / "docs/batch.md").read_text()) if "#SBATCH" in block.text]
    tasks = int(re.search(r"--array=1-(\d+)", recipe)[1])
    (tmp_path / "models").mkdir()
    for i in range(2 * tasks):
        shutil.copy(samples / "model.onnx", tmp_path / f"models/{i}.onnx")

    def submit(task, count):
        shell(recipe, SLURM_CPUS_PER_TASK="2", SLURM_ARRAY_TASK_ID=str(task), SLURM_ARRAY_TASK_COUNT=str(count))
        return len(list((tmp_path / "small").glob("*.onnx")))

    for task in range(2, tasks):
        submit(task, tasks)
    assert submit(1, 1) == 2 * tasks - 2
    assert submit(tasks, 1) == 2 * tasks
    assert shell("cat report-*.jsonl | wc -l").strip() == str(2 * tasks)
