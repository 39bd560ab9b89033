"""What this machine last found when it prepared a project. Without a note, the next turn finds out."""

from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec.structs import replace

from covey.engine.workspace import Workspace
from covey.protocol.projects import membership
from covey.protocol.settings.config import Config
from covey.protocol.settings.recipe import Recipe
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import Task
from covey.store.repo_paths import digest


class Health(msgspec.Struct, frozen=True):
    settings: str = ""
    """A digest of those that it was found with."""
    at: datetime | None = None
    problem: str = ""
    """Why no turn can start, with the remedy."""
    tests: str = ""
    """What is wrong with the tests on the base."""


def recipes(config: Config) -> dict[str, Recipe]:
    """By project. That of the workspace's own files has no name."""
    return {**config.projects, **({"": config.work_tree} if config.work_tree else {})}


def title(project: str) -> str:
    return f"the project {project}" if project else "this repository"


def setting(project: str, name: str) -> str:
    return f"`projects.{project}.{name}`" if project else f"`work_tree.{name}`"


def read(workspace: Workspace, config: Config, project: str) -> Health:
    with suppress(msgspec.ValidationError):
        health = msgspec.convert(workspace.repo.local.load(f"health/of-{project}"), Health)
        if health.settings == digest(recipes(config).get(project)):
            return health
    return Health()


def note(
    workspace: Workspace, config: Config, project: str, *, problem: str | None = None, tests: str | None = None
) -> None:
    """What is `None` stays as it was."""
    before = read(workspace, config, project)
    health = replace(before, settings=digest(recipes(config).get(project)))
    if problem is not None:
        health = replace(health, problem=problem, at=workspace.now())
    if tests is not None:
        health = replace(health, tests=tests)
    if health != before:
        workspace.repo.local.save(f"health/of-{project}", msgspec.to_builtins(health))


def problems(workspace: Workspace, config: Config) -> list[str]:
    return list(filter(None, (read(workspace, config, project).problem for project in recipes(config))))


def obstacle(workspace: Workspace, snapshot: Snapshot, role: Role, task: Task | None) -> str | None:
    """Why this machine cannot prepare or check the task's work tree."""
    config = snapshot.team.config
    if task is None or role.runtime is Runtime.ATTACHED or not (config.projects or config.work_tree):
        return None
    project = membership.project_of(snapshot, task)
    recipe = recipes(config).get(project)
    if recipe and role.writes and recipe.has_commands:
        from covey.sandbox import confinement

        missing = confinement.unready(confinement.for_check(role, only_reads=False))
        if missing:
            return str(missing)
    return read(workspace, config, project).problem or None
