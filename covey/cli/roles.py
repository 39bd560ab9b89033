"""`covey role`, and the command with which a role reads a skill."""

from pathlib import Path
from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import As, Json, RoleName

app = options.group()
role_app = options.group()
app.add_typer(role_app, name="role", help="Add, list and change roles.")

RoleSettings = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="KEY=VALUE",
        show_default=False,
        help="Settings. Separate a list's items with commas. KEY= removes a setting.",
    ),
]
Instructions = Annotated[
    str, typer.Option(metavar="TEXT", show_default=False, help="What the role is told; `-` reads standard input.")
]


@role_app.command()
def add(
    name: Annotated[str, typer.Argument(show_default=False, help="One word.")],
    settings: RoleSettings = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="A Claude Code subagent's file, or a role's.")
    ] = None,
    instructions: Instructions = "",
) -> None:
    """Add a role and commit it. It uses the lead's runtime and model, unless you set others.

    Example: `covey role add reviewer --from .claude/agents/code-reviewer.md`
    """
    from covey.operations import roles
    from covey.operations.views import role_view

    told = terminal.text_or_stdin(instructions)
    added = roles.add(terminal.workspace(), name, source=source, settings=settings or (), instructions=told)
    terminal.tell("\n".join(role_view.changed(added)))


@role_app.command("list")
def list_(json: Json = False) -> None:
    """List the roles, with what each runs on and may change.

    Example: `covey role list`
    """
    from covey.operations import roles
    from covey.operations.views import role_view

    found = roles.listed(terminal.workspace())
    if json:
        terminal.show_json(found)
        return
    if not found:
        terminal.tell("There are no roles yet. `covey role add NAME` adds one.")
        return
    terminal.table(role_view.rows(found))
    for role in found:
        for remark in role_view.remarks(role):
            terminal.tell(remark)


@role_app.command("set")
def set_(name: RoleName, settings: RoleSettings = None, instructions: Instructions = "") -> None:
    """Change a role's settings and commit that. The rest of its file stays as it is.

    Example: `covey role set reviewer model=opus writes=reports/ skills=pdf`
    """
    from covey.operations import roles
    from covey.operations.views import role_view

    changed = roles.set_(terminal.workspace(), name, settings or (), terminal.text_or_stdin(instructions))
    terminal.tell("\n".join(role_view.changed(changed)))


@app.command()
def skill(
    name: str,
    file: Annotated[str, typer.Argument(show_default=False, help="Another file in its folder.")] = "",
    page: Annotated[int, typer.Option(metavar="N", help="Which page of it.")] = 1,
    as_role: As = "",
) -> None:
    """Read one of your skills. The brief lists them.

    Example: `covey skill pdf forms.md`
    """
    from covey.cli.role_verbs import perform

    terminal.show(perform("skill", as_role, name=name, file=file, page=page))
