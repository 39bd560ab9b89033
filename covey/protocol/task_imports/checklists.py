"""A Markdown checklist. Each item is a task, and what stands under it is its text."""

import re
from collections.abc import Iterable, Iterator

from covey.protocol.formats import checklist
from covey.protocol.formats.checklist import ChecklistItem
from covey.protocol.formats.text import derived_id, fold
from covey.protocol.task_imports.item import BacklogItem, OtherBacklog

_NAME = r"#?(?:[A-Za-z]{1,8}-?)?\d+(?:\.\d+)*"
_LABEL = re.compile(rf"[*`\[(]*(?:(?i:task|step) )?(?P<name>{_NAME})[*`\])]*[:.]?[*]*\s")
_DEPENDS = re.compile(
    rf"(?i)\b(?:depends(?: on)?|dependencies|deps|blocked by|requires|needs|after|zależy od|nach)[*_]*:?[*_]*\s+"
    rf"(?:tasks? |steps? )?(?P<names>{_NAME}(?:(?:, ?| ?[-–&+] ?|,? (?:and|i|und) ){_NAME})*)"
    r"(?:(?P<ends>(?=\s*(?:[).\];,*_]|$)))|\b)",
    re.MULTILINE,
)
_ADDRESS = re.compile(r"(?:^|\s)@(\w[\w.-]*\w)(?=[:,]?(?:\s|$))")


def _has_box(item: ChecklistItem) -> bool:
    return item.has_box or any(map(_has_box, item.children))


def _tasks(items: Iterable[ChecklistItem], labels: tuple[str, ...] = ()) -> Iterator[ChecklistItem]:
    """The outermost items with a box. An item without one only groups those under it."""
    for item in items:
        if item.has_box:
            yield item._replace(headings=(*item.headings, *labels))
        else:
            yield from _tasks(item.children, (*labels, item.title))


def _label(item: ChecklistItem) -> str:
    found = _LABEL.match(item.title)
    return fold(found["name"]).lstrip("#") if found else ""


def _after(item: ChecklistItem, labels: list[str]) -> Iterator[str]:
    """The labels that the item says it depends on. A range such as T1-T3 stands for all between."""
    for found in _DEPENDS.finditer(item.text):
        previous = None
        for dash, name in re.findall(rf"([-–]?) ?({_NAME})", fold(found["names"])):
            name = name.lstrip("#")
            is_amount = name[0].isdigit() and found["ends"] is None  # "after 3 tries"
            if name in labels and not is_amount:
                place = labels.index(name)
                yield from labels[previous if dash and previous is not None else place : place + 1]
                previous = place


def read(text: str, path: str, project: str) -> OtherBacklog:
    """If any item has a box, those without one are prose."""
    listed = checklist.read(text, path)
    tasks = list(_tasks(listed)) if any(map(_has_box, listed)) else listed
    ids: list[str] = []
    for task in tasks:  # an item is known by its words, since its place in the file changes
        id = derived_id(fold(task.title))
        while id in ids:
            id = derived_id(id)
        ids.append(id)
    labels = [_label(task) for task in tasks]
    items = []
    for task, id in zip(tasks, ids, strict=True):
        place = " › ".join([path, *task.headings])
        address = _ADDRESS.match(task.title)
        after = (ids[labels.index(label)] for label in _after(task, labels) if label)
        items.append(
            BacklogItem(
                id=id,
                title=task.title,
                body=f"From {place}:\n\n{task.text}",
                status="done" if task.is_finished else "open",
                assignee=address[1] if address else "",
                after=tuple(other for other in dict.fromkeys(after) if other != id),
            )
        )
    return OtherBacklog("checklist", [item for item in items if item.title], project)
