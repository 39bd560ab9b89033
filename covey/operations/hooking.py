"""The checks and the turn check for people who commit by hand."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from covey.checks.suite import Report, with_findings
from covey.engine.inspection import Inspector
from covey.engine.judging import inspector_for, screen
from covey.engine.pushed import Handed, sort_out
from covey.engine.workspace import Workspace
from covey.errors import BadInput, Busy, NotYourTurn
from covey.protocol import keyboard
from covey.protocol.layout import CONFIG
from covey.protocol.team import subject_tag
from covey.protocol.text import fold
from covey.protocol.turn import open_turns
from covey.sandbox.installation import PYTHON
from covey.store import hooks
from covey.store.site import find_site


def install(workspace: Workspace) -> Path:
    return hooks.install(workspace.site, shlex.join([*PYTHON, "-m", "covey", "hook", "run"]))


def uninstall(folder: Path) -> bool:
    """Works in a workspace that no longer opens."""
    return hooks.uninstall(find_site(folder))


def run(workspace: Workspace, index: str, message_file: Path | None = None) -> Report:
    """Check what is staged in `index`. git is in the middle of a commit, so the checkout must not move."""
    site, store = workspace.site, workspace.store
    if not (head := hooks.head(site)):
        return Report((), ())
    edits, message = hooks.staged(site, index), hooks.message(site, message_file) if message_file else ""
    named = os.environ.get("COVEY_ROLE", "")
    if store.remote and (named or subject_tag(message)):
        with suppress(Busy), store.writing():
            store.remote.fetch()
    with workspace.read() as snapshot:
        try:
            _ = snapshot.team.config
        except BadInput:
            if any(edit.path == CONFIG for edit in edits):
                return Report((), ())  # this may be the commit that mends it
            raise
        role = snapshot.team.role(named) if named else snapshot.team.tagged(message)
        turn = next((turn for turn in open_turns(snapshot).values() if role and turn.role == role.name), None)
        inspector = Inspector(workspace, snapshot.rules(), role)
        if turn:
            inspector = inspector_for(workspace, snapshot, turn)[1]
        elif role and (holder := keyboard.holder(snapshot, role.lane)) != role.name and not hooks.merging(site):
            raise NotYourTurn(
                f"It is not the turn of {role.name}: the keyboard is with {holder}.",
                f"`covey ja {role.name} --wait` waits for it.",
            )
    if role and message and subject_tag(message) != fold(role.tag) and not hooks.merging(site):
        workspace.warn(f"The subject does not start with [{role.tag}], so this commit will count as the author's.")
    handed = sort_out(workspace, role.name, turn, edits, ()) if role else Handed(edits)
    report = inspector.apart(handed.edits, head, rewrite=False)  # the commit is the user's, so no rewrite can land
    report = with_findings(report, screen(workspace, inspector.guard, handed.bookkeeping), inspector.guard)
    return Report(report.ran, (*report.findings, *inspector.guard.findings(message, "the commit's message")))
