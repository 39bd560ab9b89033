"""What the report and the author are told of failures that were not the work's fault."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from covey.checks.guard import Guard
from covey.checks.suite import CheckReport, with_findings
from covey.checks.testing import wording
from covey.checks.testing.fault import AtFault, Ruling
from covey.engine.preparing import health
from covey.engine.preparing.experience import PastRuns
from covey.engine.workspace import Workspace
from covey.protocol.alerts import notice
from covey.protocol.snapshot import Draft


def with_rulings(report: CheckReport, rulings: Mapping[str, Ruling], guard: Guard) -> CheckReport:
    """Work that a check could say nothing about costs no repair, but does not land without the author."""
    excused = {check: ruling for check, ruling in rulings.items() if ruling.fault is not AtFault.WORK}
    told = [wording.result(check, ruling) for check, ruling in excused.items() if _is_remarkable(ruling)]
    unjudged = [wording.result(check, ruling) for check, ruling in excused.items() if ruling.fault is AtFault.UNKNOWN]
    needs_approval = " ".join(filter(None, [report.needs_approval, *unjudged]))
    return with_findings(replace(report, tested=" ".join(told), needs_approval=needs_approval), [], guard)


def _is_remarkable(ruling: Ruling) -> bool:
    return bool(ruling.old or ruling.flaky) or ruling.fault is AtFault.UNKNOWN


def tell_author(workspace: Workspace, project: str, rulings: Mapping[str, Ruling]) -> None:
    """Each test is named once, however many turns meet it."""
    texts = list(_news(PastRuns(workspace.repo.local, project), health.title(project), rulings))

    def change(draft: Draft) -> None:
        for text in texts:
            notice.raise_once(draft, text)

    if texts:
        workspace.transact(change)


def _news(past: PastRuns, where: str, rulings: Mapping[str, Ruling]) -> Iterator[str]:
    for ruling in rulings.values():
        old = past.untold(ruling.old)
        if old:
            yield f"Tests of {where} fail without any role's work, and hold no work back: {wording.names(old)}."
        flaky = past.untold(ruling.flaky)
        if flaky:
            yield f"Tests of {where} failed in one run and passed in another: {wording.names(flaky)}."
