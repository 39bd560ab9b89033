"""Generated workspaces, and the same tasks for Backlog.md."""

import json
import os
import random
import subprocess
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from covey.protocol.formats.text import spell_id
from covey.protocol.record import Record
from covey.protocol.settings.role import Runtime
from covey.protocol.tasks.event import ROUTED, Event, event_id
from covey.protocol.tasks.task import State, Task
from covey.protocol.team.usage import Usage
from covey.protocol.turns.turn import REPORT, Result, Turn

COVEY = str(Path(sys.executable).with_name("covey"))
RARE_WORD = "latarnia"
INSTANT = "echo $COVEY_TASK > out/$COVEY_ROLE"
_SYLLABLES = "ka ro mi sta wie dzi no łu cze pan ter ver sch lin ą go be tu rza kon".split()  # noqa: SIM905


def git(folder: Path, *args: str, stdin: bytes = b"") -> str:
    return subprocess.run(["git", *args], cwd=folder, input=stdin, capture_output=True, check=True).stdout.decode()


def isolate(home: Path) -> None:
    """Nothing of the machine's own settings or keys reaches what is measured."""
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(HOME=str(home), PATH=path, LANG="C.UTF-8", GIT_CONFIG_NOSYSTEM="1")
    os.environ["XDG_STATE_HOME"] = str(home / "state")  # or the work trees would be left in /var/tmp
    home.mkdir(exist_ok=True)
    (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.org\n[init]\ndefaultBranch = main\n")


def role(command: str = INSTANT, **more: object) -> str:
    settings = {"runtime": "command", "command": command, "writes": ["out/**"]} | more
    return "---\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in settings.items()) + "---\nWork.\n"


def vocabulary(rng: random.Random) -> list[str]:
    return ["".join(rng.choices(_SYLLABLES, k=rng.randint(2, 4))) for _ in range(5000)]


def _texts(count: int) -> Iterator[tuple[str, str]]:
    """Titles and 600-byte bodies. One in fifty holds the word that searches look for."""
    rng = random.Random(count)
    words = vocabulary(rng)
    for number in range(count):
        body = " ".join(rng.choices(words, k=90)).encode()[:590].decode(errors="ignore")
        yield " ".join(rng.choices(words, k=4)).capitalize(), f"{RARE_WORD} {body}" if number % 50 == 0 else body


def task_id(number: int) -> str:
    return spell_id(random.Random(number).randbytes(8))


def as_file(record: Record) -> tuple[str, str]:
    record = replace(record, path=record.new_path())
    return record.path, record.render(None)


def _records(count: int, history: bool, blocked: bool) -> Iterator[tuple[str, str]]:
    """Tasks over one year, 60% of them unfinished; with `history`, a turn for each finished one, events and memory."""
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(days=365)
    for n, (title, body) in enumerate(_texts(count)):
        at = start + timedelta(seconds=365 * 86400 * n // count)
        done = n % 5 < 2 and not blocked
        state = State.DONE if done else State.OPEN
        task = Task(id=task_id(n), title=title, role="backlog", state=state, body=body, seq=n + 1, created=at, rev=1)
        if blocked:
            task = replace(task, state=State.BLOCKED, wait=f"ticket:{n}")
        yield as_file(task)
        if history and done:
            turn = Turn(id=task_id(-n - count), role="backlog", task=task.id, state=Result.DONE, runtime=Runtime.OPENAI)
            usage = Usage(requests=5, input=20_000, output=900, usd=0.05)
            text = f"już — backlog: {title}\n{REPORT}> {body[:300]}\n"
            yield as_file(
                replace(turn, seq=n + 1, created=at, ended=at, title=title, summary=title, usage=usage, body=text)
            )
        if history and n % 5 == 2:
            yield as_file(
                Event(id=event_id("shell", str(n)), key=f"old:{n}", seq=n, created=at, state=ROUTED, body=body[:200])
            )
        if history and n % 10 == 3:
            yield f"memory/worker/{at:%Y-%m}/{n}.md", body[:200] + "\n"


def commit_all(folder: Path, files: dict[str, str]) -> None:
    """Packed, as in a clone."""
    stream = [b"commit refs/heads/main\ncommitter Bench <bench@example.org> 1700000000 +0000\ndata 5\nStart\n"]
    if git(folder, "for-each-ref"):
        stream.append(b"from refs/heads/main^0\n")
    for path, text in files.items():
        mode = b"100755" if text.startswith("#!") else b"100644"
        stream.append(b"M %s inline %s\ndata %d\n%s\n" % (mode, path.encode(), len(text.encode()), text.encode()))
    git(folder, "fast-import", "--quiet", stdin=b"".join(stream))
    git(folder, "reset", "-q", "--hard")


def workspace(
    folder: Path,
    tasks: int,
    *,
    history: bool = False,
    blocked: bool = False,
    remote: bool = False,
    roles: dict[str, str] | None = None,
    config: str = "",
) -> Path:
    """The backlog belongs to an attached role, so that only what a measurement adds is run."""
    folder.mkdir(parents=True)
    git(folder, "init", "-q")
    team = {"backlog": role(runtime="attached", lane="backlog"), "worker": role()} | (roles or {})
    remote_line = "remote: origin" if remote else ""
    files = {
        "covey.yaml": f"format: 1\nbranch: main\nlead: worker\n{remote_line}\n{config}",
        "STAN.md": "Klawiatura: dyspozytor\n\nKlawiatura (backlog): autor\n",
        "SKRZYNKA.md": "# Skrzynka\n",
        "out/worker": "\n",
        **{f"roles/{name}.md": text for name, text in team.items()},
    }
    commit_all(folder, files | dict(_records(tasks, history, blocked)))
    if remote:
        git(folder, "clone", "-q", "--bare", ".", f"{folder}.git")
        git(folder, "remote", "add", "origin", f"{folder}.git")
        git(folder, "fetch", "-q", "origin")
    return folder


def backlog_md(folder: Path, program: str, tasks: int) -> Path:
    """Set up as its documentation says, with a commit for each change and without the slow branch check."""
    folder.mkdir(parents=True)
    git(folder, "init", "-q")
    for line in (
        "init bench --defaults --integration-mode none --include-remote false",
        "config set autoCommit true",
        "config set checkActiveBranches false",
    ):
        subprocess.run([program, *line.split()], cwd=folder, capture_output=True, check=True)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start", "--allow-empty")
    files = {
        f"backlog/tasks/task-{n} - {title.replace(' ', '-')}.md": f"---\nid: TASK-{n}\ntitle: {title}\n"
        f"status: {'Done' if (n - 1) % 5 < 2 else 'To Do'}\n"
        f"created_date: '2026-01-01'\n---\n\n## Description\n\n{body}\n"
        for n, (title, body) in enumerate(_texts(tasks), 1)
    }
    commit_all(folder, files)
    return folder
