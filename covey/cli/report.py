"""`covey report`."""

from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.cli.options import Json
from covey.cli.terminal import show

app = options.group()


@app.command("report")
def report_command(
    since: Annotated[
        str, typer.Option(metavar="WHEN", show_default=False, help="12h, 22:00 or 2027-03-01; 24h if left out.")
    ] = "",
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    json: Json = False,
) -> None:
    """Sum up the last 24 hours: what needs you, what was delivered, what stalled and what it cost.

    Example: `covey report --since 22:00`
    """
    from covey.operations import report, report_page
    from covey.operations.views import report_view
    from covey.translation import ENGLISH, speaking

    workspace = terminal.workspace()
    with speaking(ENGLISH if json else report.language(workspace)):
        found = report.report(workspace, since)
        if json:
            terminal.show_json(found)
        elif markdown:
            show(report_page.markdown(found), end="")
        else:
            terminal.show_view(report_view.overview(found))
