"""`covey doctor` and `covey schema`."""

import msgspec
import typer

from covey.cli import options, terminal
from covey.cli.options import Json
from covey.cli.terminal import show
from covey.protocol.formats.text import counted

app = options.group()

_LISTED = 20
_TITLES = {
    "git": "git and the remote",
    "files": "Files",
    "settings": "Settings and permissions",
    "machine": "Keys, programs and the sandbox",
    "work": "Backlog and history",
}


@app.command()
def doctor(json: Json = False) -> None:
    """Find what stops the team or is going badly, each with its remedy. Calls no model and changes nothing.

    It checks git, the remote, every workspace file as it is saved, permissions, keys, programs, the sandbox and the
    latest turns. Exits 1 if something stops work; warnings alone exit 0.

    Example: `covey doctor`
    """
    from covey.operations.doctor import examine
    from covey.operations.doctor.finding import Area, Level

    report = examine(terminal.workspace_folder(), terminal.actor())
    listed = [{"area": area, **msgspec.structs.asdict(one)} for area, findings in report.items() for one in findings]
    errors = len([finding for finding in listed if finding["level"] is Level.ERROR])
    if json:
        terminal.show_json({"ok": not errors, "checked": list(report), "findings": listed})
        raise typer.Exit(1 if errors else 0)
    for area in Area:
        findings = report.get(area)
        if not findings:
            show(
                f"{_TITLES[area]}: {'fine' if area in report else 'not checked'}", "green" if area in report else "dim"
            )
            continue
        show(_TITLES[area], "bold")
        for finding in findings[:_LISTED]:
            show(f"  {finding.level}: {finding.text}", "red" if finding.level is Level.ERROR else "yellow")
            show(f"    {finding.remedy}")
        if len(findings) > _LISTED:
            show(f"  and {len(findings) - _LISTED} more: `covey doctor --json`")
    warnings = len(listed) - errors
    show(f"\n{counted(errors, 'error')}, {counted(warnings, 'warning')}.")
    raise typer.Exit(1 if errors else 0)


@app.command()
def schema() -> None:
    """Print the JSON Schema of covey.yaml, for an editor.

    Example: `covey schema > covey.schema.json`
    """
    from covey.protocol.settings.schema import schema_text

    show(schema_text(), end="")
