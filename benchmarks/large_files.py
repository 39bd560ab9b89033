"""A 50 MB file on each way into the workspace: the most memory that any one process takes, and all their CPU time."""

import json
import random
import resource
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from benchmarks import corpus
from benchmarks.corpus import COVEY, git, role
from benchmarks.timing import header, process, row
from covey.shipped import shipped

MEGABYTES = 50
_NAMES = "names: {forbidden: [Wywiałkowicz]}\n"


def _measure(work: str, folder: Path, *words: str) -> None:
    """The peak is that of covey or of one of its children, whichever is highest."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    timed = process(folder, [COVEY, *words])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    row(work, timed.mib, (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000)


def _require(repository: Path, revision: str, files: set[str]) -> None:
    """These files, and no others, are large."""
    listed = (line.split(maxsplit=4) for line in git(repository, "ls-tree", "-rl", revision).splitlines())
    found = {path for *_, size, path in listed if int(size) >= MEGABYTES * 10**6}
    if found != files:
        raise RuntimeError(f"{repository} holds {found}, and not {files}.")


def _team(folder: Path, config: str = "", *, remote: bool = False, **settings: object) -> Callable[..., None]:
    """Returns what measures one turn with a given shell line. The team has a forbidden name and a shipped check."""
    script = folder.with_suffix(".sh")
    roles = {"worker": role(f"sh {script}", **settings)}
    corpus.workspace(folder, 0, roles=roles, config=_NAMES + config, remote=remote)
    (folder / "scripts/checks").mkdir(parents=True)
    shutil.copy(shipped("scripts") / "checks/names", folder / "scripts/checks")
    process(folder, [COVEY, "save", "scripts"])

    def turn(work: str, line: str, *options: str) -> None:
        script.write_text(line)
        process(folder, [COVEY, "task", "add", work, "--role", "worker", *options])
        _measure(work, folder, "dispatch", "--until-idle")

    return turn


def _managed(scratch: Path, binary: Path) -> None:
    folder = scratch / "managed"
    turn = _team(folder)
    for work, line, files in (
        ("a turn with a small file, to compare", "date > out/small", set()),
        ("a turn adds a binary", f"cp {binary} out/a.bin", {"out/a.bin"}),
        ("moves it", "mv out/a.bin out/b.bin", {"out/b.bin"}),
        ("makes it executable", "chmod +x out/b.bin", {"out/b.bin"}),
        ("copies it", "cp out/b.bin out/c.bin", {"out/b.bin", "out/c.bin"}),
        ("changes it", "echo more >> out/c.bin", {"out/b.bin", "out/c.bin"}),
        ("deletes both", "rm out/b.bin out/c.bin", set()),
    ):
        turn(work, line)
        _require(folder, "main", files)
    _measure("`log` of that file", folder, "log", "out/b.bin")
    _measure("`report`", folder, "report")
    last = git(folder, "log", "-1", "--format=%(trailers:key=Covey-Turn,valueonly)", "--", "out/b.bin").split()[0]
    _measure("`log` of the last turn", folder, "log", last)
    _measure("`undo` brings one back", folder, "undo", last, "out/b.bin")
    _require(folder, "main", {"out/b.bin"})


def _text(scratch: Path) -> None:
    rng = random.Random(0)
    words = corpus.vocabulary(rng)
    line = " ".join(rng.choices(words, k=200_000)).encode()
    (scratch / "line").write_bytes((line * 100)[: MEGABYTES * 10**6])
    turn = _team(scratch / "text")
    turn("a turn adds one line of text", f"cp {scratch / 'line'} out/a.csv")
    turn("moves it", "mv out/a.csv out/b.csv")
    _require(scratch / "text", "main", {"out/b.csv"})


def _approved(scratch: Path, binary: Path) -> None:
    folder = scratch / "approved"
    turn = _team(folder, approval=True)
    turn("a turn shelves a binary", f"cp {binary} out/a.bin")
    task = next(folder.glob("tasks/**/*.md")).stem.split("-")[0]
    _measure("`approve` lands it", folder, "approve", task)
    _require(folder, "main", {"out/a.bin"})


def _remote(scratch: Path, binary: Path) -> None:
    folder = scratch / "pushing"
    turn = _team(folder, remote=True)
    git(folder.with_suffix(".git"), "config", "core.bigFileThreshold", "16m")  # the server is not what is measured
    turn("a turn adds a binary, with a remote", f"cp {binary} out/a.bin")
    _require(folder.with_suffix(".git"), "main", {"out/a.bin"})


def _project(scratch: Path, binary: Path) -> None:
    shop = scratch / "shop"
    git(scratch, "init", "-q", shop.name)
    git(shop, "config", "core.bigFileThreshold", "16m")
    git(shop, "commit", "-qm", "Start", "--allow-empty")
    turn = _team(scratch / "coding", f"projects:\n  shop: {{repo: {shop}}}")
    turn("a turn adds a binary to a project", f"mkdir -p out; cp {binary} out/a.bin")
    _require(shop, git(shop, "for-each-ref", "--format=%(refname)", "refs/heads/covey").strip(), {"out/a.bin"})
    change = json.loads(subprocess.check_output([COVEY, "change", "list", "--json"], cwd=scratch / "coding"))[0]["id"]
    turn("the next turn copies that into its history, and moves it", "mv out/a.bin out/b.bin", "--change", change)
    _require(shop, git(shop, "for-each-ref", "--format=%(refname)", "refs/heads/covey").strip(), {"out/b.bin"})


def _by_hand(scratch: Path, binary: Path) -> None:
    folder = scratch / "by-hand"
    _team(folder)
    shutil.copy(binary, folder / "out/a.bin")
    _measure("the author's `save`", folder, "save", "out/a.bin")
    _require(folder, "main", {"out/a.bin"})


def fifty_megabytes(scratch: Path, peer: str) -> None:
    header(f"A file of {MEGABYTES} MB", "Work", "Peak of any process, MiB", "CPU of all, ms")
    binary = scratch / "binary"
    binary.write_bytes(random.Random(0).randbytes(MEGABYTES * 10**6))
    _managed(scratch, binary)
    _text(scratch)
    for way in (_approved, _remote, _project, _by_hand):
        way(scratch, binary)
