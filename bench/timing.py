"""Time and peak memory of commands."""

from __future__ import annotations

import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

Figures = dict[str, float]
Result = TypeVar("Result")
PEER_SCRIPT = str(Path(__file__).with_name("peers.py"))
QUANTIZER_SCRIPT = str(Path(__file__).with_name("quantizers.py"))


def clock(command: list[str]) -> Figures:
    """`wall` is the whole process's time. So is `work`, except for peers.py, which prints its own."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        streams = [(os.POSIX_SPAWN_DUP2, output.fileno(), 1), (os.POSIX_SPAWN_DUP2, errors.fileno(), 2)]
        program, environment = shutil.which(command[0]) or command[0], dict(os.environb)
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(program, command, environment, file_actions=streams), 0)
        wall = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(f"{' '.join(command)}: status {status}: {errors.read().strip()[-300:]}")
        work = float(output.read().split()[-1]) if PEER_SCRIPT in command else wall
        cpu = float(output.read().split()[-1]) if QUANTIZER_SCRIPT in command else usage.ru_utime + usage.ru_stime
        return {"wall": wall, "work": work, "cpu": cpu}


def measure(command: list[str]) -> Figures:
    """Adds the peak memory. GNU time starts small, while a child of this process would inherit its peak."""
    with tempfile.NamedTemporaryFile("r") as peak:
        figures = clock(["/usr/bin/time", "-f", "%M", "-o", peak.name, *command])
        return figures | {"megabytes": float(peak.read()) * 1024 / 1e6}


def empty(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)


def rounds_for(seconds: float) -> int:
    """Short rounds vary more, and cost less."""
    return 5 if seconds > 0.5 else 11 if seconds > 0.02 else 41


def settled(run: Callable[[], Result], out: Path) -> Result:
    """The second of two runs. Each finds the folder `out` empty, so nothing is replaced or synced.

    A virtual machine gives idle memory back to its host. Whoever follows a slow tool pays to get it again, several
    times over the cost of copying the file.
    """
    empty(out)
    run()
    empty(out)
    return run()


def interleave(commands: dict[str, list[str]], out: Path, rounds: int) -> dict[str, Figures]:
    """Medians of commands that take turns, after one round for their memory that does not count for time."""
    runs: dict[str, list[Figures]] = {name: [] for name in commands}
    for name, command in commands.items():
        empty(out)
        runs[name].append(measure(command))
    for _ in range(rounds):
        for name, command in commands.items():
            runs[name].append(settled(partial(clock, command), out))
    empty(out)
    return {
        name: first | {key: statistics.median(run[key] for run in timed) for key in (timed[0] if timed else ())}
        for name, (first, *timed) in runs.items()
    }
