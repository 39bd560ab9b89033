"""Timing whole processes, and printing results."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Timed(NamedTuple):
    ms: float
    mib: float


def process(folder: Path, argv: Sequence[str]) -> Timed:
    """Peak memory comes from GNU time if it is there: a child of Python would inherit Python's own peak."""
    with tempfile.NamedTemporaryFile("r") as peak:
        prefix = ["/usr/bin/time", "-f", "%M", "-o", peak.name] if os.path.exists("/usr/bin/time") else []
        started = time.perf_counter()
        done = subprocess.run([*prefix, *argv], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
        took = time.perf_counter() - started
        if done.returncode:
            raise RuntimeError(f"{' '.join(argv)} failed: {done.stderr.decode()}")
        return Timed(took * 1000, int(peak.read() or 0) / 1024)


def medians(repeats: int, *runs: Callable[[int], Timed]) -> list[Timed]:
    """The runs take turns, so that a drifting machine is the same for all. The first round only warms up."""
    rounds = [[run(number) for run in runs] for number in range(repeats + 1)][1:]
    return [Timed(statistics.median(t.ms for t in own), max(t.mib for t in own)) for own in zip(*rounds, strict=True)]


def call_ms(repeats: int, call: Callable[[], object]) -> float:
    def timed(_: int) -> Timed:
        started = time.perf_counter()
        call()
        return Timed((time.perf_counter() - started) * 1000, 0)

    return medians(repeats, timed)[0].ms


def cpu_seconds(process: psutil.Process) -> float:
    """What it has used so far, with its children, whether they still run or have ended."""
    seconds = 0.0
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            cpu = each.cpu_times()
            seconds += cpu.user + cpu.system + cpu.children_user + cpu.children_system
    return seconds


def header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(_shown, cells))} |", flush=True)


def _shown(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:,.1f}" if cell < 100 else f"{cell:,.0f}"
