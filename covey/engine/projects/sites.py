"""Where a turn's files are: in the workspace itself, or in a project at the head of a change."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from covey.engine.projects import clones
from covey.engine.workspace import Workspace
from covey.errors import BadInput, Offline
from covey.protocol.projects import membership
from covey.protocol.projects.change import ProjectChange
from covey.protocol.settings.config import Config
from covey.protocol.settings.projects import Project
from covey.protocol.snapshot import FOLDER, TreeEntry
from covey.protocol.turns.turn import Turn
from covey.store.git import blobs
from covey.store.git.blobs import Blob
from covey.store.git.objects import GITLINK, Objects
from covey.store.projects.history import ProjectHistory
from covey.store.repo_paths import RepoPaths
from covey.store.turns.tree_home import project_home


@dataclass(frozen=True)
class Site:
    objects: Objects
    project: str = ""
    """Empty for the workspace, like all that follows."""
    settings: Project | None = None
    home: Path | None = None
    """The folder of its work trees."""
    start: str = ""
    """The commit of the base that the change builds on."""
    head: str = ""
    """The commit that the turn works on."""
    conflicts: tuple[str, ...] = ()

    @property
    def repo(self) -> RepoPaths:
        return self.objects.repo

    @property
    def history(self) -> ProjectHistory | None:
        return ProjectHistory(self.home / "history", self.objects) if self.home else None


def of_workspace(workspace: Workspace) -> Site:
    return Site(workspace.store.objects)


def of_project(workspace: Workspace, config: Config, project: str, commit: str) -> Site:
    """At a commit that the clone has. Only its LFS files may have to be fetched."""
    clones.bring_large_files(workspace, config, project, commit)
    objects = clones.clone_of(workspace, project).objects
    return Site(
        objects, project, config.projects.get(project), project_home(workspace.repo.common, project), commit, commit
    )


def stored_for(workspace: Workspace, turn: Turn) -> Site:
    """Where this machine keeps the turn's trees and kept work, whatever has become of its change."""
    if not turn.project:
        return of_workspace(workspace)
    objects = clones.clone_of(workspace, turn.project).objects
    return Site(objects, turn.project, home=project_home(workspace.repo.common, turn.project))


def of_turn(workspace: Workspace, turn: Turn) -> Site:
    """With the change's head at hand, which may take the network. So hold no snapshot meanwhile."""
    if not turn.change:
        return of_workspace(workspace)
    with workspace.read() as snapshot:
        config = snapshot.team.config
        change = snapshot.get(ProjectChange, turn.change)
        below = snapshot.get(ProjectChange, change.stacked_on) if change else None
    if change is None:
        raise BadInput(f"The record of change {turn.change} is gone.", "Restore it from git's history.")
    settings = membership.settings_of(config, change.project)
    if change.head:
        clones.bring(workspace, config, change)
        start, head = change.start, change.head
    elif below and below.head:
        clones.bring(workspace, config, below)
        start = head = below.head
    else:
        start = head = latest_base(workspace, config, change.project)
    clones.bring_large_files(workspace, config, change.project, head)
    objects = clones.clone_of(workspace, change.project).objects
    home = project_home(workspace.repo.common, change.project)
    return Site(objects, change.project, settings, home, start, head, change.conflicts)


def latest_base(workspace: Workspace, config: Config, project: str) -> str:
    try:
        return clones.fetch_base(workspace, config, project)
    except Offline as error:
        known = clones.clone_of(workspace, project).fetched(config.projects[project].base)
        if known is None:
            raise
        workspace.warn(f"{error.message} The change starts from the base as it was last seen.")
        return known


def copy_files(source: Objects, target: Objects, entries: Iterable[TreeEntry | None]) -> None:
    """Between the workspace, which has the shelf, and a project's clone."""
    for entry in entries:
        if entry is None or entry.mode in (FOLDER, GITLINK) or target.has(entry.oid):
            continue
        if blobs.write(target, Blob(source, entry.oid).pieces()) != entry.oid:
            raise BadInput(
                "The workspace and the project name their objects by different hashes, so no work can be shelved.",
                "Make the workspace a repository with the project's object format.",
            )
