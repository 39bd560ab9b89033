"""What the author is told who asks `undo`, `blame` or `log` about a project. They know only the workspace."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from covey.engine.history import file_history
from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.protocol.formats.text import one_line
from covey.protocol.settings.projects import Project
from covey.store.git.command import Git

Command = Literal["undo", "blame", "log"]

_TAKING_BACK = (
    "To take work back, add a task with `covey task add --change ID`, or run `covey change drop ID`; "
    "`covey change list` has the ids. Revert merged work with git."
)


@contextmanager
def explained(workspace: Workspace, command: Command, files: Sequence[Path], id: str = "") -> Iterator[None]:
    """Replaces a refusal if `id` is a project's commit, or else one of the absolute `files` is only a project's."""
    try:
        yield
    except BadInput:
        with workspace.read() as snapshot:
            projects = snapshot.team.config.projects
            tip = snapshot.commit
        for name, project in projects.items():
            if _has_commit(workspace, name, id):
                raise _refusal(command, name, f"Commit {id}", f"git show {id}") from None
            for file in (each for each in files if "\0" not in str(each)):
                path = _in_checkout(workspace, project, file) or _in_clone(workspace, name, tip, file)
                if path:
                    shown = one_line(path)
                    raise _refusal(command, name, shown, f"git {command} -- {shlex.quote(shown)}") from None
        raise


def _refusal(command: Command, project: str, what: str, with_git: str) -> BadInput:
    looking = (
        f"Run `{with_git}` in the project's checkout. For work that is not merged, `covey change list` names the "
        "branches, and `covey change show ID` has the commits and the diff."
    )
    return BadInput(
        f"{what} belongs to the project {project}, and `covey {command}` is for the workspace's own files.",
        _TAKING_BACK if command == "undo" else looking,
    )


def _in_checkout(workspace: Workspace, project: Project, file: Path) -> str:
    checkout = Path(os.path.realpath(workspace.root / os.path.expanduser(project.repo)))
    place = Path(os.path.realpath(file))
    is_projects = place.is_relative_to(checkout) and not workspace.root.is_relative_to(checkout)
    return place.relative_to(checkout).as_posix() if is_projects else ""


def _in_clone(workspace: Workspace, project: str, tip: str, file: Path) -> str:
    """The path, if some commit of the project has it and the workspace never had."""
    place = Path(os.path.normpath(file))
    if not place.is_relative_to(workspace.root) or os.path.lexists(place):
        return ""
    path = place.relative_to(workspace.root).as_posix()
    git = _git(workspace, project)
    is_known = git and git.line("rev-list", "-1", "--all", "--", path)
    return path if is_known and not file_history.spelled(workspace, tip, path) else ""


def _has_commit(workspace: Workspace, project: str, id: str) -> bool:
    git = _git(workspace, project) if re.fullmatch("[0-9a-f]{7,40}", id) else None
    return bool(git and git.line("rev-list", "-1", "--ignore-missing", id, "--"))


def _git(workspace: Workspace, project: str) -> Git | None:
    """In this machine's clone of the project, if it has one."""
    from covey.engine.projects import clones
    from covey.store.projects.clone import clone_folder

    return clones.clone_of(workspace, project).git if clone_folder(workspace.repo, project).is_dir() else None
