"""`covey task import`: finding out what a path holds, showing what would be filed, and filing it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from covey.engine.workspace import Workspace
from covey.errors import BadFile, BadInput
from covey.protocol.formats import frontmatter
from covey.protocol.formats.text import BOM, counted, decode, refuse_conflicts, tidy
from covey.protocol.layout import AUTHOR, TASKS
from covey.protocol.record import kind_of
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.task_imports import beads, checklists, markdown_files, planning, task_master
from covey.protocol.task_imports.item import OtherBacklog
from covey.protocol.task_imports.planning import ImportPlan
from covey.protocol.tasks import earlier_files
from covey.protocol.tasks.task import UNFINISHED, Task

_USUAL_FILES = (
    *(".beads/issues.jsonl", ".beads/beads.jsonl", "issues.jsonl", "beads.jsonl"),
    *(".taskmaster/tasks/tasks.json", "tasks/tasks.json", "tasks.json"),
)
_BACKLOG_FOLDERS = ("backlog", ".backlog")
_BACKLOG_PARTS = ("tasks", "completed", "drafts", "archive/tasks")
_CONTAINERS = (*_BACKLOG_FOLDERS, ".taskmaster", "tasks")
_WHAT = "Give a Backlog.md folder, a Beads or Task Master export, or a Markdown checklist."


class TaskImport(NamedTuple):
    plan: ImportPlan
    in_place: tuple[str, ...] = ()
    """The files in `tasks/` that become tasks where they are."""


def _project(path: Path) -> str:
    """The name of the project's folder, and not its place, which differs from machine to machine."""
    folders = path.parents if path.is_file() else (path, *path.parents)
    return next(folder.name for folder in folders if folder.name not in _CONTAINERS)


def _backlog_md(folder: Path) -> Path | None:
    """The folder that has Backlog.md's `tasks/`, given that, the one above it, or its `tasks/`."""
    for root in (
        *(folder / name for name in _BACKLOG_FOLDERS),
        folder,
        *([folder.parent] if folder.name == TASKS else []),
    ):
        has_parts = any((root / part).is_dir() for part in _BACKLOG_PARTS)
        if has_parts and (root.name in _BACKLOG_FOLDERS or (root / "config.yml").is_file()):
            return root
    return None


def _markdown(root: Path, *folders: Path) -> dict[str, bytes]:
    files = (file for folder in folders for file in sorted(folder.rglob("*")) if file.is_file())
    inside = {file.relative_to(root).as_posix(): file for file in files}
    return {f"{root.name}/{path}": file.read_bytes() for path, file in inside.items() if kind_of(f"{TASKS}/{path}")}


def _folder(folder: Path, tag: str, now: datetime) -> OtherBacklog:
    root = _backlog_md(folder)
    found = [*([root] if root else []), *(folder / name for name in _USUAL_FILES if (folder / name).is_file())]
    if len(found) > 1:
        raise BadInput(f"{folder} holds several backlogs.", f"Name one: {', '.join(map(str, found))}.")
    if root:
        return markdown_files.read(_markdown(root, *(root / part for part in _BACKLOG_PARTS)), _project(root))
    if found:
        return _file(found[0], tag, now)
    if folder.name == ".beads" or (folder / ".beads").is_dir():
        raise BadInput(f"Beads has no export in {folder}.", "Run `bd export -o issues.jsonl`, and give that file.")
    if (folder / ".git").exists():  # its Markdown is documentation
        raise BadInput(f"covey finds no backlog in {folder}.", _WHAT)
    parts = [folder / part for part in _BACKLOG_PARTS] if (folder / TASKS).is_dir() else [folder]
    return markdown_files.read(_markdown(folder, *parts), _project(folder))._replace(tool="Markdown files")


def _current_tag(file: Path) -> str:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads((file.parent.parent / "state.json").read_bytes())["currentTag"])
    return ""


def _json(text: str, name: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise BadFile(name, first_line + error.lineno - 1, f"broken JSON: {error.msg}.", "Export it again.") from None
    except RecursionError:
        raise BadFile(name, first_line, "the JSON is nested too deeply.", "Export it again.") from None


def _json_lines(text: str, name: str) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"{name}:{number}", _json(line, name, number)


def _file(file: Path, tag: str, now: datetime) -> OtherBacklog:
    data = file.read_bytes()
    name = file.name
    if file.suffix.lower() not in (".json", ".jsonl", ".ndjson") and not data.lstrip().startswith(b"{"):
        text = decode(data, name)
        refuse_conflicts(text, name)
        if _is_one_task(text, name):
            return markdown_files.read({f"{file.parent.name}/{name}": data}, _project(file))
        return checklists.read(tidy(text), name, f"{_project(file)}/{name}")
    try:
        text = data.decode().removeprefix(BOM)  # an export may be larger than covey's own files
    except UnicodeDecodeError:
        raise BadFile(name, 1, "the file is not UTF-8.", "Save it again with the UTF-8 encoding.") from None
    refuse_conflicts(text, name)
    has_lines = file.suffix.lower() in (".jsonl", ".ndjson") or "}\n{" in text.replace("\r", "")
    if has_lines and not text.lstrip().startswith("["):
        return beads.read(_json_lines(text, name), now)
    found = _json(text, name)
    records = found if isinstance(found, list) else [found]
    if all(isinstance(each, dict) and each.keys() & {"issue_type", "created_at"} for each in records):
        return beads.read(((f"{name}, entry {number}", each) for number, each in enumerate(records, 1)), now)
    tagged = {"tasks": found} if isinstance(found, list) else found
    if not (isinstance(tagged, dict) and task_master.tags(tagged)):
        raise BadInput(f"{name} is an export of neither Beads nor Task Master.", _WHAT)
    return task_master.read(tagged, tag, _current_tag(file), _project(file))


def _is_one_task(text: str, name: str) -> bool:
    """A task's own checkboxes are its acceptance criteria."""
    keys = {key.lower() for key in frontmatter.split(text, name).parse(name).data}
    return "id" in keys and bool(keys & {"status", "state"})


def _in_place(workspace: Workspace, snapshot: Snapshot, path: Path) -> TaskImport | None:
    """For a path in the workspace's own `tasks/`, unless it is a checklist or an export."""
    if not path.is_relative_to(workspace.root / TASKS):
        return None
    listing = snapshot.read(earlier_files.LIST)
    files = {file.relative_to(workspace.root).as_posix(): file for file in (path, *sorted(path.rglob("*")))}
    earlier = {name: file.read_bytes() for name, file in files.items() if earlier_files.holds(listing, name)}
    if path.is_file() and (path.suffix.lower() != ".md" or (earlier and _is_checklist(path.name, path.read_bytes()))):
        return None
    tasks, remarks = [], []
    for name, data in earlier.items():
        try:
            if _is_checklist(name, data):
                remarks.append(f"{name} is a checklist, and is left out. `covey task import {name}` takes its items.")
            else:
                tasks.append(Task.parse(name, data))
        except BadFile as error:
            remarks.append(f"Left out: {error}")
    unfinished = [task for task in tasks if task.state in UNFINISHED]
    known = sum(1 for name in files if name not in earlier and kind_of(name))
    plan = ImportPlan(f"{TASKS}/", unfinished, len(tasks) - len(unfinished), known, remarks)
    return TaskImport(plan, tuple(task.path for task in tasks))


def _is_checklist(name: str, data: bytes) -> bool:
    """A file that is named as a list and holds boxes. Any other is one task, with its boxes as its steps."""
    stem = Path(name).stem.lower()
    return stem in ("todo", "todos", "tasks", "checklist", "backlog", "plan") and (b"[ ]" in data or b"[x]" in data)


def preview(workspace: Workspace, path: Path, *, role: str = "", project: str = "", tag: str = "") -> TaskImport:
    """What `apply` would do. It changes nothing."""
    workspace.actor.must_be_author("task import")
    if not path.expanduser().exists():
        raise BadInput(f"There is no file or folder {path}.", _WHAT)
    path = path.expanduser().resolve()
    with workspace.look() as snapshot:
        found = _in_place(workspace, snapshot, path)
        if found:
            if role or project:
                raise BadInput(
                    f"Files in {TASKS}/ keep their own roles and projects.", "Leave out --role and --project."
                )
            return found
        source = _folder(path, tag, snapshot.now) if path.is_dir() else _file(path, tag, snapshot.now)
        if not source.items:
            raise BadInput(" ".join([f"covey finds no tasks in {path}.", *source.remarks[:3]]), _WHAT)
        return TaskImport(planning.plan(snapshot, source, planning.default_role(snapshot, role), project))


def apply(workspace: Workspace, previewed: TaskImport) -> None:
    """File just what was shown, in one commit."""
    plan = previewed.plan

    def change(draft: Draft) -> None:
        draft.describe(AUTHOR, f"import {counted(len(plan.tasks), 'task')} from {plan.tool}")
        if previewed.in_place:
            left = earlier_files.paths(draft.read(earlier_files.LIST)) - set(map(tidy, previewed.in_place))
            draft.write(earlier_files.LIST, earlier_files.listing_of(left) or None)
        else:
            planning.file(draft, plan.tasks)

    workspace.catch_up(thorough=bool(previewed.in_place))
    workspace.write(change)
