"""The checks and the turn check for people who commit by hand."""

import shlex
from contextlib import suppress
from pathlib import Path

from covey.actor import THE_AUTHOR, Actor
from covey.checks.suite import CheckReport, with_findings
from covey.engine.turns.attached.pushed import Handed, sort_out
from covey.engine.turns.checking import Checker
from covey.engine.turns.judging import checker_for, screen
from covey.engine.workspace import Workspace
from covey.errors import BadInput, Busy, NotYourTurn
from covey.protocol.formats.text import fold
from covey.protocol.layout import CONFIG
from covey.protocol.team.team import subject_tag
from covey.protocol.turns import keyboard
from covey.protocol.turns.turn import open_turns
from covey.sandbox.installation import PYTHON
from covey.store import commit_hook
from covey.store.repo_paths import find_repo


def install(workspace: Workspace) -> Path:
    workspace.actor.must_be_outside_turn("hook install")
    return commit_hook.install(workspace.repo, shlex.join([*PYTHON, "-m", "covey", "hook", "run"]))


def uninstall(folder: Path, actor: Actor = THE_AUTHOR) -> bool:
    """Works in a workspace that no longer opens."""
    actor.must_be_outside_turn("hook uninstall")
    return commit_hook.uninstall(find_repo(folder))


def run(workspace: Workspace, index: str, message_file: Path | None = None) -> CheckReport:
    """Check what is staged in `index`. git is in the middle of a commit, so the checkout must not move."""
    workspace.actor.must_be_outside_turn("hook run")
    repo = workspace.repo
    store = workspace.store
    head = commit_hook.head(repo)
    if not head:
        return CheckReport((), ())
    edits = commit_hook.staged(repo, index)
    message = commit_hook.message(repo, message_file) if message_file else ""
    named = workspace.actor.role
    if store.remote and (named or subject_tag(message)):
        with suppress(Busy), store.writing():
            store.remote.fetch()
    with workspace.read() as snapshot:
        try:
            _ = snapshot.team.config
        except BadInput:
            if any(edit.path == CONFIG for edit in edits):
                return CheckReport((), ())  # this may be the commit that mends it
            raise
        role = snapshot.team.role(named) if named else snapshot.team.tagged(message)
        turn = next((turn for turn in open_turns(snapshot).values() if role and turn.role == role.name), None)
        checker = Checker(workspace, snapshot.rules(), role)
        if turn:
            _, checker = checker_for(workspace, snapshot, turn)
        elif role:
            holder = keyboard.holder(snapshot, role.lane)
            if holder != role.name and not commit_hook.merging(repo):
                raise NotYourTurn(
                    f"It is not the turn of {role.name}: the keyboard is with {holder}.",
                    f"`covey ja {role.name} --wait` waits for it.",
                )
    if role and message and subject_tag(message) != fold(role.tag) and not commit_hook.merging(repo):
        workspace.warn(f"The subject does not start with [{role.tag}], so this commit will count as the author's.")
    handed = sort_out(workspace, role.name, turn, edits, ()) if role else Handed(edits)
    report = checker.apart(handed.edits, head, rewrite=False)  # the commit is the user's, so no rewrite can land
    report = with_findings(report, screen(workspace, checker.guard, handed.bookkeeping), checker.guard)
    return CheckReport(report.ran, (*report.findings, *checker.guard.findings(message, "the commit's message")))
