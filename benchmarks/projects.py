"""covey's own time for a turn among many files: in a project with its dependencies installed, and in a workspace."""

import os
import statistics
import subprocess
import time
from pathlib import Path

from benchmarks import corpus, turns
from benchmarks.corpus import git
from benchmarks.timing import header, row
from covey.engine.dispatch.dispatcher import Dispatcher
from covey.engine.dispatch.turn_pool import Options
from covey.engine.workspace import Workspace
from covey.operations import tasks
from covey.protocol.tasks.task import State

FILES = 50_000
INSTALLED = 30_000
_PER_FOLDER = 25
_TURNS = 9
_INSTALL = (
    f"for n in $(seq {INSTALLED // _PER_FOLDER}); do mkdir -p node_modules/p$n; "
    f"(cd node_modules/p$n; touch $(seq {_PER_FOLDER})); done"
)


def _sources() -> dict[str, str]:
    files = {".gitignore": "node_modules/\n"}
    for number in range(FILES):
        place = number // _PER_FOLDER
        files[f"src/part{place // 40}/module{place}/file{number}.js"] = f"export const value = {number};\n" * 20
    return files


def _project(folder: Path) -> None:
    """It has no checkout, since covey reads none."""
    git(folder.parent, "init", "-q", "--bare", "-b", "main", folder.name)
    stream = "commit refs/heads/main\ncommitter Ada <ada@example.org> 1800000000 +0000\ndata 6\nStart\n"
    stream += "".join(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in _sources().items())
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream.encode(), check=True)


def _turn_ms(workspace: Workspace, change: str = "", role: str = "coder") -> tuple[str, float]:
    """The task's id, and the time from before its claim until the role's work is committed."""
    id = tasks.add(workspace, "Change a file", role=role, change=change).id
    ends = []

    def note_end(text: str) -> None:
        if f"{role} done" in text:
            ends.append(time.perf_counter())

    dispatcher = Dispatcher(workspace, Options(until_idle=True), note_end)
    started = time.perf_counter()
    dispatcher.run(events=False)
    task = tasks.show(workspace, id)
    if task.state is not State.DONE:
        raise RuntimeError(f"The task is {task.state}: {task.reason}")
    return id, (ends[0] - started) * 1000


def warm_turn(scratch: Path, peer: str) -> None:
    header(
        f"One turn of an instant role in a project of {FILES:,} files, with {INSTALLED:,} more installed",
        "Checks",
        "First turn, s",
        "A new change, ms",
        "The same change, ms",
    )
    os.environ["XDG_STATE_HOME"] = str(scratch / "state")  # so that the trees go with the scratch folder
    _project(scratch / "shop.git")
    edit = "echo $COVEY_TURN >> src/part0/module0/file0.js"
    for number, (checks, recipe, command) in enumerate(
        [
            ("built in", "", f"test -d node_modules || {{ {_INSTALL}; }}; {edit}"),
            ("and `test`, after `setup`", f", test: 'true', setup: '{_INSTALL}'", edit),
        ]
    ):
        roles = {"coder": corpus.role(command, writes=["**"])}
        config = f"projects:\n  shop: {{repo: {scratch / 'shop.git'}{recipe}}}"
        folder = corpus.workspace(scratch / f"team-{number}", 0, roles=roles, config=config)
        with Workspace(folder) as workspace:
            change, first = _turn_ms(workspace)
            new = [_turn_ms(workspace)[1] for _ in range(_TURNS)]
            same = [_turn_ms(workspace, change)[1] for _ in range(_TURNS)]
        row(checks, first / 1000, statistics.median(new), statistics.median(same))


def large_workspace(scratch: Path, peer: str) -> None:
    """Timed like `turns`, in a row of turns of one dispatcher."""
    header(f"One turn of an instant role in a workspace of {FILES:,} files", "First turn, s", "A warm turn, ms")
    folder = corpus.workspace(scratch / "large", 0)
    corpus.commit_all(folder, _sources())
    with Workspace(folder) as workspace:
        _, first = _turn_ms(workspace, role="worker")
    row(first / 1000, statistics.median(turns.in_a_row(folder) for _ in range(3)))
