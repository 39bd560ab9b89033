"""Which project a task is on, and which change it opens or belongs to."""

import re

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol.formats.text import derived_id, fold, listed, one_line
from covey.protocol.layout import CONFIG
from covey.protocol.projects import lanes
from covey.protocol.projects.change import ProjectChange
from covey.protocol.settings.config import Config
from covey.protocol.settings.projects import WORKSPACE, Project
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import Task
from covey.translation import later

_MARKED = re.compile(r"(?<!\S)#(\w(?:[\w.-]*\w)?)|\[(\w[\w.-]*)\]")


def _known(config: Config, typed: str) -> str | None:
    return next((name for name in (*config.projects, WORKSPACE) if fold(name) == fold(typed.strip())), None)


def spelled_out(config: Config, typed: str) -> str:
    """The project's name as `covey.yaml` has it, or `WORKSPACE`. Raises `BadInput`."""
    name = _known(config, typed)
    if name is None:
        names = listed(list(config.projects))
        hint = later("It has {names}.", names=names) if names else later("Add it under `projects:`.")
        raise BadInput(later("{config} has no project `{typed}`.", config=CONFIG, typed=one_line(typed, 40)), hint)
    return name


def settings_of(config: Config, project: str) -> Project:
    """Raises `BadInput` for a project that has been removed."""
    if project not in config.projects:
        raise BadInput(f"{CONFIG} has no project `{project}`.", "Add it under `projects:` again.")
    return config.projects[project]


def marked_in(config: Config, text: str) -> str:
    """The one project that the text's first line names as `#shop` or `[shop]`, which may be `WORKSPACE`."""
    marks = _MARKED.findall(text.strip().partition("\n")[0])
    names = {_known(config, hashed or bracketed) for hashed, bracketed in marks} - {None}
    return (names.pop() or "") if len(names) == 1 else ""


def without_mark(config: Config, title: str) -> str:
    """The mark is for covey, and has no place in the project's history."""
    plain = _MARKED.sub(lambda mark: "" if _known(config, mark[1] or mark[2]) else mark[0], title)
    return " ".join(plain.split()) or title


def default_for(config: Config, text: str) -> str:
    """The project of work that is given none. Nothing if there are no projects, or several to choose from."""
    if not config.projects:
        return ""
    return marked_in(config, text) or (next(iter(config.projects)) if len(config.projects) == 1 else "")


def chosen(snapshot: Snapshot, task: Task) -> str:
    """What the task works on: a project, `WORKSPACE`, an unknown name, or nothing if it has yet to be told."""
    config = snapshot.team.config
    change = snapshot.get(ProjectChange, task.change) if task.change else None
    if change:
        return change.project
    if not config.projects:  # other task trackers have a `project:` too
        return WORKSPACE
    if task.project:
        return _known(config, task.project) or task.project
    if task.turn:  # it began before the team had projects
        return WORKSPACE
    role = snapshot.team.find(task.role or snapshot.team.lead)
    # An outside title is a stranger's, and must not choose where the work is done.
    title = "" if task.key else task.title
    if role and role.runtime is Runtime.ATTACHED:
        return marked_in(config, title) or WORKSPACE
    is_for_lead = role is not None and role.name == snapshot.team.lead
    return default_for(config, title) or (WORKSPACE if is_for_lead else "")


def project_of(snapshot: Snapshot, task: Task) -> str:
    """The task's project, or nothing if it is on none."""
    name = chosen(snapshot, task)
    return "" if name == WORKSPACE else name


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


def refuse_attached(role: Role | None, project: str) -> None:
    if role and role.runtime is Runtime.ATTACHED and project not in ("", WORKSPACE):
        raise BadInput(
            later(
                "{role} is an attached role. It works in the workspace's checkout, so it cannot work on the "
                "project {project}.",
                role=role.name,
                project=project,
            ),
            later("Give the work to a role that covey starts, or name the project `{name}`.", name=WORKSPACE),
        )


def checked_project(snapshot: Snapshot, task: Task) -> str:
    """The task's `project`, spelled out. Refuses a new one that could never work."""
    config = snapshot.team.config
    stored = snapshot.get(Task, task.id) if task.path else None
    if not task.project or (stored and (stored.project, stored.role) == (task.project, task.role)):
        return task.project
    name = spelled_out(config, task.project)
    if stored and stored.turn and name != chosen(snapshot, stored):
        raise BadInput(f"Task {task.id} has begun on {chosen(snapshot, stored)}.", f"Add a new task for {name}.")
    if not task.change:  # one that is passed on inside a change is filed, and waits with the reason
        refuse_attached(snapshot.team.find(task.role or snapshot.team.lead), name)
    return name if config.projects else ""


def placed(snapshot: Snapshot, task: Task, source: Task) -> Task:
    """A new task with its project and change. `source` is the task whose work it goes on with.

    Such work stays in its change unless it names a project, which gives it a change of its own.
    """
    if task.project or task.change or not snapshot.team.config.projects:
        return task
    if marked_in(snapshot.team.config, "" if task.key else task.title) not in ("", source.project):
        return task
    # A source that has not begun will open the change that has its id.
    change = source.change or change_id(snapshot, source)
    return replace(task, project=project_of(snapshot, source), change=change) if change else task


def following(snapshot: Snapshot, task: Task) -> Task:
    """A new task about the same issue as an earlier one joins that one's change."""
    earlier = snapshot.get(Task, task.follows) if task.key and task.follows and not task.change else None
    project = project_of(snapshot, earlier) if earlier else ""
    if earlier is None or not project or task.project not in ("", project):
        return task
    return replace(task, project=project, change=change_id(snapshot, earlier))
