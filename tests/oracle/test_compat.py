"""What each release promised still holds. scripts/freeze records a release, and `scripts/check abi` has the rest."""

import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from conftest import ROOT
from onnx_helpers import weights_of

COMPAT = ROOT / "tests/compat"
RELEASES = sorted(path.parent for path in COMPAT.glob("*/names.txt"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def test_there_is_a_release():
    assert RELEASES


@each_release
def test_names_remain(shell, release):
    now = shell(f"{COMPAT}/names.sh graft").splitlines()
    assert set((release / "names.txt").read_text().splitlines()) - set(now) == set()


@each_release
def test_constants_and_offsets_keep_their_values(shell, release, tmp_path):
    """abidiff sees neither macros nor unnamed enums, and in a struct that may grow it lets fields change places."""
    headers = sorted(release.glob("include/graft/*.h"))
    text = "".join(header.read_text() for header in headers)
    names = re.findall(r"^    (GRAFT_\w+) = ", text, re.MULTILINE) + re.findall(r"#define (GRAFT_\w+) [(\d]", text)
    for struct in ElementTree.parse(release / "libgraft.abi").iter("class-decl"):
        names += [f"offsetof({struct.get('name')}, {field.get('name')})" for field in struct.iter("var-decl")]
    assert len(names) > 150
    lines = [f"#include <graft/{header.name}>" for header in headers] + ["#include <stdio.h>", "int main(void) {"]
    lines += [f'printf("{name} %lld\\n", (long long){name});' for name in names if name != "GRAFT_ABI_MINOR"]
    (tmp_path / "values.c").write_text("\n".join([*lines, "}"]))
    then, now = (shell(f"cc -I{tree}/include values.c -o values && ./values") for tree in (release, ROOT))
    assert then == now


@each_release
def test_pipelines_still_plan(graft, release):
    pipelines = [path for path in release.glob("pipelines/*.yaml") if not path.name.endswith(".rules.yaml")]
    assert pipelines
    for pipeline in pipelines:
        assert graft("plan", "-p", pipeline, "--plugin-path", pipeline.parent).stderr == ""


def test_the_first_plugin_still_runs(shell, installed, tmp_path):
    release = COMPAT / "1.0"
    (library,) = installed.parents[1].glob("**/libgraft.so.1")
    shell(f"cc -std=c11 -shared -fPIC -I{release}/include {release}/plugin.c {library} -o kept.so; echo kept >in.kept")
    (tmp_path / "p.yaml").write_text("plugin_path: [.]\npasses: [dead-code, kept, {pass: provided, kept: Neg(x)}]")

    assert [line.split()[0] for line in shell("graft plan -p p.yaml").splitlines()] == ["kept", "dead-code", "provided"]
    assert shell("graft run in.kept -p p.yaml -o out.kept --verify >/dev/null; cat out.kept") == "Mul\n"
    assert "at Twice" in shell("graft run in.kept -p p.yaml -o out.kept --verify --set kept.factor=3", status=3)
    assert "one point nought" in shell("graft compare in.kept in.kept --plugin-path . --runtime kept")


@each_release
def test_stored_files_open_whole(graft, release, tmp_path):
    """The release wrote each model from one source, whose weight counts from 1 to 256."""
    stored = shutil.copytree(COMPAT / "stored" / release.name, tmp_path / "stored")
    graft("test", *stored.glob("*.case"))
    lines = (stored / "report.jsonl").read_text().splitlines()
    for record in map(json.loads, lines):
        output = tmp_path / f"{record['output']}.onnx"
        graft("run", stored / record["output"], "-o", output, "--report", stored / "report.jsonl", "--resume")
        assert list(weights_of(output).values()) == [np.arange(1, 257, dtype=np.float32).tobytes()]
    assert (stored / "report.jsonl").read_text().splitlines()[:3] == lines
