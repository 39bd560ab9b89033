"""One dispatcher over a year's worth of turns: its memory, the time of a turn, and the size of `.git`."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import corpus
from benchmarks.corpus import git
from benchmarks.timing import cpu_seconds, header, row
from benchmarks.turns import await_line, dispatcher, queue

TURNS = 10_000
BATCH = 50
"""Tasks are filed this many at a time."""
SAMPLE = 250
ROW = 1000
MIB = 2**20


class _Sample(NamedTuple):
    own: int
    """The dispatcher's memory, in bytes."""
    helpers: int
    """That of its long-lived git processes."""
    git_folder: int
    packed: int
    """What `.git` would take with only the objects that are in use, in one pack."""


def _on_disk(folder: Path) -> int:
    size = 0
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            with suppress(FileNotFoundError):
                size += os.lstat(f"{parent}/{name}").st_blocks * 512
    return size


def _helpers_memory(process: psutil.Process) -> int:
    """Without the pages that they share, such as git's program."""
    size = 0
    for child in process.children():
        with suppress(psutil.Error):
            if any(word.startswith(("--stdin", "--batch")) for word in child.cmdline()):
                size += child.memory_full_info().uss
    return size


def _sample(process: psutil.Process, folder: Path, scratch: Path) -> _Sample:
    objects = _on_disk(folder / ".git/objects")
    rest = sum(_on_disk(path) + path.lstat().st_blocks * 512 for path in _beside_objects(folder))
    own = process.memory_info().rss
    helpers = _helpers_memory(process)
    pack = scratch / "pack"
    pack.mkdir()
    git(folder, "pack-objects", "--quiet", "--all", "--delta-base-offset", str(pack / "pack"))
    packed = _on_disk(pack)
    shutil.rmtree(pack)
    return _Sample(own, helpers, rest + objects, rest + packed)


def _beside_objects(folder: Path) -> list[Path]:
    return [
        path for path in (folder / ".git").iterdir() if path.name != "objects" and path.suffix not in (".lock", ".pid")
    ]


def _take_turns(child: "subprocess.Popen[str]", folder: Path, count: int) -> None:
    for _ in range(count // BATCH):
        queue(folder, ["worker"] * BATCH)
        for _ in range(BATCH):
            await_line(child, "worker done")


def one_dispatcher(scratch: Path, peer: str) -> None:
    header(
        f"One dispatcher, with the worst of the samples taken every {SAMPLE} turns",
        *("Turns", "CPU ms a turn", "MiB", "Its git processes, MiB", ".git, MiB", "Packed, MiB", "Ratio"),
    )
    folder = corpus.workspace(scratch / "year", 100)
    with dispatcher(folder) as child:
        process = psutil.Process(child.pid)
        for turns in range(ROW, TURNS + 1, ROW):
            before = cpu_seconds(process)
            samples = []
            for _ in range(ROW // SAMPLE):
                _take_turns(child, folder, SAMPLE)
                samples.append(_sample(process, folder, scratch))
            ms = (cpu_seconds(process) - before) / ROW * 1000
            if turns == ROW:
                samples = samples[-1:]
            fullest = max(samples, key=lambda sample: sample.git_folder / sample.packed)
            own = max(sample.own for sample in samples)
            helpers = max(sample.helpers for sample in samples)
            sizes = (size / MIB for size in (own, helpers, fullest.git_folder, fullest.packed))
            row(f"{turns:,}", ms, *sizes, fullest.git_folder / fullest.packed)
    landed = git(folder, "rev-list", "--count", "main", "--", "out/worker")
    assert int(landed) == TURNS + 1, landed
    git(folder, "fsck", "--connectivity-only", "--no-dangling")
