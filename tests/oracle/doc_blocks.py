"""Runs the code blocks of a Markdown page. docs/testing.md states the convention."""

import ast
import itertools
import json
import re
import shlex
import sys
import textwrap
from dataclasses import dataclass

import jsonschema
import yaml

from conftest import ROOT

SCHEMA = jsonschema.Draft7Validator(json.loads((ROOT / "pipelines/pipeline.schema.json").read_text()))
INSTANCES = 300


@dataclass
class Block:
    line: int
    language: str
    text: str

    @property
    def needs_outside(self):
        return re.search(r"^# Needs \S", self.text, re.M)

    @property
    def is_wrong_on_purpose(self):
        return bool(re.search(r"^# Wrong\b", self.text, re.M))

    @property
    def file_name(self):
        named = re.match(r"(?:#|//|/\*) ([\w-][\w/.-]*\.\w+|[\w/-]*Makefile)(?: \*/)?\n", self.text)
        return named and named[1]


def blocks_of(page):
    for found in re.finditer(r"^ *```(\w*)\n(.*?)^ *```$", page, re.M | re.S):
        language = {"bash": "sh", "shell": "sh", "yml": "yaml"}.get(found[1], found[1])
        yield Block(page.count("\n", 0, found.start()) + 1, language, textwrap.dedent(found[2]))


def exchanges(transcript):
    """Each command, with its continuation lines, and the output shown for it."""
    return re.findall(r"^\$ ((?:.*[\\|]\n)*.*)\n((?:(?!\$ ).*\n)*)", transcript, re.M)


def shows(shown, actual):
    def steady(text):
        return " ".join(re.sub(r"\b[\d.]+ (?:[mµu]?s)\b", "TIME", text).split())

    pieces = [re.escape(steady(piece)) for piece in shown.split("...")]
    return re.fullmatch(".*".join(pieces), steady(actual))


def graft_calls(script):
    """The words of each call of graft, with a number in place of each variable."""
    for call in re.findall(r"(?:^|[\s(])(graft [a-z]+ .*)", re.sub(r"^ *#.*|\\\n", "", script, flags=re.M)):
        words = shlex.shlex(re.sub(r"\$\w+", "1", call), posix=True, punctuation_chars=True)
        words.whitespace_split = True
        yield list(itertools.takewhile(lambda word: not word.startswith(tuple("|&;<>)")), words))


def check_flags(shell, script):
    """--help is heeded only once all other flags are understood."""
    for words in graft_calls(script):
        shell(shlex.join([*words, "--help"]))


class Session:
    def __init__(self, shell, folder, scratch, site):
        self.shell = shell
        self.folder = folder
        self.state = scratch / "state.sh"
        modules = shlex.quote(f"{site}:{ROOT / 'bench'}")
        self.state.write_text(f"cd {shlex.quote(str(folder))}; export PYTHONPATH={modules}\n")

    def run(self, script, status=0):
        state = shlex.quote(str(self.state))
        save = f"""{{ export -p; printf 'cd %q\\n' "$PWD"; }} >{state}"""
        return self.shell(f". {state}; trap {shlex.quote(save)} EXIT; exec </dev/null\n{script}", status=status)

    def save(self, name, text):
        self.run(f'mkdir -p "$(dirname {name})"; printf %s {shlex.quote(text)} >{name}')

    def play(self, block):
        if block.needs_outside:
            self.inspect(block)
            return
        if block.file_name:
            self.save(block.file_name, block.text)
        if block.language == "sh" and not block.file_name:
            self.run(block.text)
        elif block.language == "console":
            self.replay(block.text)
        elif block.language == "yaml":
            self.plan(block)
        elif block.language == "python":
            self.run(shlex.join([sys.executable, "-c", "import no_telemetry\n" + block.text]))
        elif block.language in ("", "text"):
            assert not re.search(r"^(\$|graft) [a-z]", block.text, re.M), "mark commands as sh or console"

    def inspect(self, block):
        if block.language == "python":
            ast.parse(block.text)
        elif block.language == "yaml":
            SCHEMA.validate(yaml.safe_load(block.text))
        elif block.language in ("sh", "console"):
            script = block.text if block.language == "sh" else "\n".join(each for each, _ in exchanges(block.text))
            self.shell(f"bash -n -c {shlex.quote(script)}")
            check_flags(self.shell, script)

    def replay(self, transcript):
        steps = exchanges(transcript)
        assert steps, "a console block needs a command after '$ '"
        for (command, shown), (following, status) in zip(steps, [*steps[1:], ("", "")], strict=True):
            if command != "echo $?":
                actual = self.run(command, int(status) if following == "echo $?" else 0)
                assert shows(shown, actual), f"$ {command}\nshows:\n{shown}\nprints:\n{actual}"

    def plan(self, block):
        name = block.file_name or "unnamed-example.yaml"
        if name.endswith(".target.yaml"):
            self.run(f'graft targets --plugin-path "$(dirname {name})"')
            return
        if name.endswith(".rules.yaml"):
            assert "warning" not in self.run(f'graft plan --plugin-path "$(dirname {name})"')
            self.check(f'--plugin-path "$(dirname {name})"', block.is_wrong_on_purpose)
            return
        text = block.text
        if text.startswith("match:"):
            text = "passes:\n  - pass: unnamed-example\n" + textwrap.indent(text, "    ")
        self.save(name, text)
        self.run(f"graft plan -p {name}")
        SCHEMA.validate(yaml.safe_load(text))
        self.check_rules_of(name, block.is_wrong_on_purpose)

    def check(self, flags, is_wrong=False):
        self.run(f"graft check -n {INSTANCES} {flags}", 3 if is_wrong else 0)

    def check_rules_of(self, pipeline, is_wrong=False):
        """Leaves out the passes that the pipeline only names."""
        stages = json.loads(self.run(f"graft plan --json -p {pipeline} 2>/dev/null"))["stages"]
        steps = [step for stage in stages for step in stage["passes"] if step["enabled"]]
        if any("definition" in step for step in steps):
            others = "".join(f" --disable {step['pass']}" for step in steps if "definition" not in step)
            self.check(f"-p {pipeline}{others}", is_wrong)

    def check_built_passes(self):
        # The examples in Python have their own test.
        files = [*self.folder.rglob("*.so"), *(set(self.folder.rglob("*.py")) - set(self.folder.glob("examples/*/*")))]
        for folder in sorted({path.parent for path in files}):
            flag = f"--plugin-path {shlex.quote(str(folder))}"
            passes = json.loads(self.run(f"graft passes --json {flag} 2>/dev/null"))["passes"]
            if any(entry["plugin"]["path"].startswith(str(folder)) for entry in passes):
                self.check(f"{flag} $(find {shlex.quote(str(self.folder))} -maxdepth 1 -name '*.case')")
