"""The report of the night."""

from covey.operations import report_page
from covey.operations.report import MorningReport
from covey.operations.views.spans import Span, table


def overview(report: MorningReport) -> list[Span]:
    view = [Span(report_page.headline(report), "bold")]
    for number, section in enumerate(report_page.sections(report)):
        lists_needs = number == 0 and bool(report.needs)
        view.append(Span(f"\n{section.title}", "yellow" if lists_needs else "cyan"))
        if section.header:
            view += table([section.header, *section.rows], "  ")
        else:
            view.append(Span("\n".join("  - " + "\n    ".join(row) for row in section.rows)))
        if section.left_out:
            view.append(Span(f"  {report_page.left_out(section)}", "dim"))
    return view
