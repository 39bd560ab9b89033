"""The demo: one chapter, from transcript to typeset page, through the real dispatcher."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from covey import demo as package
from covey.actor import THE_AUTHOR, Actor
from covey.demo.cast import BOOK, CHAPTER, ROLES
from covey.engine.dispatch.dispatcher import Dispatcher
from covey.engine.typesetting import programs
from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.operations import author, book_build, dispatch, init, log
from covey.operations.readiness import reasons
from covey.protocol.formats.text import new_id
from covey.protocol.layout import AUTHOR, CHECKS, CONFIG
from covey.protocol.offline_queue import NewTask
from covey.protocol.settings.role import Runtime, parse_role, role_name
from covey.protocol.tasks.task import State, Task
from covey.protocol.team.usage import Usage
from covey.store import init_repo
from covey.store.repo_paths import peek
from covey.teams import choose_runtimes, originals
from covey.teams import files as templates
from covey.teams.choose_runtimes import Wish
from covey.teams.files import Files
from covey.teams.template import Template

ORDERS = {
    "redaktor": "Record my words: “The bridge opened in 1974, and the ferry stopped that day.”",
    "sufler": "Find what Marta says about the “ferry” and the “river”",
    "piszacy": "Write chapter 1. Open with her line “The river never waits for anybody.”",
    "kontroler": "Check chapter 1 against the canon",
    "sklad": "Typeset chapter 1",
}
AFTERTHOUGHT = "@piszacy Call the chapter “The Last Crossing”."


@dataclass(frozen=True)
class DemoOutcome:
    root: Path
    finished: bool
    history: list[str]
    chapter: str
    book: Path
    usage: Usage | None
    """`None` if no model was called."""
    built: list[Path]
    """The book's files, as far as this machine can make them."""


def _story(wish: Wish) -> Files:
    files = templates.common() | templates.shipped_files(CHECKS)
    files |= templates.read_folder(Path(package.__file__).with_name("story"))
    files[CONFIG] = templates.placed(files[CONFIG], init_repo.NEW_BRANCH)
    if not wish:
        for name in ROLES:
            line = f'"$COVEY_PYTHON" -P -X utf8 -m covey.demo.cast {name}'
            path = f"roles/{name}.md"
            fields = {"runtime": "command", "model": None, "command": line}
            files[path] = templates.with_settings(files[path], path, fields)
        return files
    cast = choose_runtimes.choose(wish, os.environ)
    if Runtime.ATTACHED in cast.runtimes:
        raise BadInput("The demo cannot wait for attached roles.", "Name a model's runtime, or none.")
    files = cast.applied_to(files)
    roles = [parse_role(path, text.encode()) for path, text in files.items() if role_name(path)]
    for _, why in reasons(roles, os.environ):
        raise why
    return files


def prepare(folder: Path | None, wish: Wish, actor: Actor = THE_AUTHOR) -> Path:
    """A new workspace with the story and its five orders. Its roles are models only if `wish` names one."""
    actor.must_be_outside_turn("demo")
    folder = folder.expanduser() if folder else None
    if folder and folder.is_dir() and any(folder.iterdir()):
        raise BadInput(f"{folder} is not empty.", "Name a new folder, or none for a temporary one.")
    files = _story(wish)
    target = init_repo.survey(folder or Path(tempfile.mkdtemp(prefix="covey-demo-")), own=True)
    # Without this record, `covey upgrade` would take the story's roles for edited copies of the book team's.
    files[originals.RECORD] = originals.current(Template.BLANK, target.root).text()
    message = f"[{AUTHOR}] A transcript, a canon and five roles\n"
    init_repo.write_and_commit(target, {path: init.as_file(text) for path, text in files.items()}, message)
    tasks: list[Task] = []
    for role, order in ORDERS.items():
        tasks.append(Task(id=new_id(), title=order, role=role, after=tuple(task.id for task in tasks[-1:])))
    with Workspace(target.root) as workspace:
        workspace.file([NewTask(task) for task in tasks])
    return target.root


def play(root: Path, say: Callable[[str], None], run: Callable[[Dispatcher], None] = Dispatcher.run) -> DemoOutcome:
    with Workspace(root) as workspace:
        unsaid = [AFTERTHOUGHT]
        dispatcher: Dispatcher | None = None

        def watch(text: str) -> None:
            say(text)
            # The claim is committed and the role has not started, so the entry always comes mid-turn.
            running = list(dispatcher.pool.active.values()) if dispatcher else []
            if unsaid and any(active.turn.role == "piszacy" for active in running):
                author.say(workspace, unsaid.pop())
                say(f"the author, mid-turn, in SKRZYNKA.md: {AFTERTHOUGHT}")

        dispatcher = dispatch.dispatcher(workspace, watch, until_idle=True)
        run(dispatcher)
        with workspace.read() as snapshot:
            finished = all(task.state is State.DONE for task in snapshot.find(Task))
        spent = [turn.usage for turn in log.turns(workspace, limit=100) if turn.usage]
        history = workspace.store.git.line("log", "--reverse", "--no-show-signature", "--format=%h %s").splitlines()
        built = _build(workspace) if finished else []
    chapter = peek(root / CHAPTER).decode(errors="replace")
    return DemoOutcome(root, finished, history, chapter, root / BOOK, sum(spent, Usage()) if spent else None, built)


def _build(workspace: Workspace) -> list[Path]:
    return [] if programs.obstacle(programs.PANDOC) else book_build.build(workspace).files
