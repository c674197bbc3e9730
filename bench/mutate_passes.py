#!/usr/bin/env python3
"""Measure `graft check` by mutation: remove one condition at a time from the passes, and count how often it notices.

    mutate_passes.py [--results FILE] [--redo] [--skip-harmless] [--sample N] [--without-refusals] BUILD [PASS...]

A mutant is a pass without one condition for declining, or without one operand of such a condition's `||` or `and`. It
is built outside the source tree, and is noticed if `graft check` refutes it. Many conditions guard something other than
results, so mutate_passes.tsv labels survivors `harmless` or `missed`. One without a label counts as missed.

Prints the missed survivors and the share noticed, and exits 1 if that is below 90%.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LABELS = Path(__file__).with_suffix(".tsv")
LEAST_NOTICED = 0.9
NEEDED_OPTIONS = {"opset": "version=23", "require-ops": "ops=Add"}


@dataclass(frozen=True)
class Pass:
    name: str
    sources: list[Path]
    cases: Path


@dataclass(frozen=True)
class Mutant:
    key: str  # the file and the condition, with a tab between them
    source: Path
    text: str
    passes: list[Pass]  # that have the condition


# Finding conditions

Edit = tuple[int, int, str]  # a span of a file, and what takes its place


def mask(text: str) -> str:
    """The C text with blanks for its comments and for the contents of its literals."""
    return re.sub(
        r"""/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""",
        lambda found: ('"' if found[0][0] == '"' else " ").ljust(len(found[0])),
        text,
        flags=re.DOTALL,
    )


def find_outside_brackets(code: str, start: int, *tokens: str) -> int:
    """Where the first of the tokens is, or else the bracket that closes the one which is open at `start`."""
    depth = 0
    for at in range(start, len(code)):
        if depth == 0 and code.startswith((*tokens, ")", "]", "}"), at):
            return at
        depth += (code[at] in "([{") - (code[at] in ")]}")
    return len(code)


def split(code: str, start: int, end: int, operator: str) -> Iterator[tuple[int, int]]:
    while start < end:
        stop = find_outside_brackets(code[:end], start, operator)
        yield start, stop
        start = stop + len(operator)


def c_edits(text: str) -> Iterator[Edit]:
    """A condition is still evaluated, since it may also read what the rewrite needs."""
    code = mask(text)

    def force(start: int, end: int, operator: str, value: int) -> Iterator[Edit]:
        return ((a, b, f"((void)({text[a:b]}), {value})") for a, b in split(code, start, end, operator))

    refusing = re.finditer(r"^(static )?kit_refusal [^;{]*\{.*?^}", code, re.MULTILINE | re.DOTALL)
    in_refusal = {at for function in refusing for at in range(*function.span())}
    for found in re.finditer(r"\bif \(|\bKIT_DECLINE_ON\(\w+,|\breturn ", code):
        start = found.end()
        end = (
            find_outside_brackets(code, start, "?", ";")
            if found[0] == "return "
            else find_outside_brackets(code, start)
        )
        refusal = r'("|(?!NULL)\w+;)' if start in in_refusal else r"graft_decline\("
        if found[0].startswith("KIT"):
            yield start, end, f"((void)({text[start:end]}), NULL)"
        elif re.match(rf"(\)\s*({{\s*(\w+\([^;]*;\s*)?)?return|\?)\s*{refusal}", code[end:]):
            # In `if (reason || done) return reason;` only the first operand refuses.
            passes_on = re.match(r"\)\s*return reason;", code[end:])
            yield from list(force(start, end, "||", 0))[: 1 if passes_on else None]
        elif re.match(rf"\?[^;]*:\s*{refusal}", code[end:]):
            yield from force(start, end, "&&", 1)


def rule_edits(text: str) -> Iterator[Edit]:
    for where in re.finditer(r"^( *) where:(.*(\n\1 +- .*)*)", text, re.MULTILINE):
        for line in re.compile(r"(?:- )?([^\s-].*)").finditer(text, *where.span(2)):
            yield from ((a, b, "1 == 1") for a, b in split(text, *line.span(1), " and "))


def mutants_of(source: Path, passes: list[Pass]) -> Iterator[Mutant]:
    text = source.read_text()
    seen: Counter[str] = Counter()
    for start, end, replacement in c_edits(text) if source.suffix == ".c" else rule_edits(text):
        condition = " ".join(text[start:end].split())
        seen[condition] += 1
        key = f"{source.relative_to(ROOT)}\t{condition}" + (f" #{seen[condition]}" if seen[condition] > 1 else "")
        users = passes
        if source.suffix != ".c":
            users = [one for one in passes if one.name == re.findall(r"pass: (\S+)", text[:start])[-1]]
        elif source.parent.name == "kit":
            function = re.findall(r"^\w.*?(\w+)\(", text[:start], re.MULTILINE)[-1]
            users = [one for one in passes if any(function in path.read_text() for path in one.sources)]
        yield Mutant(key, source, text[:start] + replacement + text[end:], users)


def find_mutants() -> list[Mutant]:
    passes = []
    for makefile in sorted(ROOT.glob("plugins/passes/*/Makefile.inc")):
        for name, lines in re.findall(r"%D%/(\S+)\.la\n((?:%C%.*\n)+)", makefile.read_text()):
            sources = [makefile.parent / file for file in re.findall(r"%D%/(\S+\.c)\b", lines)]
            if ".promise = GRAFT_PROMISE_CHANGES_MODEL" not in sources[0].read_text():
                passes.append(Pass(name, sources, ROOT / f"tests/passes/{name}.case"))
    passes += [Pass(path.stem, [path], path.with_suffix(".case")) for path in sorted(ROOT.glob("examples/*.c"))]
    for path in sorted([*ROOT.glob("examples/*.rules.yaml"), *ROOT.glob("tools/new/template/rules/*.rules.yaml")]):
        cases = path.with_name(path.name.replace(".rules.yaml", ".case"))
        passes += [Pass(name, [path], cases) for name in re.findall(r"- pass: (\S+)", path.read_text())]
    mutants = [mutant for path in sorted(ROOT.glob("plugins/kit/*.c")) for mutant in mutants_of(path, passes)]
    for source in sorted({source for one in passes for source in one.sources}):
        mutants += mutants_of(source, [one for one in passes if source in one.sources])
    return mutants


# Trying them


@cache
def glib_flags() -> list[str]:
    return subprocess.check_output(["pkg-config", "--cflags", "--libs", "glib-2.0"], text=True).split()


def build_plugin(build: Path, folder: Path, one: Pass, source: Path, text: str) -> None:
    """The other objects come from the build folder."""
    copy = folder / source.name
    copy.write_text(text)
    if source.suffix != ".c":
        return
    objects = [build / path.parent.relative_to(ROOT) / f".libs/{path.stem}.o" for path in one.sources if path != source]
    flags = ["-std=c11", "-O1", "-w", "-shared", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off", "-D_GNU_SOURCE"]
    includes = [f"-I{path}" for path in (source.parent, ROOT, ROOT / "include")]
    libraries = [f"-L{build}/.libs", "-lgraft-kit", "-lgraft", *glib_flags(), "-lm"]
    output = folder / f"{one.name}.so"
    subprocess.run([os.getenv("CC", "cc"), *flags, *includes, copy, *objects, *libraries, "-o", output], check=True)


def check(build: Path, one: Pass, source: Path, text: str, has_refusals: bool) -> str:
    """The status that `graft check` gives the pass, with this text in place of that source."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build_plugin(build, folder, one, source, text)
        cases = re.split(r"^(?====)", one.cases.read_text(), flags=re.MULTILINE)
        kept = [case for case in cases if has_refusals or "\n--- unchanged" not in case]
        if any(case.startswith("===") for case in kept):
            (folder / one.cases.name).write_text("".join(kept))
        command = [
            str(build / ".libs/graft"),
            "check",
            "--plugin-path",
            name,
            "--passes",
            one.name,
            "--jobs=1",
            "--json",
        ]
        command += [f"--set={one.name}.{NEEDED_OPTIONS[one.name]}"] if one.name in NEEDED_OPTIONS else []
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        sys.exit(f"{one.name}: {done.stderr}")
    return str(next(entry for entry in json.loads(done.stdout)["passes"] if entry["pass"] == one.name)["status"])


def try_mutant(build: Path, mutant: Mutant, originals: dict[str, str], has_refusals: bool) -> str:
    """Only a pass that holds unmutated can tell."""
    outcome = "excluded"
    for one in mutant.passes:
        if one.name not in originals:
            originals[one.name] = check(build, one, one.sources[0], one.sources[0].read_text(), has_refusals)
        if originals[one.name] != "held":
            continue
        if check(build, one, mutant.source, mutant.text, has_refusals) == "refuted":
            return "noticed"
        outcome = "survived"
    return outcome


def read_labels() -> dict[str, str]:
    rows = [line.split("\t") for line in LABELS.read_text().splitlines() if not line.startswith("#")]
    return {f"{file}\t{condition}": label for file, condition, label, _reason in rows}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path, help="the build folder of this checkout")
    parser.add_argument("passes", nargs="*", help="take only the conditions of these passes")
    parser.add_argument("--results", type=Path, help="keep outcomes in this file, and try only the mutants it lacks")
    parser.add_argument("--redo", action="store_true", help="try the file's survivors again")
    parser.add_argument("--skip-harmless", action="store_true", help="trust the label, which can only lower the share")
    parser.add_argument("--sample", type=int, help="take a seeded sample of this many mutants")
    parser.add_argument("--without-refusals", action="store_true", help="withhold the cases that expect no rewrite")
    args = parser.parse_args()

    mutants = [m for m in find_mutants() if not args.passes or any(one.name in args.passes for one in m.passes)]
    mutants.sort(key=lambda mutant: random.Random(mutant.key).random())
    labels = read_labels()
    results: dict[str, dict[str, str]] = {"originals": {}, "mutants": {}}
    if args.results and args.results.exists():
        results = json.loads(args.results.read_text())
    outcomes = results["mutants"]
    counts: Counter[str] = Counter()
    for mutant in mutants[: args.sample]:
        label = labels.get(mutant.key, "missed")
        is_due = mutant.key not in outcomes or (args.redo and outcomes[mutant.key] == "survived")
        if is_due and not (args.skip_harmless and label == "harmless"):
            outcomes[mutant.key] = try_mutant(
                args.build.resolve(), mutant, results["originals"], not args.without_refusals
            )
            if args.results:
                args.results.write_text(json.dumps(results, indent=1))
        outcome = outcomes.get(mutant.key, "survived").replace("survived", label)
        counts[outcome] += 1
        if outcome == "missed":
            print(f"missed\t{mutant.key}", flush=True)
    share = counts["noticed"] / max(counts["noticed"] + counts["missed"], 1)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    print(f"noticed {share:.1%} of the mutants that are wrong")
    return share < LEAST_NOTICED


if __name__ == "__main__":
    sys.exit(main())
