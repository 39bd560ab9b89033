"""Getting a project's base and a change's commits into this machine's clone of the project."""

import os
import threading
from weakref import WeakKeyDictionary

from covey.engine.pulls.upstream import origin_of
from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.protocol.layout import CONFIG
from covey.protocol.projects.change import ProjectChange
from covey.protocol.projects.membership import settings_of
from covey.protocol.settings.config import Config
from covey.store.projects import large_files
from covey.store.projects.clone import ProjectClone
from covey.store.repo_paths import repo_at

_clones: WeakKeyDictionary[Workspace, dict[str, ProjectClone]] = WeakKeyDictionary()
_lock = threading.Lock()


def clone_of(workspace: Workspace, project: str) -> ProjectClone:
    """It may be empty: nothing is fetched."""
    with _lock:
        opened = _clones.setdefault(workspace, {})
        if project not in opened or not opened[project].repo.root.is_dir():
            opened[project] = ProjectClone(workspace.repo, project, workspace.store.network)
            workspace.store.other_objects.append(opened[project].objects)
        return opened[project]


def fetch_base(workspace: Workspace, config: Config, project: str) -> str:
    """The base's tip now. Raises `Offline` for a project that cannot be reached, and `BadInput` for a missing base."""
    settings = settings_of(config, project)
    base = settings.base
    origin = origin_of(workspace, config, project)
    clone = clone_of(workspace, project)
    checkout = repo_at(workspace.root / os.path.expanduser(settings.repo))
    clone.commit_as_in(checkout or workspace.repo)
    tip = clone.fetch(origin, base)
    if tip is None:
        raise BadInput(
            f"The project {project} has no branch `{base}` in {origin.shown}.",
            f"Set `projects.{project}.base` in {CONFIG} to the branch that changes start from.",
        )
    return tip


def bring(workspace: Workspace, config: Config, change: ProjectChange) -> ProjectClone:
    """The clone, with the change's head in it. The network is used only if this machine lacks something."""
    clone = clone_of(workspace, change.project)
    if not change.head or clone.objects.resolve(clone.head_ref(change.id)) == change.head:
        return clone
    if not clone.has(change.head):
        _gather(workspace, config, change, clone)
    clone.hold(change.id, change.head)
    return clone


def bring_large_files(workspace: Workspace, config: Config, project: str, commit: str) -> None:
    """For a commit that is to be laid out as a tree."""
    large_files.download(clone_of(workspace, project), origin_of(workspace, config, project), commit)


def _gather(workspace: Workspace, config: Config, change: ProjectChange, clone: ProjectClone) -> None:
    with workspace.read() as snapshot:
        below = snapshot.get(ProjectChange, change.stacked_on)
        # A later commit may have dropped a bundle, and then the branch has its objects.
        latest = snapshot.get(ProjectChange, change.id) or change
        bundles = {head: snapshot.content(snapshot.entry(latest.bundle_path(head))) for head in latest.bundles}
    if not clone.has(change.start):
        fetch_base(workspace, config, change.project)
    if below and not clone.has(change.start):
        bring(workspace, config, below)
    problem = ""
    for may_fetch in (False, True):
        if may_fetch:
            clone.fetch(origin_of(workspace, config, change.project), change.branch)
        try:
            for head, bundle in bundles.items():
                if not clone.has(head):
                    clone.unbundle(bundle.pieces() if bundle else ())
        except BadInput as error:
            problem = f" {error.message}"
        if clone.has(change.head):
            return
    raise BadInput(
        f"The commit {change.head[:12]} of change {change.id} is not on this machine, and the project "
        f"{change.project} no longer has what it builds on.{problem}",
        f"Restore the branch {change.branch} or the base's history, or run `covey change drop {change.id}`.",
    )
