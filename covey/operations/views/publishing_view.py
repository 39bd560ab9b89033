"""What publishing a change and taking issues came to."""

from collections.abc import Sequence

from covey.operations.publishing import Publication, TakenIssue
from covey.protocol.formats.text import counted, one_line


def publication(done: Publication) -> str:
    lines = []
    if done.pushed:
        lines.append(f"The branch {done.branch} in {done.project} has change {done.change}.")
    if done.url:
        lines.append(f"Its {'draft ' if done.draft else ''}pull request: {done.url}")
    if done.waits:
        lines.append(f"Change {done.change} is to be published. {done.waits}")
    return "\n".join(lines)


def taken(issues: Sequence[TakenIssue]) -> str:
    if not issues:
        return "No open issue fits."
    lines = [
        f"#{issue.number} {one_line(issue.title, 60)}: "
        + (f"task {issue.task}" if issue.task else f"passed over, {issue.passed_over}")
        for issue in issues
    ]
    return "\n".join([*lines, f"Took {counted(len([issue for issue in issues if issue.task]), 'issue')}."])
