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
    """The night on one page: what needs you, what was delivered, what stalled and what it cost.

    Example: `covey report --since 22:00`
    """
    from covey.operations import report, report_page

    found = report.report(terminal.workspace(), since)
    if json:
        terminal.show_json(found)
        return
    if markdown:
        show(report_page.markdown(found), end="")
        return
    show(report_page.headline(found), "bold")
    for number, section in enumerate(report_page.sections(found)):
        show(f"\n{section.title}", "yellow" if found.needs and number == 0 else "cyan")
        if section.header:
            terminal.table([section.header, *section.rows], "  ")
        else:
            show("\n".join("  - " + "\n    ".join(row) for row in section.rows))
        if section.left_out:
            show(f"  {report_page.left_out(section)}", "dim")
