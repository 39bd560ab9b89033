"""Arguments that several commands share, with their shell completion."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from covey.cli import terminal
from covey.errors import BadInput, CoveyError
from covey.protocol.layout import CHANNEL_VARIABLE, WORKSPACE_VARIABLE


def complete_role(incomplete: str) -> list[str]:
    with suppress(CoveyError), terminal.workspace().read() as snapshot:
        return [role.name for role in snapshot.team.roles if role.name.startswith(incomplete)]
    return []


def complete_task(incomplete: str) -> list[tuple[str, str]]:
    from covey.protocol.formats.text import one_line
    from covey.protocol.tasks.task import UNFINISHED, State, Task

    with suppress(CoveyError), terminal.workspace().read() as snapshot:
        rows = snapshot.rows(Task, state=() if incomplete else (*UNFINISHED, State.FAILED))
        return [(row.id, one_line(row.title, 50)) for row in rows if row.id.startswith(incomplete)][:200]
    return []


def follow_folder() -> None:
    """After `-C`. A role in a managed turn stays that role in its own workspace, and has no turn in any other."""
    own = os.environ.get(WORKSPACE_VARIABLE)
    if not (own and terminal.actor().in_managed_turn):
        os.environ.pop(WORKSPACE_VARIABLE, None)
    elif not _belongs_to(Path.cwd(), Path(own)):
        for name in (WORKSPACE_VARIABLE, CHANNEL_VARIABLE, "COVEY_ROLE", "COVEY_TASK", "COVEY_TURN"):
            os.environ.pop(name, None)


def _belongs_to(folder: Path, workspace: Path) -> bool:
    """Whether the folder is in one of the workspace's checkouts, or in a role's work tree."""
    from covey.store.repo_paths import find_repo, repo_at
    from covey.store.turns.tree_home import trees_home

    try:
        repo = find_repo(folder)
    except BadInput:
        return False
    own = repo_at(workspace)  # a sandbox hides it
    is_work_tree = repo.root.is_relative_to(trees_home().resolve())
    return is_work_tree or (own is not None and own.common.resolve() == repo.common.resolve())


def group() -> typer.Typer:
    return typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)


Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RoleName = Annotated[str, typer.Argument(autocompletion=complete_role, show_default=False, help="A role's name.")]
TaskId = Annotated[
    str, typer.Argument(metavar="ID", autocompletion=complete_task, help="A task's id, or its first characters.")
]
As = Annotated[
    str,
    typer.Option(
        "--as", metavar="ROLE", autocompletion=complete_role, show_default=False, help="Act as this attached role."
    ),
]


Attach = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE", help="A file for the role to read for this work. At most 10 files, of 10 MB together."
    ),
]


def refuse_attachments(files: list[Path] | None) -> None:
    """For a role, which might otherwise commit files that it may not write."""
    if files:
        raise BadInput("Only the author can attach files.", "Those of your task go with the work that you pass on.")


def role_option(help: str) -> Any:
    return typer.Option("--role", autocompletion=complete_role, show_default=False, help=help)
