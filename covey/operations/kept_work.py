"""Whether this clone has the kept work that a task names."""

from covey.engine.workspace import Workspace
from covey.protocol.tasks.task import Task


def is_here(workspace: Workspace, task: Task) -> bool:
    """It is not if it has expired, or if its turn ran in another clone."""
    if not task.kept:
        return False
    if not task.change:
        return bool(workspace.store.objects.resolve(task.kept))
    from covey.engine.projects import clones
    from covey.protocol.projects.change import ProjectChange
    from covey.store.projects.clone import clone_folder

    with workspace.look() as snapshot:
        change = snapshot.get(ProjectChange, task.change)
    if change is None or not clone_folder(workspace.repo, change.project).is_dir():
        return False
    return bool(clones.clone_of(workspace, change.project).objects.resolve(task.kept))
