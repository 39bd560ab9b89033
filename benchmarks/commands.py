"""The task commands as whole processes, against Backlog.md and against themselves at 100,000 tasks."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import corpus
from benchmarks.corpus import COVEY, RARE_WORD, git, task_id
from benchmarks.timing import Timed, header, medians, process, row

Words = Callable[[int], list[str]]


def _open_task(run: int) -> int:
    return 5 * run + 3


OURS: dict[str, Words] = {
    "list": lambda run: ["task", "list"],
    "show": lambda run: ["task", "show", task_id(50)],
    "search": lambda run: ["task", "search", RARE_WORD],
    "add": lambda run: ["task", "add", f"New {run}", "--body", "Text", "--role", "backlog"],
    "cancel": lambda run: ["task", "cancel", task_id(_open_task(run))],
    "status": lambda run: ["status"],
}
THEIRS: dict[str, Words] = {
    "list": lambda run: ["task", "list", "--exclude-status", "Done", "--plain"],
    "show": lambda run: ["task", "view", "51", "--plain"],
    "search": lambda run: ["search", RARE_WORD, "--plain"],
    "add": lambda run: ["task", "create", f"New {run}", "-d", "Text", "--plain"],
    "cancel": lambda run: ["task", "edit", str(_open_task(run) + 1), "-s", "Done", "--plain"],
}


def _run(folder: Path, program: str, words: Words, run: int) -> Timed:
    return process(folder, [program, *words(run)])


def against_peer(scratch: Path, peer: str) -> None:
    header("Task commands", "Tasks", "Command", "covey ms", "Backlog.md ms", "Times faster", "covey MiB")
    for tasks, repeats in ((100, 15), (10_000, 3)):
        ours = corpus.workspace(scratch / f"ours-{tasks}", tasks, history=tasks > 100)
        theirs = corpus.backlog_md(scratch / f"theirs-{tasks}", peer, tasks)
        for name, words in THEIRS.items():
            covey, other = medians(repeats, partial(_run, ours, COVEY, OURS[name]), partial(_run, theirs, peer, words))
            row(f"{tasks:,}", name, covey.ms, other.ms, other.ms / covey.ms, covey.mib)

    def fresh(run: int) -> Timed:
        git(scratch, "clone", "-q", str(ours), f"fresh-{run}")
        return _run(scratch / f"fresh-{run}", COVEY, OURS["list"], run)

    covey, other = medians(3, fresh, partial(_run, theirs, peer, THEIRS["list"]))
    row("10,000", "first list in a fresh clone", covey.ms, other.ms, other.ms / covey.ms, covey.mib)


def flatness(scratch: Path, peer: str) -> None:
    header("Growth", "Command", "100 tasks, ms", "100,000 tasks, ms", "Ratio")
    small, large = (corpus.workspace(scratch / f"flat-{tasks}", tasks) for tasks in (100, 100_000))
    for name in ("show", "status", "add"):
        few, many = medians(7, *(partial(_run, folder, COVEY, OURS[name]) for folder in (small, large)))
        row(name, few.ms, many.ms, many.ms / few.ms)

    def index_write(folder: Path, run: int) -> Timed:
        (folder / "out/worker").write_text(f"{run}\n")
        return process(folder, ["git", "update-index", "out/worker"])

    few, many = medians(7, partial(index_write, small), partial(index_write, large))
    row("git's own index write", few.ms, many.ms, many.ms / few.ms)


def the_rest(scratch: Path, peer: str) -> None:
    header("Other commands", "Command", "New workspace, ms", "10,000 tasks and a year, ms")
    folders = [corpus.workspace(scratch / f"rest-{tasks}", tasks, history=True) for tasks in (0, 10_000)]
    lines: dict[str, Words] = {
        "ja (a whole turn)": lambda run: ["ja", "worker", f"Order {run}"],
        "status": OURS["status"],
        "board": lambda run: ["board"],
        "log": lambda run: ["log"],
        "report": lambda run: ["report"],
        "inbox": lambda run: ["inbox"],
        "recall": lambda run: ["recall", RARE_WORD],
        "say": lambda run: ["say", f"@backlog entry {run}"],
        "event": lambda run: ["event", f"key:{run}"],
        "wake": lambda run: ["wake", "backlog"],
        "dispatch --until-idle": lambda run: ["dispatch", "--until-idle"],
        "doctor": lambda run: ["doctor"],
    }
    for name, words in lines.items():
        row(name, *(timed.ms for timed in medians(5, *(partial(_run, folder, COVEY, words) for folder in folders))))
