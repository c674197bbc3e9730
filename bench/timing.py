"""Time and peak memory of commands."""

from __future__ import annotations

import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from shutil import rmtree

Figures = dict[str, float]
PEER_SCRIPT = str(Path(__file__).with_name("peers.py"))
QUANTIZER_SCRIPT = str(Path(__file__).with_name("quantizers.py"))


def measure(command: list[str]) -> Figures:
    """The whole process's figures, but `work` of peers.py and `cpu` of quantizers.py are the times that they print."""
    # GNU time starts small; a child of this process would inherit its peak.
    with tempfile.NamedTemporaryFile("r") as usage:
        timed = ["/usr/bin/time", "-f", "%M %U %S", "-o", usage.name, *command]
        start = time.perf_counter()
        done = subprocess.run(timed, capture_output=True, text=True)
        wall = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)}: exit {done.returncode}: {done.stderr.strip()[-300:]}")
        work = float(done.stdout.split()[-1]) if PEER_SCRIPT in command else wall
        kibibytes, user, system = map(float, usage.read().split())
        cpu = float(done.stdout.split()[-1]) if QUANTIZER_SCRIPT in command else user + system
        return {"wall": wall, "work": work, "cpu": cpu, "megabytes": kibibytes * 1024 / 1e6}


def empty(folder: Path) -> None:
    if folder.exists():
        rmtree(folder)
    folder.mkdir(parents=True)


def interleave(commands: dict[str, list[str]], out: Path, rounds: int) -> dict[str, Figures]:
    """Medians of commands that take turns. Each finds the folder `out` empty, so nothing is replaced or synced."""
    runs: dict[str, list[Figures]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            empty(out)
            runs[name].append(measure(command))
    empty(out)
    return {name: {key: statistics.median(run[key] for run in own) for key in own[0]} for name, own in runs.items()}
