"""Builds graft with its own Makefile and puts the installed tree in the wheel, as graft/prefix/."""

from __future__ import annotations

import os
import runpy
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def install(source: Path, work: Path) -> Path:
    # A copy, since autoreconf writes beside the sources and configure refuses a tree that was built in place.
    copy = shutil.copytree(source, work / "source", ignore=shutil.ignore_patterns(".git", ".venv", "build", "build-*"))
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    for command in (
        ["autoreconf", "--install"],
        [
            "./configure",
            f"--prefix={work / 'installed'}",
            f"--libdir={work / 'installed/lib'}",
            "--without-onnxruntime",
            "--without-openvino",
        ],
        ["make", "clean"],
        ["make", jobs, "install-strip"],
    ):
        subprocess.run(command, cwd=copy, check=True, env={"CFLAGS": "-O2", **os.environ})
    return work / "installed"


def pack(installed: Path, prefix: Path) -> None:
    shutil.copytree(installed, prefix, ignore=shutil.ignore_patterns("*.la", "share", "libgraft.so.1.*"))
    # A wheel holds no links. This linker script stands in for one, so that plugins can be built against the wheel.
    (prefix / "lib/libgraft.so").write_text("INPUT(libgraft.so.1)\n")


class BuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.work = Path(tempfile.mkdtemp())
        pack(install(Path(self.root), self.work), self.work / "prefix")
        build_data["force_include"][str(self.work / "prefix")] = "graft/prefix"
        declarations = runpy.run_path(f"{self.root}/python/declarations.py")
        declarations["write"](Path(self.root), self.work / "_declarations.py")
        build_data["force_include"][str(self.work / "_declarations.py")] = "graft/_declarations.py"
        # Nothing is compiled against Python, so the wheel needs no particular Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.work)
