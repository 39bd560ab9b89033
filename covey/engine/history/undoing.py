"""Working out an undo: of one turn, or of all that happened to some files since a moment."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from covey.checks.changes import of_edits
from covey.engine.history import file_history, overlaps, turn_work
from covey.engine.history.turn_work import LandedCommit
from covey.engine.workspace import Workspace
from covey.errors import BadInput, Obstructed, Refused
from covey.protocol.formats.moments import moment_before
from covey.protocol.formats.text import fold, listed, one_line
from covey.protocol.history import undo_records
from covey.protocol.history.undo_records import PlannedUndo
from covey.protocol.layout import inside
from covey.protocol.snapshot import Edit, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import Task
from covey.protocol.turns.turn import Result, Turn
from covey.store.git import diffs, history, reverting, worktree
from covey.store.git.command import Git, names
from covey.store.git.diffs import FileEdit
from covey.translation import joined, later

_FETCH_HISTORY = "If the clone is shallow, run `git fetch --unshallow`."


class _Target(NamedTuple):
    """A turn, or a commit that was made outside any turn."""

    id: str
    name: str
    title: str
    turn: Turn | None = None
    commit: str = ""


def plan(workspace: Workspace, id: str, paths: Sequence[str], since: str) -> PlannedUndo:
    """The undo on the latest commit. `paths` are files or folders, named from the root. Nothing is changed."""
    if id and since:
        raise BadInput("Name a turn or a moment, not both.")
    if not (id or since):
        raise BadInput("Name a turn, or a moment and files.", "The log shows the turns.")
    if since and not paths:
        raise BadInput("Name the files to put back.", "`.` stands for all of them.")
    for path in filter(diffs.is_bookkeeping, paths):
        raise BadInput(later("{path} is covey's bookkeeping, which is never undone.", path=path))
    undo = _since(workspace, since, paths) if since else _of_turn(workspace, id, paths)
    refuse_leaks(workspace, undo.edits)
    return undo


def refuse_leaks(workspace: Workspace, edits: Sequence[Edit]) -> None:
    """A commit's own screen lets pass what once stood in a file, so an undo has to look for itself."""
    objects = workspace.store.objects
    with workspace.read() as snapshot:
        guard = workspace.guard(snapshot.team)
    if any(guard.cannot_screen(edit.path) for edit in edits):
        raise Refused(str(guard.problem))
    # What a file holds now excuses nothing elsewhere, unless the file is only moved back.
    restored = {edit.after for edit in edits}
    found = guard.leaks(of_edits(objects, (edit for edit in edits if edit.after or edit.before in restored)))
    if found:
        told = later(
            "The undo would bring back what must not be committed, so nothing was changed. In the earlier text:"
        )
        raise Refused(joined("\n", [told, *found, later("Undo only the other files, or give a role the task.")]))


def refuse_uncommitted(workspace: Workspace, edits: Sequence[Edit]) -> None:
    """With a remote, the commit itself would not stop for the author's edits, and the checkout could not follow it."""
    checkout = workspace.store.checkout.repo()
    dirty = worktree.status(Git.at(checkout), [edit.path for edit in edits]) if checkout and edits else []
    in_the_way = [found.path for found in dirty if found.path not in workspace.store.adopted()]
    if in_the_way:
        raise Obstructed(in_the_way)


def _target(workspace: Workspace, typed: str, tip: str) -> _Target:
    prefix = fold(typed.strip())
    made = turn_work.commit_named(workspace, prefix, tip)
    with workspace.read() as snapshot:
        is_turn = bool(snapshot.starting(Turn, prefix))
        if prefix and not is_turn and snapshot.starting(Task, prefix):
            return _as_target(_only_turn(snapshot, backlog.lookup(snapshot, prefix)))
        if is_turn or made is None:
            return _as_target(backlog.by_prefix(snapshot, Turn, typed, "covey log"))
    if made.turn:
        return _as_target(made.turn)
    return _Target(made.id, later("commit {id}", id=made.id), made.summary, commit=made.commit)


def _as_target(turn: Turn) -> _Target:
    if turn.state is Result.OPEN:
        raise BadInput(
            later("{role} is still at work in turn {id}.", role=turn.role, id=turn.id),
            later("Wait for its end, or release it."),
        )
    if turn.change:
        raise BadInput(
            f"Turn {turn.id} worked on the project {turn.project}, and an undo changes only the workspace.",
            f"Add a task with `--change {turn.change}` to take it back, or run `covey change drop {turn.change}`.",
        )
    return _Target(turn.id, later("turn {id} of {role}", id=turn.id, role=turn.role), turn.title, turn)


def _only_turn(snapshot: Snapshot, task: Task) -> Turn:
    turns = list(snapshot.find(Turn, key=f"task:{task.id}", newest=True))
    with_work = [turn for turn in turns if turn.changed]
    if not turns:
        raise BadInput(f"Task {task.id} has had no turn yet.")
    if len(with_work) > 1:
        ids = listed([turn.id for turn in with_work])
        raise BadInput(f"Task {task.id} has several turns with work.", f"Name one of them, the newest first: {ids}.")
    return (with_work or turns)[0]


def _landed(workspace: Workspace, target: _Target, tip: str) -> list[LandedCommit]:
    objects = workspace.store.objects
    turn = target.turn
    if turn:
        commits = turn_work.commits(workspace, turn, tip)
    else:
        commits = [LandedCommit(target.commit, history.edits_of(objects.git, target.commit))]
    is_cut_off = bool(turn and turn.base and not commits and not objects.resolve(turn.base))
    if is_cut_off or not all(objects.resolve(f"{commit.oid}^") for commit in commits):
        raise BadInput(later("This clone has no history from before {name}.", name=target.name), _FETCH_HISTORY)
    if turn and turn.state is Result.PROPOSED and turn.changed and not commits:
        raise BadInput(later("The work of {name} has not landed, so there is nothing to undo.", name=target.name))
    return commits


def _is_named(files: Sequence[str], paths: Sequence[str]) -> bool:
    return any(path in (".", file) or inside(file, path) for file in files for path in paths)


def _of_turn(workspace: Workspace, id: str, paths: Sequence[str]) -> PlannedUndo:
    objects = workspace.store.objects
    with workspace.read() as snapshot:
        tip = snapshot.commit
    target = _target(workspace, id, tip)
    commits = _landed(workspace, target, tip)
    steps = [step for commit in commits for step in diffs.paired(objects, commit.edits)]
    steps = [step for step in steps if not diffs.is_bookkeeping(step.path)]
    if not steps:
        raise BadInput(later("There is nothing to undo: {name} changed no file.", name=target.name))
    renamed = overlaps.renamed_since(objects, commits[-1].oid, tip, steps)
    known_as = overlaps.names_of(steps, renamed)
    for path in paths:
        if not _is_named(list(known_as), [path]):
            changed = listed(list(dict.fromkeys(step.path for step in steps)))
            raise BadInput(
                later("Nothing was undone: {name} did not change {path}.", name=target.name, path=path),
                later("It changed: {changed}.", changed=changed),
            )
    if paths:
        steps = [step for step in steps if _is_named(known_as[step.path], paths)]
    steps = _not_yet_undone(workspace, target, steps, known_as, tip)
    edits = overlaps.reverted(workspace, steps, [commit.oid for commit in commits], renamed, tip)
    if not edits:
        raise BadInput(
            later("There is nothing to undo: the work of {name} is no longer in the files.", name=target.name)
        )
    part = f" in {listed(paths, 3)}" if paths else ""
    return PlannedUndo(one_line(f"Undo {target.name}{part}: {target.title}", 200), edits, target.id)


def _not_yet_undone(
    workspace: Workspace, target: _Target, steps: list[FileEdit], known_as: dict[str, list[str]], tip: str
) -> list[FileEdit]:
    objects = workspace.store.objects
    undone = _undone_files(workspace, target.id, tip)
    for step in steps:
        if step.after and objects.entry(objects.root(tip), step.path) == step.after:  # it was put back in another way
            undone = {path: by for path, by in undone.items() if path not in known_as[step.path]}
    left = [step for step in steps if not undone.keys() & known_as[step.path]]
    if not left:
        by = next(undone[path] for path in known_as[steps[0].path] if path in undone)
        raise BadInput(
            later("That work of {name} is undone already, by {by}.", name=target.name, by=by),
            later("To have it back, undo {by}.", by=by),
        )
    return left


def _undone_files(workspace: Workspace, id: str, tip: str) -> dict[str, str]:
    """The files in which an undo of that turn still holds, each with the undo's id."""
    with workspace.read() as snapshot:
        undos = undo_records.undos_of(snapshot, id)
    found: dict[str, str] = {}
    for undo in undos:
        redone = _undone_files(workspace, undo.id, tip)
        found |= {edit.path: undo.id for edit in turn_work.edits(workspace, undo, tip) if edit.path not in redone}
    return found


def _since(workspace: Workspace, typed: str, paths: Sequence[str]) -> PlannedUndo:
    objects = workspace.store.objects
    with workspace.read() as snapshot:
        zone = snapshot.team.config.local_zone
        moment = moment_before(snapshot.now, typed, zone)
        tip = snapshot.commit
    shown = f"{moment.astimezone(zone):%Y-%m-%d %H:%M %Z}"
    then = _last_commit(workspace, tip, moment)
    if not then:
        if (workspace.repo.common / "shallow").exists():
            raise BadInput(f"This clone's history begins after {shown}.", f"Name a later moment. {_FETCH_HISTORY}")
        raise BadInput(
            f"The workspace was made after {shown}, so there is nothing to go back to.",
            "Name a later moment, or undo one turn. `covey log FILE` shows the turns and their times.",
        )
    root = objects.root(tip)
    changes = diffs.paired(objects, diffs.work_between(objects, then, tip))
    # Both names of a renamed file go back. With merges, a file's version of that time need not be in `then`.
    files = {
        path for edit in changes if _is_named([edit.path, edit.old_path], paths) for path in (edit.path, edit.old_path)
    }
    files.update(path for path in _changed_after(workspace, tip, moment) if _is_named([path], paths))
    for path in paths:
        if not (path == "." or objects.entry(root, path) or _is_named(list(files), [path])):
            raise BadInput(f"There is no file {path}, and there was none at {shown}.")
    if "." not in paths:
        files |= _earlier_names(workspace, tip, then, files)
    edits = []
    for path in sorted(path for path in files if not diffs.is_bookkeeping(path)):
        commit = _last_commit(workspace, tip, moment, path)
        earlier = reverting.file_at(objects, objects.root(commit), path) if commit else None
        present = reverting.file_at(objects, root, path)
        if earlier != present:
            edits.append(Edit(path, present, earlier))
    if not edits:
        raise BadInput(f"There is nothing to undo: all of {listed(paths)} is as it was at {shown}.")
    obstructed = reverting.obstructed(objects, edits, tip)
    if obstructed:
        raise BadInput(f"Another file or folder is in the way of {listed(obstructed)}.", "Name that too.")
    return PlannedUndo(one_line(f"Undo all changes since {shown} in {listed(paths, 3)}", 200), tuple(edits))


def _earlier_names(workspace: Workspace, tip: str, then: str, files: set[str]) -> set[str]:
    """What the files were called then. Putting one back without its earlier name would drop its text altogether."""
    objects = workspace.store.objects
    earlier = {path: file_history.name_at(workspace, tip, path, then) for path in sorted(files)}
    for path, name in earlier.items():
        if name not in files and objects.entry(objects.root(tip), name):
            raise BadInput(
                f"Nothing was undone: {path} was then called {name}, which now holds another text.",
                "Name that file too, or their folder, to put both back.",
            )
    return set(earlier.values())


def _last_commit(workspace: Workspace, tip: str, moment: datetime, *paths: str) -> str:
    found = history.commits(workspace.store.git, "-1", f"--min-age={int(moment.timestamp())}", tip, "--", *paths)
    return found[0].oid if found else ""


def _changed_after(workspace: Workspace, tip: str, moment: datetime) -> list[str]:
    git = workspace.store.git
    commits = git.run("rev-list", f"--max-age={int(moment.timestamp()) + 1}", tip, "--")
    return names(git.run("diff-tree", "--stdin", "-r", "-z", "--name-only", "--no-commit-id", stdin=commits))
