"""`covey doctor` and `covey schema`."""

import sys
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from covey.cli import options, terminal
from covey.cli.options import Json
from covey.cli.terminal import show
from covey.errors import CoveyError
from covey.protocol.formats.text import counted

if TYPE_CHECKING:
    from covey.operations.doctor import Report
    from covey.operations.doctor.live import TrialReport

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
def doctor(
    live: Annotated[bool, typer.Option("--live", help="Also try each model once, for a few cents.")] = False,
    json: Json = False,
) -> None:
    """Look for problems, and say how to fix each. Without --live it calls no model.

    It checks git, the remote, every workspace file as it is saved, permissions, keys, programs, the sandbox and the
    latest turns. Exits 1 if something stops work; warnings alone exit 0.

    Example: `covey doctor --live`
    """
    from covey.operations.doctor import examine
    from covey.operations.doctor.finding import Level

    report = examine(terminal.workspace_folder(), terminal.actor())
    listed = [{"area": area, **msgspec.structs.asdict(one)} for area, findings in report.items() for one in findings]
    errors = len([finding for finding in listed if finding["level"] is Level.ERROR])
    warnings = len(listed) - errors
    if not json:
        _show_findings(report)
    tried: list[TrialReport] = []
    if live:
        try:
            tried = _try_models(json)
        except CoveyError as error:
            terminal.complain(str(error))
            errors += 1
    errors += len([trial for trial in tried if not trial.ok])
    if json:
        shown = {"ok": not errors, "checked": list(report), "findings": listed}
        terminal.show_json(shown | {"live": tried} if live else shown)
    else:
        show(f"\n{counted(errors, 'error')}, {counted(warnings, 'warning')}.")
    raise typer.Exit(1 if errors else 0)


def _show_findings(report: "Report") -> None:
    from covey.operations.doctor.finding import Area, Level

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


def _try_models(json: bool) -> "list[TrialReport]":
    from covey.operations.doctor import live
    from covey.operations.views import trial_view

    workspace = terminal.workspace()
    trials = live.plan(workspace)
    sys.stdout.flush()
    terminal.tell(trial_view.price_notice(trials) if trials else "No role uses a model, so there is none to try.")
    tried = live.run(workspace, trials) if trials else []
    if not json:
        terminal.show_view(trial_view.render(tried))
    return tried


@app.command()
def schema() -> None:
    """Print the JSON Schema of covey.yaml, for an editor.

    Example: `covey schema > covey.schema.json`
    """
    from covey.protocol.settings.schema import schema_text

    show(schema_text(), end="")
