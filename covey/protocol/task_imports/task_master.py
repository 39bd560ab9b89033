"""Task Master: `tasks.json`, with tags or without."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from covey.errors import BadInput
from covey.protocol.formats.text import one_line
from covey.protocol.task_imports.item import BacklogItem, OtherBacklog, sections
from covey.protocol.tasks import task_words
from covey.protocol.tasks.task_words import Standing

DEFAULT_TAG = "master"


class _MasterTask(msgspec.Struct, rename="camel"):
    id: int | float | str
    title: str
    description: str | None = None
    details: str | list[str] | None = None
    test_strategy: str | list[str] | None = None
    acceptance_criteria: str | list[str] | None = None
    status: str | None = None
    priority: str | int | None = None
    assignee: str | None = None
    dependencies: list[int | float | str] | None = None
    subtasks: list[Any] | None = None


def tags(data: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The tasks under each tag. Nothing if the data is not Task Master's."""
    untagged = {DEFAULT_TAG: data["tasks"]} if isinstance(data.get("tasks"), list) else {}
    tagged = {tag: each.get("tasks") for tag, each in data.items() if isinstance(each, dict)}
    return untagged | {tag: tasks for tag, tasks in tagged.items() if isinstance(tasks, list)}


def _text(value: str | list[str] | None) -> str | None:
    return "\n".join(f"- {line}" for line in value) if isinstance(value, list) else value


def _item(task: _MasterTask, default_priority: int = 5) -> BacklogItem:
    parts = {"Details": task.details, "Acceptance criteria": task.acceptance_criteria, "Tests": task.test_strategy}
    return BacklogItem(
        id=str(task.id),
        title=task.title,
        body=sections([("", task.description), *((heading, _text(text)) for heading, text in parts.items())]),
        status=task.status or "pending",
        priority=task_words.priority(str(task.priority or "")) or default_priority,
        assignee=task.assignee or "",
        after=tuple(map(str, task.dependencies or ())),
    )


def _subtasks(parent: BacklogItem, tasks: list[_MasterTask]) -> Iterator[BacklogItem]:
    """A dependency without a dot is a sibling, or else a task. The parts of a finished task are finished."""

    def full(id: str) -> str:
        return id if "." in id else f"{parent.id}.{id}"

    siblings = {full(str(task.id)) for task in tasks}
    is_over = task_words.standing(parent.status) in (Standing.DONE, Standing.CANCELLED)
    for task in tasks:
        item = _item(task, parent.priority)
        after = tuple(full(id) if full(id) in siblings else id for id in item.after)
        status = parent.status if is_over else item.status
        yield item._replace(id=full(item.id), after=after, parent=parent.id, status=status)


def read(data: Mapping[str, Any], tag: str, current_tag: str, project: str) -> OtherBacklog:
    """Without a `tag`, the one that Task Master is on is read, or the only one that has tasks."""
    tagged = tags(data)
    filled = [name for name, tasks in tagged.items() if tasks]
    usual = next((name for name in (current_tag, DEFAULT_TAG) if name in filled), "")
    tag = tag or usual or (filled[0] if len(filled) == 1 else "") or ("" if filled else next(iter(tagged)))
    if tag not in tagged:
        raise BadInput("Say with --tag which of the file's lists is meant.", f"It has: {', '.join(tagged)}.")
    others = [name for name in filled if name != tag]
    remarks = [f"This is the tag `{tag}`. --tag takes another: {', '.join(others)}."] if others else []

    def converted(records: list[Any], place: str) -> list[_MasterTask]:
        found = []
        for number, record in enumerate(records, 1):
            try:
                found.append(msgspec.convert(record, _MasterTask))
            except msgspec.ValidationError as error:
                remarks.append(f"Entry {number} of {place} is left out. {one_line(str(error))}.")
        return found

    items = []
    for task in converted(tagged[tag], "the tasks"):
        item = _item(task)
        # Subtasks that people have added by hand are often bare titles.
        parts = [
            {"id": n, "title": each} if isinstance(each, str) else each for n, each in enumerate(task.subtasks or (), 1)
        ]
        items += [*_subtasks(item, converted(parts, f"the subtasks of task {task.id}")), item]
    return OtherBacklog("Task Master", items, f"{project}:{tag}", tuple(remarks))
