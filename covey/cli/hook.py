"""`covey hook`."""

from pathlib import Path
from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.errors import Refused

app = options.group()
hook_app = options.group()
app.add_typer(hook_app, name="hook", help="Check commits that are made by hand.")


@hook_app.command()
def install() -> None:
    """Run the checks on every `git commit` in this clone.

    A role may then commit only in its turn. Existing hooks keep running.

    Example: `covey hook install`
    """
    from covey.operations import commit_hook

    terminal.tell(f"Installed as {commit_hook.install(terminal.workspace())}. `git commit --no-verify` skips it.")


@hook_app.command()
def uninstall() -> None:
    """Remove the hook, and leave everything as it was before.

    Example: `covey hook uninstall`
    """
    from covey.operations import commit_hook

    terminal.tell(
        "The hook is removed." if commit_hook.uninstall(Path(), terminal.actor()) else "The hook was not installed."
    )


@hook_app.command()
def run(
    message: Annotated[Path | None, typer.Argument(show_default=False, help="The file with the message.")] = None,
) -> None:
    """Check what is staged, as the hook does. Exits 4 if a check fails, and 3 if it is not the role's turn.

    The role is `COVEY_ROLE`, or the one whose tag starts the message. Without one, the commit is the author's.

    Example: `covey hook run .git/COMMIT_EDITMSG`
    """
    from covey.engine.turns.checking import findings_text
    from covey.operations import commit_hook
    from covey.store.commit_hook import leave_hook_environment

    index = leave_hook_environment()
    findings = findings_text(commit_hook.run(terminal.workspace(), index, message))
    if findings:
        terminal.show(findings)
        raise Refused("The checks refused the commit.", "Repair and stage it, then commit again.")
