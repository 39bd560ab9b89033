"""Which project a task is on, and which change it opens or belongs to."""

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol.formats.text import derived_id, fold, listed, one_line
from covey.protocol.layout import CONFIG, DISPATCHER
from covey.protocol.projects import lanes
from covey.protocol.projects.change import ChangeState, ProjectChange, branch_name
from covey.protocol.settings.config import Config
from covey.protocol.settings.projects import WORKSPACE, Project
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import dependencies
from covey.protocol.tasks.task import Task


def spelled_out(config: Config, typed: str) -> str:
    """The project's name as `covey.yaml` has it, or `WORKSPACE`. Raises `BadInput`."""
    for name in (*config.projects, WORKSPACE):
        if fold(name) == fold(typed.strip()):
            return name
    hint = f"Its projects are {listed(list(config.projects))}." if config.projects else "Add it under `projects:`."
    raise BadInput(f"{CONFIG} has no project `{one_line(typed, 40)}`.", hint)


def settings_of(config: Config, project: str) -> Project:
    """Raises `BadInput` for a project that has been removed."""
    if project not in config.projects:
        raise BadInput(f"{CONFIG} has no project `{project}`.", "Add it under `projects:` again.")
    return config.projects[project]


def project_of(snapshot: Snapshot, task: Task) -> str:
    """The task's project, or nothing if it works on the workspace. A name that is unknown is returned as it is."""
    change = snapshot.get(ProjectChange, task.change) if task.change else None
    if change:
        return change.project
    projects = snapshot.team.config.projects
    if not task.project:
        # A task that began in the workspace has its work there, even if a project was added since.
        return next(iter(projects)) if len(projects) == 1 and not task.turn else ""
    if fold(task.project) == WORKSPACE or not (projects or task.change):
        return ""
    return next((name for name in projects if fold(name) == fold(task.project)), task.project)


def change_id(snapshot: Snapshot, task: Task) -> str:
    """The change that the task's next turn is in, which that turn may have to open. Nothing for the workspace."""
    if not project_of(snapshot, task):
        return ""
    id = task.change or task.id
    change = snapshot.get(ProjectChange, id)
    while change and change.has_ended:  # its tasks start another together if they are opened again
        id = derived_id(f"after change {id}")
        change = snapshot.get(ProjectChange, id)
    return id


def in_lane(snapshot: Snapshot, role: Role, task: Task | None) -> Role:
    """The role as it works on the task. In a change it has the change's lane, and its `writes` apply to the project."""
    change = change_id(snapshot, task) if task else ""
    return replace(role, lane=lanes.of_change(change)) if change else role


def placed(snapshot: Snapshot, task: Task, source: Task | None) -> Task:
    """A new task with its project and change. `source` is the task that it was passed on from.

    Work that is passed on stays in its change unless it names a project, which gives it a change of its own.
    """
    config = snapshot.team.config
    if task.project and not task.change:
        return replace(task, project=spelled_out(config, task.project))
    if task.change or not config.projects:
        return task
    source = source or _continued(snapshot, task)
    if source and source.change:
        return replace(task, project=source.project, change=source.change)
    return replace(task, project=source.project) if source else task


def _continued(snapshot: Snapshot, task: Task) -> Task | None:
    """The task whose work it goes on with: an earlier step, one about the same issue, or one that handed over."""
    if task.follows and (task.key or task.owner == DISPATCHER):
        return snapshot.get(Task, task.follows)
    return None


def enter(draft: Draft, task: Task, id: str) -> Task:
    """For a claim: open the change if need be. Returns the task as a part of it, still to be saved."""
    project = project_of(draft, task)
    change = draft.get(ProjectChange, id)
    if change is None:
        draft.put(ProjectChange(id=id, project=project, title=task.title, branch=branch_name(id, task.title)))
    elif change.state is ChangeState.EMPTY:
        draft.put(replace(change, state=ChangeState.OPEN))
    return replace(task, project=project, change=id)


def predecessors(snapshot: Snapshot, task: Task) -> list[ProjectChange]:
    """The other changes to its project that the task comes `after`, and that are not merged."""
    project = project_of(snapshot, task)
    others = (dependencies.resolve(snapshot, link) for link in task.after)
    ids = dict.fromkeys(other.change for other in others if other and other.change not in ("", task.change))
    found = (snapshot.get(ProjectChange, id) for id in ids)
    return [change for change in found if change and change.project == project and change.state is ChangeState.OPEN]
