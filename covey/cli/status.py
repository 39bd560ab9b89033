"""`covey status`."""

from msgspec.structs import replace

from covey.cli import options, terminal
from covey.cli.options import Json
from covey.operations.status import status
from covey.operations.views import status_view

app = options.group()


@app.command("status")
def status_command(json: Json = False) -> None:
    """What waits for you, who has the keyboard and since when, and what is next.

    Example: `covey status --json`
    """
    workspace = terminal.workspace()
    found = status(workspace)
    if json:
        terminal.show_json(found)
    else:
        terminal.show_view(status_view.overview(replace(found, now=workspace.local_now())))
