"""Whole turns: against the protocol scripted with plain git, how soon they start, and in many lanes."""

import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks import corpus
from benchmarks.corpus import COVEY, git, role
from benchmarks.timing import header, row
from covey.engine.workspace import Workspace
from covey.operations import author
from covey.protocol.formats.text import new_id
from covey.protocol.offline_queue import NewTask
from covey.protocol.tasks.task import Task

TURNS = 30

_PLAIN = """
for n in $(seq {first} {last}); do
    cd {dispatcher}; {pull}
    echo "Klawiatura: worker" > STAN.md; mkdir -p Czat/plain; echo order > Czat/plain/$n.md
    git add STAN.md Czat/plain/$n.md; git commit -qm order; {push}
    cd {role}; {pull}
    echo $n > out/worker
    git add out/worker; git commit -qm work; {push}
done
"""


def queue(folder: Path, roles: list[str]) -> None:
    with Workspace(folder) as workspace:
        workspace.file([NewTask(Task(id=new_id(), title=f"Step {n}", role=name)) for n, name in enumerate(roles)])


@contextmanager
def dispatcher(folder: Path, *options: str) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen([COVEY, "dispatch", *options], cwd=folder, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child
        finally:
            child.terminate()
            if child.returncode is None:
                child.communicate()


def await_line(child: "subprocess.Popen[str]", words: str) -> float:
    assert child.stdout
    next(line for line in child.stdout if words in line)
    return time.perf_counter()


def in_a_row(folder: Path) -> float:
    """From the end of the first turn to the end of the last, so that start-up is left out."""
    queue(folder, ["worker"] * (TURNS + 1))
    with dispatcher(folder, "--until-idle") as child:
        ends = [await_line(child, "worker done") for _ in range(TURNS + 1)]
        child.wait()
    return (ends[-1] - ends[0]) / TURNS * 1000


def _plain(folder: Path, other: Path, batch: int) -> float:
    pull, push = ("git pull -q --ff-only origin main", "git push -q origin main") if other != folder else (":", ":")
    numbers = {"first": batch * TURNS + 1, "last": (batch + 1) * TURNS}
    script = _PLAIN.format(dispatcher=folder, role=other, pull=pull, push=push, **numbers)
    started = time.perf_counter()
    subprocess.run(["sh", "-ec", script], check=True)
    return (time.perf_counter() - started) / TURNS * 1000


def _packed_bytes(folder: Path) -> int:
    git(folder, "gc", "-q", "--prune=now")
    return sum(pack.stat().st_size for pack in (folder / ".git/objects/pack").glob("*.pack"))


def whole_turns(scratch: Path, peer: str) -> None:
    header(
        "One turn of an instant role", "Tasks", "Remote", "covey ms", "Plain git ms", "Times faster", "Growth, bytes"
    )
    for tasks in (100, 10_000):
        for remote in (False, True):
            ours, plain = (
                corpus.workspace(scratch / f"{n}-{tasks}-{remote}", tasks, remote=remote) for n in ("ours", "plain")
            )
            other = Path(f"{plain}-role") if remote else plain
            if remote:
                git(scratch, "clone", "-q", f"{plain}.git", str(other))
            before = _packed_bytes(ours)
            our_times = []
            plain_times = []
            for batch in range(3):
                our_times.append(in_a_row(ours))
                plain_times.append(_plain(plain, other, batch))
            our_ms = statistics.median(our_times)
            plain_ms = statistics.median(plain_times)
            growth = (_packed_bytes(ours) - before) // (3 * (TURNS + 1))
            row(f"{tasks:,}", "yes" if remote else "no", our_ms, plain_ms, plain_ms / our_ms, growth)


def latency(scratch: Path, peer: str) -> None:
    header("Until the next role's process starts, at 10,000 tasks", "From", "Median ms", "p95 ms")
    started = scratch / "started"
    roles = {"timed": role(f"touch {started}"), "person": role(runtime="attached", tag="P")}
    folder = corpus.workspace(scratch / "latency", 10_000, history=True, roles=roles)

    def waited(since: float) -> float:
        await_line(child, "timed done")
        time.sleep(0.1)
        return max(0.0, started.stat().st_mtime - since) * 1000

    def hand_over(number: int) -> float:
        queue(folder, ["person"])
        await_line(child, "person takes")
        (folder / "STAN.md").write_text((folder / "STAN.md").read_text().replace(": person", ": timed"))
        (folder / "out/person").write_text(f"{number}\n")
        git(folder, "add", "STAN.md", "out/person")
        git(folder, "commit", "-qm", "[P] Done")
        return waited(time.time())

    def event(number: int) -> float:
        author.event(workspace, f"key:{number}", "Text", role="timed")
        return waited(time.time())

    with dispatcher(folder) as child, Workspace(folder) as workspace:
        for name, measure in (("a hand-over committed with git alone", hand_over), ("a committed event", event)):
            times = [measure(number) for number in range(41)][1:]
            row(name, statistics.median(times), statistics.quantiles(times, n=20)[-1])


def lanes(scratch: Path, peer: str) -> None:
    header(
        "32 lanes of roles that sleep 5 s, 4 dispatchers, one remote",
        "Share of the ideal",
        "Fewest turns in a lane",
        "Most",
    )
    log = scratch / "lanes.log"
    seconds = 60
    roles = {f"r{n}": role(f"echo $COVEY_ROLE >> {log}; sleep 5; {corpus.INSTANT}", lane=f"l{n}") for n in range(32)}
    folder = corpus.workspace(scratch / "lanes", 100, remote=True, roles=roles, config="parallel: 8")
    queue(folder, list(roles) * 20)
    with ExitStack() as stack:
        for number in range(4):
            git(scratch, "clone", "-q", f"{folder}.git", f"lanes-{number}")
            stack.enter_context(dispatcher(scratch / f"lanes-{number}"))
        time.sleep(10)
        before = len(log.read_text().split())
        time.sleep(seconds)
        starts = log.read_text().split()[before:]
    counts = [starts.count(name) for name in roles]
    row(f"{len(starts) / (32 * seconds / 5):.0%}", min(counts), max(counts))
