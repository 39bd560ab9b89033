"""Showing and freeing what covey holds on this machine."""

from pathlib import Path

from covey.actor import Actor
from covey.engine.cleaning import lifetimes
from covey.engine.cleaning.holdings import Cleaner, Holding, Worth
from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.protocol.layout import CONFIG
from covey.store.repo_paths import find_repo
from covey.store.store import system_clock


def is_in_workspace(folder: Path) -> bool:
    """Any other repository is left without a trace of covey."""
    try:
        return (find_repo(folder).root / CONFIG).is_file()
    except BadInput:
        return False


def clean(
    actor: Actor, workspace: Workspace | None, *, everything: bool = False, only_looks: bool = False
) -> list[Holding]:
    """Free what has expired or can be made again; with `everything`, all that no unfinished work needs."""
    actor.must_be_outside_turn("clean")
    now = workspace.now() if workspace else system_clock()
    cleaner = Cleaner(now, Worth.RECORD if everything else Worth.REPLACEABLE, only_looks=only_looks)
    if workspace:
        workspace.refresh()  # another machine may have retried a task
    lifetimes.clean(workspace, cleaner)
    return cleaner.holdings
