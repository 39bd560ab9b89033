"""Committing the author's files, and checking them on demand."""

import os
from collections.abc import Sequence
from pathlib import Path

from covey.checks.changes import Change
from covey.checks.guard import SECRETS
from covey.checks.suite import Report
from covey.engine.handover import as_edits
from covey.engine.inspection import Inspector
from covey.engine.workspace import Workspace
from covey.errors import BadInput, CoveyError, Refused
from covey.protocol import shelf
from covey.protocol.layout import AUTHOR, is_protocol
from covey.protocol.snapshot import Draft, Edit
from covey.store import kept, worktree
from covey.store.git import Git


def relative(workspace: Workspace, files: Sequence[str]) -> list[str]:
    paths = [Path(os.path.abspath(file)) for file in files]
    paths = [path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths]
    if outside := [str(path) for path in paths if not path.is_relative_to(workspace.root)]:
        raise BadInput(f"{outside[0]} is outside the workspace.", f"Move it into {workspace.root} first.")
    return [path.relative_to(workspace.root).as_posix() for path in paths]


def uncommitted(workspace: Workspace, paths: Sequence[str] = ()) -> list[Edit]:
    git = Git.at(workspace.site)
    return as_edits(git, worktree.status(git, paths))


def save(workspace: Workspace, files: Sequence[str], message: str = "") -> list[str]:
    """Commit these files or folders as the author's, and nothing else. Returns the paths that changed."""
    store, paths = workspace.store, relative(workspace, files)
    if store.checkout.site() != workspace.site:
        raise BadInput(f"This checkout is not on the team's branch, {store.binding.branch}.", "Switch to it first.")
    before = [edit.path for edit in uncommitted(workspace, paths)]
    for path in paths:
        if not any(path in (".", found) or found.startswith(path + "/") for found in before):
            if not (workspace.root / path).exists():
                raise BadInput(f"There is no file {path}.")
            if store.git.using(GIT_LITERAL_PATHSPECS="0").attempt("check-ignore", "-q", "--", path).code == 0:
                raise BadInput(f"git ignores {path}.", "Take it out of .gitignore first.")
    workspace.catch_up()
    workspace.pickup.take(paths, forced=True)
    edits = uncommitted(workspace, paths)
    if broken := [edit.path for edit in edits if edit.after and edit.path in workspace.pickup.left_alone]:
        raise BadInput(f"{broken[0]} cannot be saved as it is.", workspace.pickup.left_alone[broken[0]])
    edits = [edit for edit in edits if not (edit.after and is_protocol(edit.path) and edit.path in store.adopted())]
    workspace.screen(message, "the message")

    def change(draft: Draft) -> None:
        changes = [
            Change(path, "", old and draft.blob(old.oid), new and draft.blob(new.oid)) for path, old, new in edits
        ]
        guard = workspace.guard(draft.team)
        if found := [finding.text for finding in guard.in_changes(changes) if finding.check == SECRETS]:
            raise Refused(guard.redact("\n".join(found)))
        fitted, conflicts = kept.rebase(store.objects, edits, draft.commit)
        if conflicts:
            raise CoveyError(
                f"Others changed {', '.join(conflicts)} meanwhile.", "Commit it with git, then `git pull`."
            )
        draft.describe(AUTHOR, message or ", ".join(edit.path for edit in edits))
        shelf.land(draft, tuple(fitted))

    if edits:
        workspace.transact(change, adopt={edit.path: edit.after for edit in edits})
    return before


def check(workspace: Workspace, files: Sequence[str] = (), role: str = "") -> Report:
    """Run the checks on uncommitted changes, as the author or as a role. A named file with none is checked whole."""
    paths = relative(workspace, files)
    edits = uncommitted(workspace, paths)
    whole = worktree.hashed(Git.at(workspace.site), set(paths) - {edit.path for edit in edits})
    if missing := [path for path, entry in whole.items() if entry is None and not (workspace.root / path).is_dir()]:
        raise BadInput(f"There is no file {missing[0]}.")
    edits += [Edit(path, None, entry) for path, entry in sorted(whole.items()) if entry]
    with workspace.look() as snapshot:
        inspector = Inspector(workspace, snapshot.rules(), snapshot.team.role(role) if role else None)
    return inspector.apart(edits)
