"""A folder with a Markdown file for each task, as Backlog.md keeps it."""

import posixpath
import re
from collections.abc import Mapping

from msgspec.structs import replace

from covey.errors import BadFile
from covey.protocol.formats import frontmatter
from covey.protocol.formats.text import decode, fold
from covey.protocol.task_imports.item import BacklogItem, OtherBacklog
from covey.protocol.tasks import other_keys
from covey.protocol.tasks.task import State, Task

_MARKERS = re.compile(r"(?m)^<!-- [A-Z_:]+:(?:BEGIN|END) -->\n?")


def _comparable(id: str) -> str:
    """Backlog.md compares ids without their prefix and their leading zeros."""
    numbered = re.fullmatch(r"(?!draft-)(?:[a-z]+-)?(\d{1,18}(?:\.\d{1,18})*)", fold(id))
    return ".".join(str(int(part)) for part in numbered[1].split(".")) if numbered else fold(id)


def _item(path: str, data: bytes) -> BacklogItem:
    task = Task.parse(path, data)
    fields = frontmatter.split(decode(data, path), path).parse(path).data
    if not fields.get("id"):
        task = replace(task, id=fold(posixpath.splitext(posixpath.basename(path))[0]))
    status = str(fields.get("status") or "on hold") if task.state is State.BLOCKED else task.state.value
    is_draft = path.split("/")[-2] == "drafts" and task.state is State.OPEN
    references = [each for each in fields.get("references") or () if isinstance(each, str) and len(each) > 1]
    parent = fields.get("parent_task_id")
    return BacklogItem(
        id=task.id,
        title=task.title,
        body="\n\n".join([_MARKERS.sub("", task.body).strip(), *(f"See {each}" for each in references)]).strip(),
        status="draft" if is_draft else status,
        priority=task.priority,
        assignee=task.role,
        after=task.after,
        parent=other_keys.link(parent, task.id) if isinstance(parent, str) else "",
    )


def read(files: Mapping[str, bytes], project: str) -> OtherBacklog:
    """Each path starts with the name of the folder. Backlog.md gives the ids of archived tasks to new ones."""
    items: list[BacklogItem] = []
    archived: list[BacklogItem] = []
    remarks = []
    for path in sorted(files, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(12), path)):
        is_archived = "archive" in path.split("/")[1:-1]
        try:
            (archived if is_archived else items).append(_item(path, files[path]))
        except BadFile as error:
            if not (is_archived or "completed" in path.split("/")[1:-1]):
                remarks.append(f"Left out: {error}")
    used = {_comparable(item.id) for item in items}
    items += [item for item in archived if _comparable(item.id) not in used]
    ids = {_comparable(item.id): item.id for item in items} | {item.id: item.id for item in items}

    def meant(link: str) -> str:
        by_start = (item.id for item in items if link and item.id.startswith(f"{link}-"))  # of a file's name
        return ids.get(link) or ids.get(_comparable(link)) or next(by_start, link)

    linked = [item._replace(after=tuple(map(meant, item.after)), parent=meant(item.parent)) for item in items]
    return OtherBacklog("Backlog.md", linked, project, tuple(remarks))
