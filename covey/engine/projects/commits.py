"""Turning a turn's work into one commit of its change."""

import re
from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from covey.engine.projects import clones, sites
from covey.engine.workspace import Workspace
from covey.protocol.projects import messages
from covey.protocol.projects.change import HeadMove, ProjectChange
from covey.protocol.projects.messages import Habit
from covey.protocol.pulls.inert_text import without_commands
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Draft, Edit
from covey.protocol.tasks.task import Task
from covey.protocol.team.permissions import may_write
from covey.protocol.turns.outcome import TurnOutcome
from covey.protocol.turns.turn import Result, Turn
from covey.store.git import blobs
from covey.store.git.objects import Objects
from covey.store.projects import history
from covey.store.turns import kept

_MARKER = re.compile(rb"(?m)^(?:<{7}|>{7})(?: .*)?\r?$")
_NEIGHBOUR_PATHS = 20


@lru_cache(maxsize=8)
def habit(objects: Objects, base: str) -> Habit:
    return messages.habit_of(history.recent(objects.git, base))


def with_markers(objects: Objects, head: str, edits: Sequence[Edit], conflicts: Sequence[str]) -> list[str]:
    """Those of the `conflicts` that still hold a conflict marker after the edits."""
    files = {path: objects.entry(objects.root(head), path) for path in conflicts}
    files |= {edit.path: edit.after for edit in edits}
    texts = [path for path in conflicts if not blobs.any_binary(objects, [files[path]])]
    return [path for path in texts if _MARKER.search(kept.content(objects, files[path]))]


class Committer:
    """Implements `covey.protocol.projects.committing.ProjectWork`."""

    def __init__(self, workspace: Workspace, project: str) -> None:
        self._workspace = workspace
        self._clone = clones.clone_of(workspace, project)
        self._objects = self._clone.objects

    def copy_to_workspace(self, edits: Sequence[Edit]) -> None:
        # With the earlier versions, against which the commit's screen tells what is new.
        entries = (entry for edit in edits for entry in (edit.before, edit.after))
        sites.copy_files(self._objects, self._workspace.store.objects, entries)

    def commit(self, draft: Draft, change: ProjectChange, turn: Turn, outcome: TurnOutcome) -> HeadMove | None:
        parent = outcome.checked_on
        conflicts = self._unresolved(change, outcome, draft.team.find(turn.role), turn)
        if not outcome.work and conflicts == change.conflicts:
            return None
        start = change.start or parent
        if change.conflicts:  # the merge is made anew, so that no marker enters the project's history
            header, _, text = (self._objects.read(parent) or b"").decode(errors="replace").partition("\n\n")
            parents = re.findall(r"(?m)^parent (\w+)$", header)
        else:
            account = without_commands(draft.masked(_account(draft, change, turn, outcome)))
            text = self._message(account, start, outcome.work)
            parents = [parent]
        tree = self._objects.edit(self._objects.root(parent), {edit.path: edit.after for edit in outcome.work})
        head = self._clone.commit(tree, parents, text, draft.now)
        bundle = self._clone.bundle(head, parents, self._workspace.store.objects)
        self._clone.hold(change.id, head)
        return HeadMove(old=change.head, new=head, start=start, bundle=bundle, conflicts=conflicts)

    def _unresolved(
        self, change: ProjectChange, outcome: TurnOutcome, role: Role | None, turn: Turn
    ) -> tuple[str, ...]:
        """A conflict without markers, such as a file that one side deleted, is settled when its writer is done."""
        marked = with_markers(self._objects, outcome.checked_on, outcome.work, change.conflicts)
        writer = replace(role, lane=turn.lane) if role and outcome.result is Result.DONE else None
        return tuple(path for path in change.conflicts if path in marked or not (writer and may_write(writer, path)))

    def _message(self, account: str, start: str, work: Sequence[Edit]) -> str:
        found = habit(self._objects, start)
        paths = [edit.path for edit in work]
        needs_area = found.names_area and not messages.area_of(account)
        earlier = history.recent(self._objects.git, start, paths[:_NEIGHBOUR_PATHS]) if needs_area else []
        who = self._objects.identity()
        signer = f"{who['GIT_AUTHOR_NAME']} <{who['GIT_AUTHOR_EMAIL']}>"
        return messages.message(account, found, paths, [commit.subject for commit in earlier], signer)


def _account(draft: Draft, change: ProjectChange, turn: Turn, outcome: TurnOutcome) -> str:
    """What the role said of its work. A question or a wait says nothing of it, so the task's title stands in."""
    summary = outcome.summary.strip()
    if outcome.result is Result.DONE and summary:
        first = summary.partition("\n")[0]
        # A command that gave no summary has its last line of output, and then all of it.
        return first if summary.rpartition("\n")[2] == first else summary
    task = draft.get(Task, turn.task)
    return task.title if task and task.parent else change.title
