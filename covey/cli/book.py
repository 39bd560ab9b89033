"""`covey book`."""

import typer

from covey.cli import book_build, options, terminal
from covey.cli.options import Json

app = options.group()
book_app = options.group()
app.add_typer(book_app, name="book", invoke_without_command=True, no_args_is_help=False)


@book_app.callback()
def book(context: typer.Context, json: Json = False) -> None:
    """Show each chapter, and whether its fact check, review, translations and build are up to date.

    Example: `covey book`
    """
    if context.invoked_subcommand:
        return
    from covey.operations import book_state
    from covey.operations.views import book_state_view

    workspace = terminal.workspace()
    state = book_state.state(workspace)
    if json:
        terminal.show_json(state)
    else:
        terminal.show_view(book_state_view.overview(state, workspace.local_now()))


@book_app.command()
def update(json: Json = False) -> None:
    """Queue the fact checks and translations that are out of date. `covey dispatch` runs them, one after the other.

    Example: `covey book update`
    """
    from covey.operations import book_state
    from covey.operations.views import book_state_view

    outcome = book_state.update(terminal.workspace())
    if json:
        terminal.show_json(outcome)
    else:
        terminal.show_view(book_state_view.updated(outcome))


book_app.command()(book_build.build)
