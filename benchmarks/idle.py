"""Idle dispatchers side by side: with no remote, with one that answers, and with one that is away."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import corpus
from benchmarks.corpus import COVEY, git
from benchmarks.timing import cpu_seconds, header, row
from benchmarks.turns import dispatcher

TASKS = 10_000
SETTLE_SECONDS = 20
SECONDS = 120

_OUTSIDE = """
projects:
  shop: {{repo: "{url}/acme/shop.git", base: main, source: gitea}}
sources:
  gitea: {{url: "{url}", token_env: BENCH_TOKEN, repositories: [acme/shop]}}
  zammad: {{url: "{url}", token_env: BENCH_TOKEN}}
"""


class _Variant(NamedTuple):
    name: str
    remote: str = ""
    """Its address, or `here` for one that answers."""
    outside: str = ""
    """The address of a project, its forge and a help desk."""


def _address(stack: ExitStack, *, listens: bool) -> str:
    """A port that refuses connections, or one that takes them and never answers."""
    server = stack.enter_context(socket.socket())
    server.bind(("127.0.0.1", 0))
    if listens:
        server.listen(128)
    return f"http://127.0.0.1:{server.getsockname()[1]}"


def _prepare(folder: Path, variant: _Variant) -> Path:
    config = _OUTSIDE.format(url=variant.outside) if variant.outside else ""
    corpus.workspace(folder, TASKS, blocked=True, remote=bool(variant.remote), config=config)
    subprocess.run([COVEY, "status"], cwd=folder, capture_output=True, check=True)
    return folder


def side_by_side(scratch: Path, peer: str) -> None:
    header(
        f"Idle dispatchers with {TASKS:,} blocked tasks, for {SECONDS} s",
        *("The remote", "A project and two sources", "% of a core", "MiB", "Turns"),
    )
    os.environ["BENCH_TOKEN"] = "invented"
    with ExitStack() as stack:
        refusing = _address(stack, listens=False)
        hanging = _address(stack, listens=True)
        variants = [
            _Variant("none"),
            _Variant("answers", "here"),
            _Variant("its folder is gone", str(scratch / "gone")),
            _Variant("refuses connections", refusing),
            _Variant("hangs", hanging),
            _Variant("refuses connections", refusing, refusing),
            _Variant("hangs", hanging, hanging),
            _Variant("none", outside=refusing),
            _Variant("none", outside=hanging),
        ]
        folders = [_prepare(scratch / f"idle-{number}", variant) for number, variant in enumerate(variants)]
        children = [stack.enter_context(dispatcher(folder)) for folder in folders]
        time.sleep(SETTLE_SECONDS / 2)
        for folder, variant in zip(folders, variants, strict=True):
            if variant.remote not in ("", "here"):
                git(folder, "remote", "set-url", "origin", f"{variant.remote}/team.git")
        time.sleep(SETTLE_SECONDS / 2)
        processes = [psutil.Process(child.pid) for child in children]
        before = [cpu_seconds(process) for process in processes]
        time.sleep(SECONDS)
        used = [cpu_seconds(process) - earlier for process, earlier in zip(processes, before, strict=True)]
        memory = [process.memory_info().rss / 2**20 for process in processes]
        for variant, child, seconds, mib in zip(variants, children, used, memory, strict=True):
            assert child.poll() is None, f"The dispatcher has ended: {variant}"
            child.terminate()
            said, _ = child.communicate()
            has_noticed = "cannot be reached" in said or "no answer in time" in said
            assert has_noticed or variant.remote in ("", "here"), said
            outside = {"": "none", refusing: "refuse connections", hanging: "hang"}[variant.outside]
            row(variant.name, outside, f"{seconds / SECONDS * 100:.2f}", mib, said.count("takes turn"))
