"""An issue as it read when someone with write access labelled it. Its writer can edit it afterwards."""

from collections.abc import Callable
from itertools import pairwise

from msgspec.structs import replace

from covey.outside.forge_types import Issue, User
from covey.outside.pulls.host import PullHost
from covey.outside.pulls.shapes import HistoryItem

MaySteer = Callable[[User | None], bool]


def as_labelled(host: PullHost, issue: Issue, labelling: HistoryItem, may_steer: MaySteer) -> Issue | None:
    """With later edits up to the first by someone who may not steer. `None` if the forge does not give that text."""
    if issue.updated_at <= labelling.created_at or may_steer(issue.user):
        return issue
    # The issue was read before its history, so any edit that it shows is in that.
    body = _body(host, issue, labelling, may_steer)
    if body is None:
        return None
    later = [each for each in host.renamings(issue.number) if each.id > labelling.id]
    unapproved = [each for each in later if not may_steer(each.user)]
    title = min(unapproved, key=lambda each: each.id).old_title if unapproved else issue.title
    return replace(issue, title=title, body=body)


def _body(host: PullHost, issue: Issue, labelling: HistoryItem, may_steer: MaySteer) -> str | None:
    versions = host.versions(issue.number)
    if versions is None:
        return None
    for before, edit in pairwise(versions):
        if edit.at >= labelling.created_at and not may_steer(edit.editor):
            return before.text
    return issue.body or ""
