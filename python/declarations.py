"""Turns graft's C headers into the module through which cffi calls it, so that no declaration is written twice."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import cffi

HEADERS = ["cli/program.h", "tools/python/binding.h", "tools/python/python.h"]


def preprocess(source: Path) -> str:
    """The declarations and numeric macros of the project's own headers. cffi knows the standard types by itself."""
    compiler = shlex.split(os.environ.get("CC", "cc"))
    command = [*compiler, "-std=c11", "-E", "-dD", "-D__attribute__(x)=", "-Iinclude", "-I.", "-"]
    includes = "".join(f"#include <{header}>\n" for header in HEADERS)
    text = subprocess.run(command, cwd=source, input=includes, stdout=subprocess.PIPE, text=True, check=True).stdout
    lines, is_own = [], False
    for line in text.splitlines():
        if marker := re.match(r'# \d+ "(.)', line):
            is_own = marker[1] not in "/<"
        elif is_own and (not line.startswith("#") or re.fullmatch(r"#define \w+ \(?-?\d+\)?", line)):
            lines.append(re.sub(r"\((-\d+)\)$", r"\1", line))
    return "\n".join(lines)


def write(source: Path, module: Path) -> None:
    ffi = cffi.FFI()
    ffi.cdef(preprocess(source))
    ffi.set_source("graft._declarations", None)
    ffi.emit_python_code(str(module))
