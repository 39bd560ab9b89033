"""A turn whose task, role or author has a long past, against the same turn without it."""

import random
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import corpus
from benchmarks.corpus import as_file, git, role, task_id
from benchmarks.timing import cpu_seconds, header, row
from covey.engine.workspace import Workspace
from covey.operations.dispatch import dispatcher
from covey.protocol.chat.message import Message
from covey.protocol.record import Record
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.chains import ChainStep
from covey.protocol.settings.role import Runtime
from covey.protocol.tasks import task_log
from covey.protocol.tasks.chains import Chain
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns.turn import Result, Turn
from covey.protocol.words.statement import Statement, StatementState

TURNS = 16
_WORDS = corpus.vocabulary(random.Random(1))
_START = datetime.now(UTC).replace(microsecond=0) - timedelta(days=365)
_QUOTE = "we left the town before the first snow fell"
_CHECKS = Path(__file__).parents[1] / "scripts/checks"

Files = Iterable[tuple[str, str]]


def _text(number: int) -> str:
    return " ".join(random.Random(number).choices(_WORDS, k=20))


def _dated(number: int, of: int) -> dict[str, object]:
    return {"id": task_id(-number - 1), "seq": number + 1, "created": _START + timedelta(days=360 * number // of)}


def _tasks(**fields: object) -> Iterator[Record]:
    for n in range(TURNS + 1):
        yield Task(id=task_id(n), title=_text(n), role="worker", seq=n + 1, created=_START, rev=1, **fields)


def _ended(number: int, of: int, state: Result, **fields: object) -> Turn:
    dated = _dated(number, of)
    return Turn(role="worker", runtime=Runtime.COMMAND, state=state, ended=dated["created"], **dated, **fields)


def _notes(count: int) -> Files:
    return map(as_file, _tasks(log="".join(task_log.line(_START, f"worker: {_text(n)}") for n in range(count))))


def _attempts(count: int) -> Files:
    yield from map(as_file, _tasks(log=task_log.line(_START, "(open: its run broke off)") * count))
    total = count * (TURNS + 1)
    yield from (as_file(_ended(n, total, Result.FAILED, task=task_id(n % (TURNS + 1)))) for n in range(total))


def _chain(count: int) -> Files:
    rounds = {"round": count + 1, "rounds": count + TURNS + 1}
    steps = (ChainStep(role="worker"),)
    yield as_file(Chain(id="long", body="Go on.", steps=steps, budget=Cap(usd=1000), created=_START, **rounds))
    for n in range(count):
        step = Task(title="A step", role="worker", state=State.DONE, chain="long", **_dated(n, count))
        yield from map(as_file, (step, _ended(n, count, Result.DONE, task=step.id, chain="long")))


def _chat(count: int) -> Files:
    yield from map(as_file, _tasks(conversation="worker"))
    yield from (as_file(Message(conversation="worker", body=_text(n), **_dated(n, count))) for n in range(count))


def _memories(count: int) -> Files:
    yield from map(as_file, _tasks())
    yield from ((f"memory/worker/2026-{n % 12 + 1:02}/{n}.md", _text(n)) for n in range(count))


def _statements(count: int) -> Files:
    yield from map(as_file, _tasks())
    for n in range(count):
        yield as_file(Statement(body=_text(n), state=StatementState.READ, **_dated(n, count)))


def _checked_statements(count: int) -> Files:
    yield from _statements(count)
    yield "zapisy/talk.md", f"Anna: {_QUOTE}.\n"
    yield from ((f"scripts/checks/{script.name}", script.read_text()) for script in _CHECKS.iterdir())


def _versions(folder: Path, count: int) -> None:
    """The role's own commits of twenty translations."""
    commit = "commit refs/heads/main\ncommitter Bench <bench@example.org> 1700000000 +0000\ndata <<E\n{}\nE\n"
    stream = ""
    for n in range(count):
        stream += commit.format(f"[WORKER] Translate\n\nCovey-Role: worker\nCovey-Turn: {task_id(n)}\nCovey-Id: {n}")
        stream += "" if n else "from refs/heads/main^0\n"
        stream += "".join(f"M 100644 inline {place}/{n % 20}.md\ndata <<E\n{n}\nE\n" for place in ("pl", "out/en"))
    git(folder, "fast-import", "--quiet", stdin=stream.encode())
    git(folder, "reset", "-q", "--hard")


class _Past(NamedTuple):
    name: str
    count: int
    files: Callable[[int], Files]
    role: str = role()
    config: str = ""
    commits: Callable[[Path, int], None] = lambda folder, count: None


PASTS = [
    _Past("notes on the task", 1000, _notes),
    _Past("earlier attempts at the task", 200, _attempts),
    _Past("earlier steps of its chain, which has a cap", 1000, _chain),
    _Past("messages in its chat", 3000, _chat),
    _Past("memories of its role", 3000, _memories),
    _Past("statements of the author's", 3000, _statements),
    _Past(
        "the same, and it quotes a transcript",
        3000,
        _checked_statements,
        role(f"echo 'She said, “{_QUOTE}.”' > out/$COVEY_TASK.md"),
        "quotes: {files: [/out/]}",
    ),
    _Past(
        "versions of its translations",
        2000,
        lambda count: map(as_file, _tasks()),
        role(context={"originals": {"/out/en/": "/pl/"}}),
        commits=_versions,
    ),
]


def turn_ms(folder: Path, past: _Past, count: int) -> float:
    """CPU time, from the end of the first turn to the end of the last."""
    corpus.workspace(folder, 0, roles={"worker": past.role}, config=past.config)
    corpus.commit_all(folder, dict(past.files(count)))
    past.commits(folder, count)
    used = []

    def hear(text: str) -> None:
        if "worker done" in text:
            used.append(cpu_seconds(psutil.Process()))

    with Workspace(folder) as workspace:
        dispatcher(workspace, hear, until_idle=True).run(events=False)
    assert len(used) == TURNS + 1, (past.name, len(used))
    return (used[-1] - used[0]) / TURNS * 1000


def turns(scratch: Path, peer: str) -> None:
    header("A turn with a long past", "The past", "Its length", "CPU ms with one", "With all", "Ratio")
    for number, past in enumerate(PASTS):
        short, long = (turn_ms(scratch / f"past-{number}-{count}", past, count) for count in (1, past.count))
        row(past.name, f"{past.count:,}", short, long, long / short)
