"""Committing the author's files, and checking them on demand."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from covey.checks.suite import CheckReport
from covey.engine.turns.attached.pushed import as_edits, held, net
from covey.engine.turns.checking import Checker
from covey.engine.workspace import Workspace
from covey.errors import BadInput, CoveyError, Refused
from covey.protocol.formats.text import new_id
from covey.protocol.layout import AUTHOR, CHECKS, CONFIG, ROLES, is_protocol
from covey.protocol.snapshot import Draft, Edit
from covey.protocol.team.permissions import may_write
from covey.protocol.turns import applying
from covey.store.git import anchors, worktree
from covey.store.git.command import Git
from covey.store.remote import role_branches
from covey.store.turns import kept

_RULES = (CONFIG, ROLES, CHECKS)


def relative(workspace: Workspace, files: Sequence[str]) -> list[str]:
    paths = [Path(os.path.abspath(file)) for file in files]
    paths = [path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths]
    outside = [str(path) for path in paths if not path.is_relative_to(workspace.root)]
    if outside:
        raise BadInput(f"{outside[0]} is outside the workspace.", f"Move it into {workspace.root} first.")
    return [path.relative_to(workspace.root).as_posix() for path in paths]


def uncommitted(workspace: Workspace, paths: Sequence[str] = ()) -> list[Edit]:
    git = Git.at(workspace.repo)
    return as_edits(git, worktree.status(git, paths))


def save(workspace: Workspace, files: Sequence[str], message: str = "") -> list[str]:
    """Commit these files or folders as the author's, and nothing else. Returns the paths that changed."""
    workspace.actor.must_be_author("save")
    store = workspace.store
    paths = relative(workspace, files)
    if store.checkout.repo() != workspace.repo:
        raise BadInput(
            f"This checkout is not on the team's branch, {store.shared_branch.branch}.", "Switch to it first."
        )
    before = [edit.path for edit in uncommitted(workspace, paths)]
    for path in paths:
        if not any(path in (".", found) or found.startswith(path + "/") for found in before):
            if not (workspace.root / path).exists():
                raise BadInput(f"There is no file {path}.")
            if store.git.using(GIT_LITERAL_PATHSPECS="0").attempt("check-ignore", "-q", "--", path).code == 0:
                raise BadInput(f"git ignores {path}.", "Take it out of .gitignore first.")
    workspace.catch_up()
    workspace.pickup.take(paths, forced=True, at_once=True)
    edits = uncommitted(workspace, paths)
    broken = [edit.path for edit in edits if edit.after and edit.path in workspace.pickup.left_alone]
    if broken:
        raise BadInput(f"{broken[0]} cannot be saved as it is.", workspace.pickup.left_alone[broken[0]])
    edits = [edit for edit in edits if not (edit.after and is_protocol(edit.path) and edit.path in store.adopted())]
    workspace.refuse_secrets_and_names(message, "the message")

    def change(draft: Draft) -> None:
        guard = workspace.guard(draft.team)
        if any(guard.cannot_screen(edit.path) for edit in edits):
            raise Refused(str(guard.problem))
        fitted, conflicts = kept.rebase(store.objects, edits, draft.commit)
        if conflicts:
            raise CoveyError(
                f"Others changed {', '.join(conflicts)} meanwhile.", "Commit it with git, then `git pull`."
            )
        draft.describe(AUTHOR, message or ", ".join(edit.path for edit in edits))
        applying.land(draft, tuple(fitted))

    if edits:
        workspace.transact(change, adopt={edit.path: edit.after for edit in edits})
    return before


def check(
    workspace: Workspace, files: Sequence[str] = (), role: str = "", show: Callable[[str], None] = lambda text: None
) -> CheckReport:
    """Run the checks on uncommitted changes, as the author or as a role. A named file with none is checked whole."""
    paths = relative(workspace, files)
    store = workspace.store
    with workspace.look() as snapshot:
        tip = snapshot.commit
    saved = _saved_rules(workspace, tip)
    with _holding(workspace) as ref:
        edits = held(workspace, ref, lambda: _to_check(workspace, paths))
        base = tip
        if saved:
            base = anchors.hold(store.objects, f"{ref}-rules", tip, {edit.path: edit.after for edit in saved})
        with workspace.read() as snapshot:
            rules = snapshot.rules(base)
        who = rules.team.role(role) if role else None
        if who and not files:  # covey commits the rest of the protocol's files as the author's
            edits = [edit for edit in edits if may_write(who, edit.path) or not is_protocol(edit.path)]
        checker = Checker(workspace, rules, who)
        checker.show = lambda text: show(checker.guard.redact(text))
        checker.tells_author = False
        return checker.apart(edits, base)


def _to_check(workspace: Workspace, paths: Sequence[str]) -> list[Edit]:
    edits = uncommitted(workspace, paths)
    whole = worktree.hashed(Git.at(workspace.repo), set(paths) - {edit.path for edit in edits})
    missing = [path for path, entry in whole.items() if entry is None and not (workspace.root / path).is_dir()]
    if missing:
        raise BadInput(f"There is no file {missing[0]}.")
    return edits + [Edit(path, None, entry) for path, entry in sorted(whole.items()) if entry]


def _saved_rules(workspace: Workspace, tip: str) -> list[Edit]:
    """The settings, roles and checks that the author has saved or committed here, and that are not on `tip` yet."""
    store = workspace.store
    head = Git.at(workspace.repo).line("rev-parse", "HEAD")
    fork = head if head == tip else role_branches.fork(store, head, tip)
    unpushed = store.objects.diff(fork, head, *_RULES) if fork not in ("", head) else []
    return net([*unpushed, *uncommitted(workspace, _RULES)])


@contextmanager
def _holding(workspace: Workspace) -> Iterator[str]:
    """A ref for the files that one command works with. The same name with `-rules` goes with it."""
    ref = f"{anchors.HELD}/author-{new_id()}"
    try:
        yield ref
    finally:
        for name in (ref, f"{ref}-rules"):
            anchors.release(workspace.store.objects, name)
