"""`covey status`."""

from msgspec.structs import replace

from covey.cli import options, terminal
from covey.cli.options import Json
from covey.operations.status import status
from covey.operations.views import status_view

app = options.group()


@app.command("status")
def status_command(json: Json = False) -> None:
    """Show what waits for you, who is working, and what comes next.

    Example: `covey status --json`
    """
    workspace = terminal.workspace()
    found = status(workspace)
    if json:
        terminal.show_json(found)
    else:
        terminal.show_view(status_view.overview(replace(found, now=workspace.local_now())))
