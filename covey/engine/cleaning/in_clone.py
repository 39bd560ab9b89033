"""What covey holds in one workspace's `.git`."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from covey.engine.cleaning.holdings import AFTER_CRASH, UNUSED, Cleaner, HoldingKind, Valuation, Worth
from covey.engine.cleaning.work_values import MAY_GO_ON, WorkValues
from covey.engine.projects import clones
from covey.engine.turns import run_log
from covey.engine.workspace import Workspace
from covey.protocol.projects.change import PROJECT_CLONES, ProjectChange
from covey.protocol.tasks.task import Task
from covey.protocol.turns.turn import open_turns
from covey.store.cleaning import folders, refs
from covey.store.git.objects import Objects
from covey.store.repo_paths import repo_at

_FILES_OF_TURNS = ("runs", "attached")
"""Each file in these is named for its turn, and stays after it only if a process died."""


def clean(workspace: Workspace, cleaner: Cleaner, values: WorkValues) -> None:
    _offer_refs(workspace, workspace.store.objects, cleaner, values)
    for folder in folders.inside(workspace.repo.common / PROJECT_CLONES):
        if folder.name.startswith("."):  # a clone that was being made or deleted
            valuation = cleaner.by_age(folders.last_changed([folder]), AFTER_CRASH, Worth.RECORD)
            cleaner.offer_files(HoldingKind.HELPER_FILES, valuation, workspace.root, folder, [folder])
        elif folders.is_folder(folder) and folders.is_folder(folder / ".git") and repo_at(folder):
            _offer_project(workspace, folder, cleaner, values)
    _offer_local_files(workspace, cleaner, values)


def _offer_refs(workspace: Workspace, objects: Objects, cleaner: Cleaner, values: WorkValues) -> Worth:
    """Returns the highest worth among them."""
    groups = defaultdict(list)
    for ref in refs.of_turns(objects):
        kind = HoldingKind.KEPT_WORK
        valuation = values.of_turn(ref.turn, ref.made)
        if valuation.worth < Worth.NEEDED and values.has_only_ignored_files(ref):
            kind = HoldingKind.IGNORED_FILES
            valuation = Valuation(min(valuation.worth, Worth.REPLACEABLE))
        groups[kind, valuation].append(ref)
    for (kind, valuation), group in groups.items():
        # Repacking a large repository takes minutes, so a dispatcher leaves that to git's housekeeping.
        free = partial(refs.delete, objects, group, repack=cleaner.up_to > Worth.EXPIRED)
        measure = partial(refs.disk_size, objects, group)
        cleaner.offer(kind, valuation, workspace.root, objects.repo.common, measure, free)
    return max((valuation.worth for _, valuation in groups), default=Worth.EXPIRED)


def _offer_project(workspace: Workspace, folder: Path, cleaner: Cleaner, values: WorkValues) -> None:
    objects = clones.clone_of(workspace, folder.name).objects
    last_used = folders.last_changed(folders.inside(objects.folder))
    earlier = len(cleaner.holdings)
    of_refs = _offer_refs(workspace, objects, cleaner, values)
    counted = sum(holding.size for holding in cleaner.holdings[earlier:] if cleaner.only_looks or not holding.goes)
    why = "it holds kept work" if of_refs is Worth.NEEDED else ""
    why = _why_clone_is_needed(workspace, folder.name) or why
    # The branches of merged changes may be gone, so `covey log` can have nowhere else to find their commits.
    worth = Worth.NEEDED if why else max(of_refs, cleaner.by_age(last_used, UNUSED, Worth.RECORD).worth)

    def free() -> None:
        objects.close()
        # Half a clone must never be taken for a whole one.
        doomed = folder.with_name(f".{folder.name}")
        folders.delete([doomed])
        folders.delete([folder.rename(doomed)])

    def measure() -> int:
        return max(0, folders.disk_size([folder]) - counted)

    cleaner.offer(HoldingKind.PROJECT_CLONE, Valuation(worth, why), workspace.root, folder, measure, free)


def _why_clone_is_needed(workspace: Workspace, project: str) -> str:
    with workspace.read() as snapshot:
        if project in snapshot.team.config.projects:
            return "the team works on this project"
        for change in snapshot.find(ProjectChange, key=f"project:{project}"):
            if change.head != change.pushed:
                return "it holds commits that were never pushed"
            if snapshot.count(Task, state=MAY_GO_ON, key=f"change:{change.id}"):
                return "a task on this project is unfinished or can be retried"
        return "a change's record may be one that cannot be read" if snapshot.problems() else ""


def _offer_local_files(workspace: Workspace, cleaner: Cleaner, values: WorkValues) -> None:
    state = workspace.repo.state
    transcripts = run_log.stored(workspace.repo)
    expired = set(run_log.expired(workspace.repo))
    with workspace.read() as snapshot:
        running = {turn.id for turn in open_turns(snapshot).values()}
    groups = defaultdict(list)
    for path in transcripts:
        if path.stem in running:
            groups[Valuation(Worth.NEEDED, "its turn has not ended")].append(path)
        else:
            groups[Valuation(Worth.EXPIRED if path in expired else Worth.RECORD)].append(path)
    for valuation, paths in groups.items():
        cleaner.offer_files(HoldingKind.TRANSCRIPTS, valuation, workspace.root, paths[0].parent, paths)
    for path in (path for name in _FILES_OF_TURNS for path in folders.inside(state / name)):
        valuation = values.of_turn(path.name.partition("-")[0], folders.last_changed([path]))
        if valuation.worth <= cleaner.up_to:
            cleaner.offer_files(HoldingKind.HELPER_FILES, valuation, workspace.root, state, [path])
    rest = [path for path in folders.inside(state) if path.name != run_log.FOLDER]
    cleaner.offer_files(
        HoldingKind.CACHE, Valuation(Worth.NEEDED, "every command reads it"), workspace.root, state, rest
    )
