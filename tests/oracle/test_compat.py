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
EXAMPLE = ROOT / "examples/small-cnn.onnxtxt"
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


@pytest.mark.parametrize(
    ("header", "old", "new", "lost"),
    [
        ("shapes.h", "kit_same_shape(", "kit_one_shape(", "kit_same_shape"),
        ("constants.h", "double lowest", "float lowest", "kit_all_within"),
        ("values.h", "KIT_DRAFT(patch, op, ...)", "KIT_DRAFT(patch, ...)", "KIT_DRAFT"),
        ("shapes.h", "KIT_NO_AXIS = -1", "KIT_NO_AXIS = -3", "KIT_NO_AXIS = -1"),
        ("ties.h", "double steps;", "int steps;", "kit_quantizer 3 double steps"),
        ("refusal.h", "typedef const char *", "typedef char *", "kit_refusal"),
        ("walk.h", "kit_walk_next(kit_walk *w)\n", "kit_walk_step(kit_walk *w)\n", "kit_walk_next"),
        ("shapes.h", "#endif", "KIT_API void kit_added(void);\n#endif", None),
        ("ties.h", "double steps;", "double steps;\n    int added;", None),
        ("constants.h", "double lowest", "double least", None),
    ],
)
def test_the_kit_may_only_grow(shell, tmp_path, header, old, new, lost):
    """`scripts/check abi` holds the kit to each release's copy of it with this script."""
    changed = shutil.copytree(ROOT / "include", tmp_path / "include") / "graft/kit" / header
    assert old in changed.read_text()
    changed.write_text(changed.read_text().replace(old, new))
    output = shell(f"{COMPAT}/kit.sh {ROOT}/include include", status=1 if lost else 0)
    assert lost in output if lost else output == ""


@pytest.mark.parametrize(
    ("header", "old", "new", "status"),
    [
        ("plugin.h", "} graft_provider;", "int later; } graft_provider;", 0),
        ("model.h", "graft_model_free(graft_model *model)", "graft_model_free(graft_host *model)", 1),
        ("dim.h", "graft_dim_named(const graft_model *model, ", "graft_dim_named(", 1),
        ("base.h", "    size_t size;", "    int size;", 1),
        ("pass.h", "    const char *pattern;", "    int earlier; const char *pattern;", 1),
    ],
)
def test_the_check_of_the_abi_allows_only_growth(shell, installed, tmp_path, header, old, new, status):
    changed = shutil.copytree(ROOT / "include", tmp_path / "include") / "graft" / header
    assert old in changed.read_text()
    changed.write_text(changed.read_text().replace(old, new))
    (library,) = installed.parents[1].glob("**/libgraft.so.1")
    shell(f"{COMPAT}/abi.sh {COMPAT}/1.0 include {library} || exit 1", status=status)


@each_release
def test_pipelines_still_run(graft, release, tmp_path):
    pipelines = [path for path in release.glob("pipelines/*.yaml") if path.suffixes == [".yaml"]]
    assert pipelines
    samples = tmp_path / "samples.npz"
    np.savez(samples, image=np.random.default_rng(0).random((1, 1, 8, 8), np.float32))
    needs = {"int8": ("--data", samples), "small-device": ("--input-shape", "image:1,1,8,8")}
    for pipeline in pipelines:
        flags = ("-p", pipeline, "--plugin-path", pipeline.parent, "--verify", *needs.get(pipeline.stem, ()))
        messages = graft("run", EXAMPLE, "-o", tmp_path / "out.onnx", *flags).stderr
        assert re.sub(r"[a-z ]+: \d+/\d+\n", "", messages) == "", "more than progress"


def flags_of(release, shell, folder):
    """Compiler flags with nothing of today's graft: the release's headers, and a library with just its symbols."""
    symbols = list(ElementTree.parse(release / "libgraft.abi").iter("elf-symbol"))
    nodes = {symbol.get("version"): "" for symbol in symbols}
    for symbol in symbols:
        nodes[symbol.get("version")] += f"{symbol.get('name')};"
    (folder / "then").mkdir()
    (folder / "then/map").write_text("".join(f"{node} {{ {names} }};" for node, names in nodes.items()))
    (folder / "then/empty.c").write_text("".join(f"void {symbol.get('name')}(void) {{}}\n" for symbol in symbols))
    shell("cc -shared -fPIC -Wl,-soname,libgraft.so.1,--version-script=then/map then/empty.c -o then/libgraft.so")
    return f"-I{release}/include -Lthen -lgraft"


@each_release
@pytest.mark.parametrize("built", ["then", "now"])
def test_its_plugins_and_programs_build_and_run(shell, installed, release, built, tmp_path):
    """They are the release's examples and its template. The kit is an archive, so today's stands in for its own."""
    sources = COMPAT / "sources" / release.name
    (library,) = installed.parents[1].glob("**/libgraft.so.1")
    today = f"$(PKG_CONFIG_PATH={library.parent}/pkgconfig pkg-config --cflags --libs graft-kit)"
    then = f"{library.parent}/libgraft-kit.a {flags_of(release, shell, tmp_path)}"
    flags = then if built == "then" else today
    for case in sources.glob("*.case"):
        (source,) = set(sources.glob(f"{case.stem}.c*")) - {case}
        compiler = "c++ -std=c++17" if source.suffix == ".cpp" else "cc -std=c11"
        shell(f"{compiler} $CFLAGS -shared -fPIC -Wl,-z,defs {source} -o {case.stem}.so {flags} -lm")
    assert ", 0 failed" in shell(f"graft test --plugin-path . {sources}/*.case")
    shell(f"cc -std=c11 $CFLAGS {sources}/embed.c -o embed {flags}")
    shell(f"./embed onnx-text <{EXAMPLE} >embedded", LD_LIBRARY_PATH=str(library.parent))
    shell(f"graft run {EXAMPLE} -o direct.onnxtxt && cmp embedded direct.onnxtxt")


def test_the_first_plugin_still_runs(shell, tmp_path):
    release = COMPAT / "1.0"
    flags = flags_of(release, shell, tmp_path)
    shell(f"cc -std=c11 -shared -fPIC -Wl,-z,defs {release}/plugin.c -o kept.so {flags}; echo kept >in.kept")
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
