"""The part of `init` that follows the first commit: fitting the team to its projects, or to the code beside it."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from covey.engine.workspace import Workspace
from covey.operations import fitting
from covey.operations.fitting import Fitting
from covey.operations.project_entries import NewProjects
from covey.teams import projects

Show = Callable[[str], None]


class FittedCode(NamedTuple):
    code: list[Fitting]
    notes: list[str]
    has_new_settings: bool


def _opened(root: Path, show: Show) -> Workspace:
    return Workspace(root, warn=lambda text: show(f"{text}\n"))


def to_projects(root: Path, new: NewProjects, show: Show) -> FittedCode:
    with _opened(root, show) as workspace:
        were_added = workspace.write(new.add_to)
        notes = list(dict.fromkeys(new.notes))
        with workspace.read() as snapshot:
            planner = snapshot.team.find("planner")
            if planner and "/plans/" in planner.writes:
                notes.append("The planner would write its plans into the project. `covey upgrade` changes that.")
            if snapshot.entry(projects.SCRIPT):
                notes.append(f"{projects.SCRIPT} also runs on the work in each project.")
        return FittedCode([fitting.fit(workspace, name, show) for name in new.names], notes, were_added)


def to_own_code(root: Path, show: Show) -> FittedCode:
    """The repository's commands take the place of the test script, if they work."""
    with _opened(root, show) as workspace:
        found = fitting.fit(workspace, "", show)
    tests = projects.detect(root)
    if found.test or tests is None:
        return FittedCode([found], [], True)
    note = (
        f"Code lands only if {tests.name} passes ({projects.SCRIPT}). The tests run in a sandbox with no network; "
        f"`reads:` in {projects.BUILDER} names what else they may read."
    )
    return FittedCode([], [*found.notes, note], False)
