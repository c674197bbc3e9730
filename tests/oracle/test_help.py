"""What helps a user of the installed copy: --help, the man page, bash completion and the schema for editors."""

import json
import re
import shlex

import jsonschema
import pytest
import yaml

from conftest import ROOT
from doc_blocks import SCHEMA, check_flags


@pytest.fixture
def helps(graft):
    commands = re.findall(r"^  (\w+) ", graft("--help").stdout.split("Commands:")[1].split("\n\n")[0], re.M)
    assert {"run", "new"} < set(commands)
    return {command: graft(command, "--help").stdout for command in commands}


def flags_in(text):
    return re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.M)


def test_each_command_has_examples_with_real_flags(helps, shell):
    for command, text in helps.items():
        examples = text.split("\nExamples:\n")[1]
        assert f"graft {command}" in examples
        check_flags(shell, examples)


def test_the_man_page_holds_all_help(helps, shell, installed):
    page = shell(f"groff -man -ww -Tascii -P-cbou -rLL=400n {installed.parents[1]}/share/man/man1/graft.1")
    assert "warning" not in page and "@" not in page
    words = " ".join(page.split())
    for text in helps.values():
        for line in text.replace("`", "").splitlines():
            assert line in ("Usage:", "Options:") or " ".join(line.split()) in words


def test_the_debian_packages_have_this_version(graft):
    assert (ROOT / "debian/changelog").read_text().startswith(f"graft ({graft('--version').stdout.split()[1]}) ")


@pytest.fixture
def complete(shell, installed):
    def offers(line):
        script = f". {installed.parents[1]}/share/bash-completion/completions/graft; set +eu +o pipefail"
        call = f'COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)} _graft; echo "${{COMPREPLY[@]}}"'
        return shell(f"{script}; {call}").split()

    return offers


def test_completion_knows_every_name(complete, helps, graft):
    assert complete("graft ") == [*helps, "--help", "--version"]
    for command, text in helps.items():
        assert complete(f"graft {command} --") == flags_in(text)
    passes = [each["name"] for each in json.loads(graft("passes", "--json").stdout)["passes"]]
    assert complete("graft passes ") == complete("graft run m.onnx --disable ") == passes
    assert complete("graft plan -p ") == sorted(path.stem for path in (ROOT / "pipelines").glob("*.yaml"))


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("graft pas", "passes"),
        ("graft run --explain=lrn-b", "lrn-bias"),
        ("graft run --passes dead-code,lrn-b", "dead-code,lrn-bias"),
        ("graft run --set softmax-te", "softmax-temperature."),
        ("graft run --set softmax-temperature.te", "softmax-temperature.temperature="),
        ("graft run --pipeline sim", "simplify simple.yaml"),
        ("graft run --sync sim", ""),
        ("graft run -o ", ""),
        ("graft rnu --", ""),
    ],
)
def test_completion(complete, tmp_path, line, offers):
    (tmp_path / "simple.yaml").touch()
    (tmp_path / "simple.onnx").touch()
    assert complete(line) == offers.split()


def test_completion_knows_the_users_own_pass(complete, shell):
    shell("graft new zebra && make -C zebra")
    assert complete("graft run --enable zeb") == []
    assert complete("graft run --plugin-path zebra --enable zeb") == ["zebra"]
    assert complete("graft passes --plugin-path=zebra zeb") == ["zebra"]


def test_each_shipped_pipeline_has_a_summary(graft):
    assert all(len(line.split()) > 3 for line in graft("pipelines").stdout.splitlines())


def test_the_schema_accepts_every_pipeline(installed):
    schema = json.loads((installed.parents[1] / "share/graft/pipeline.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    assert schema == SCHEMA.schema
    files = [*ROOT.glob("pipelines/*.yaml"), *ROOT.glob("examples/**/*.yaml"), *ROOT.glob("tests/rules/*.yaml")]
    assert files
    for path in (path for path in files if not path.name.endswith(".target.yaml")):
        SCHEMA.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("{version: 1, passes: [dead-code], repeat: true, keep: a, plugin_path: [.]}", True),
        ("{extends: lower, passes: [{pass: lrn-bias, enabled: false}], stages: [{include: none}]}", True),
        ("passes: [lrn-bias, {pass: dead-code, run_before: lrn-bias, options: {}}]", True),
        ("passes: [{pass: p, match: Abs(x), where: [rank(x) == 1], replace: x, promise: exact, once: true}]", True),
        ("passes: [{pass: p, summary: s, requires: dead-code, rules: [{name: r, match: Abs(x), replace: x}]}]", True),
        ("{parameters: {a: true, b: [1]}, passes: [{pass: dead-code, enabled: '${a}', expect: rewrites}]}", True),
        ("passes: [&a {pass: p, match: Abs(x), replace: x, expect: rewrites}, {<<: *a, pass: q}]", True),
        ("stages: [{include: none, when: [{name: [a*, b], ops: Conv}, {not: {metadata: {k: v}}}]}]", True),
        ("{parameters: {v: 9}, stages: [{passes: [], when: {opset: {min: '${v}'}, parameter: {v: 9}}}]}", True),
        ("{parameters: {a: {b: 1}}, passes: []}", False),
        ("{parameters: {a: null}, passes: []}", False),
        ("{parameters: {1a: 1}, passes: []}", False),
        ("passes: [{pass: dead-code, expect: nothing}]", False),
        ("passes: [{pass: dead-code, enabled: maybe}]", False),
        ("passes: [{pass: dead-code, when: {name: a}}]", False),
        ("stages: [{passes: [], when: {}}]", False),
        ("stages: [{passes: [], when: {op: Conv}}]", False),
        ("stages: [{passes: [], when: {name: []}}]", False),
        ("stages: [{passes: [], when: {opset: [13, 17]}}]", False),
        ("stages: [{passes: [], when: {opset: {from: 13}}}]", False),
        ("stages: [{passes: [], when: {metadata: a}}]", False),
        ("passes: [{pass: p, match: Abs(x)}]", False),
        ("passes: [{pass: p, match: Abs(x), replace: x, promise: close}]", False),
        ("passes: [{pass: p, match: Abs(x), replace: {x: y}}]", False),
        ("passes: [{pass: p, rules: []}]", False),
        ("passes: [{pass: p, rules: [{match: Abs(x), replace: x, once: true}]}]", False),
        ("passes: [{pass: p, match: Abs(x), replace: x, rules: [{match: Abs(x), replace: x}]}]", False),
        ("passes: [{pass: dead-code, promise: exact}]", False),
        ("{name: empty}", False),
        ("{version: 2, passes: []}", False),
        ("{pases: []}", False),
        ("passes: dead-code", False),
        ("{passes: [], stages: []}", False),
        ("{extends: none, repeat: true}", False),
        ("{passes: [], repeat: often}", False),
        ("{passes: [], keep: [[a]]}", False),
        ("stages: [{name: empty}]", False),
        ("stages: [{include: none, repeat: true}]", False),
        ("passes: [{enabled: false}]", False),
        ("passes: [{pass: dead-code, enable: false}]", False),
        ("passes: [{pass: dead-code, options: [1]}]", False),
        ("passes: [{pass: dead-code, run_after: {a: b}}]", False),
    ],
)
def test_the_schema_agrees_with_graft(graft, tmp_path, text, is_valid):
    (tmp_path / "p.yaml").write_text(text)
    graft("plan", "-p", tmp_path / "p.yaml", status=0 if is_valid else 2)
    assert SCHEMA.is_valid(yaml.safe_load(text)) == is_valid
