"""Beads: `.beads/issues.jsonl`, or what `bd export` and `bd list --json` print."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from covey.protocol.formats.text import one_line
from covey.protocol.task_imports.item import BacklogItem, OtherBacklog, sections
from covey.protocol.tasks import task_words

_BLOCKING = ("blocks", "waits-for")
_NO_WORK = ("message", "event", "agent", "role", "rig")


class _Dependency(msgspec.Struct):
    depends_on_id: str = ""
    type: str = "blocks"
    id: str = ""
    dependency_type: str = ""
    """`bd show` lists the issue that is depended on, with this and its `id`."""


class _BeadComment(msgspec.Struct):
    author: str | None = None
    text: str | None = None


class _Bead(msgspec.Struct):
    id: str
    title: str
    description: str | None = None
    design: str | None = None
    acceptance_criteria: str | None = None
    notes: str | None = None
    status: str | None = None
    priority: int | str | None = None
    issue_type: str | None = None
    assignee: str | None = None
    defer_until: str | None = None
    dependencies: list[_Dependency | str] | None = None
    comments: list[_BeadComment] | None = None
    ephemeral: bool = False
    pinned: bool = False
    is_template: bool = False

    def links(self, *kinds: str) -> list[str]:
        listed = (_Dependency(each) if isinstance(each, str) else each for each in self.dependencies or ())
        return [each.depends_on_id or each.id for each in listed if (each.dependency_type or each.type) in kinds]


def _status(bead: _Bead, now: datetime) -> str:
    status = bead.status or "open"
    if task_words.standing(status) not in (task_words.Standing.OPEN, task_words.Standing.STARTED):
        return status
    if (
        bead.links("conditional-blocks") or bead.issue_type == "gate"
    ):  # it waits for a failure, or for something outside
        return "waiting"
    with suppress(ValueError):
        if datetime.fromisoformat(bead.defer_until or "").timestamp() > now.timestamp():
            return "deferred"
    return "pinned" if bead.pinned else status


def _item(bead: _Bead, now: datetime) -> BacklogItem:
    comments = "\n\n".join(f"{each.author or 'Someone'}: {each.text}" for each in bead.comments or () if each.text)
    parts = {"Design": bead.design, "Acceptance criteria": bead.acceptance_criteria, "Notes": bead.notes}
    return BacklogItem(
        id=bead.id,
        title=bead.title,
        body=sections([("", bead.description), *parts.items(), ("Comments", comments)]),
        status=_status(bead, now),
        priority=task_words.priority(f"p{bead.priority}") or task_words.priority(str(bead.priority)) or 5,
        assignee=bead.assignee or "",
        after=tuple(bead.links(*_BLOCKING)),
        parent=next(iter(bead.links("parent-child")), ""),
    )


def read(records: Iterable[tuple[str, Any]], now: datetime) -> OtherBacklog:
    """`records` holds each issue with the place where it stands. Of two with one id, the later counts."""
    items = {}
    remarks = []
    for place, record in records:
        if isinstance(record, dict) and (record.get("_type", "issue") != "issue" or "_schema" in record):
            continue
        try:
            bead = msgspec.convert(record, _Bead, strict=False)
        except msgspec.ValidationError as error:
            remarks.append(f"{place}: left out, since it is no issue of Beads. {one_line(str(error))}.")
            continue
        if not (bead.ephemeral or bead.is_template or bead.issue_type in _NO_WORK):
            items[bead.id] = _item(bead, now)
    return OtherBacklog("Beads", list(items.values()), remarks=tuple(remarks))
