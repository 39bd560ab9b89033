"""Files that the author attached to a task or an entry.

They are committed among covey's records, which work trees leave out. Only a task that names them has them laid out.
"""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import PurePosixPath

from msgspec import Struct

from covey.protocol import format_version
from covey.protocol.formats.text import quoted
from covey.protocol.layout import LEDGER
from covey.protocol.snapshot import PLAIN, Draft, Snapshot, TreeEntry
from covey.protocol.tasks.task import Task

ATTACHMENTS = f"{LEDGER}/files"
MAX_FILES = 10
MAX_MEGABYTES = 10
"""For all the files of one task or entry together."""
_STEM_CHARS = 50
_SUFFIX_CHARS = 10
_LISTED = 20
PASSAGE_FILE = "passage.md"
"""Holds the passage that the author selected on the page."""
_SHOWN_PASSAGE_BYTES = 4000
_WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)")


class Attachment(Struct, frozen=True):
    name: str
    data: bytes


def _plain(text: str) -> str:
    return re.sub(r"\W+", "-", text).strip("-")


def safe_name(name: str, taken: Sequence[str]) -> str:
    """A name that needs no quoting, means nothing to git, and differs from those `taken` on every file system."""
    given = PurePosixPath(unicodedata.normalize("NFC", name))
    stem = _plain(given.stem)[:_STEM_CHARS] or "file"
    if _WINDOWS_DEVICE.fullmatch(stem):
        stem = f"file-{stem}"
    suffix = _plain(given.suffix)[:_SUFFIX_CHARS]
    ending = f".{suffix}" if suffix else ""
    others = {other.casefold() for other in taken}
    candidates = [stem + ending, *(f"{stem}-{number}{ending}" for number in range(2, len(taken) + 2))]
    return next(candidate for candidate in candidates if candidate.casefold() not in others)


def store(draft: Draft, id: str, files: Sequence[Attachment]) -> tuple[str, ...]:
    """Write the files of the task or entry `id`. Returns their paths."""
    paths = tuple(f"{ATTACHMENTS}/{id}/{file.name}" for file in files)
    for path, file in zip(paths, files, strict=True):
        draft.write(path, file.data)
    if files:
        format_version.require_newest(draft)  # or an older covey would run the task without them
    return paths


def entries(snapshot: Snapshot, task: Task) -> dict[str, TreeEntry]:
    """The task's files, by path. Its file can be edited, so whatever else it names is passed over."""
    found = {}
    for path in task.attachments:
        is_attachment = re.fullmatch(rf"{re.escape(ATTACHMENTS)}/\w+/\w[\w.-]*", path)
        entry = snapshot.entry(path) if is_attachment else None
        if entry and entry.mode == PLAIN:
            found[path] = entry
    return found


def listing(snapshot: Snapshot, task: Task) -> str:
    """What the brief says of the task's files, or nothing."""
    present = entries(snapshot, task)
    lines = [f"- {path}" if path in present else f"- {path} (missing)" for path in task.attachments[-_LISTED:]]
    if len(task.attachments) > _LISTED:
        lines.append(f"- and {len(task.attachments) - _LISTED} earlier ones, in {ATTACHMENTS}/")
    passages = [path for path in task.attachments if path in present and PurePosixPath(path).name == PASSAGE_FILE]
    data = snapshot.blob(present[passages[-1]].oid) if passages else None
    if data and len(data) <= _SHOWN_PASSAGE_BYTES:
        lines += ["", f"{passages[-1]} reads:", "", quoted(data.decode(errors="replace").strip())]
    return "\n".join(lines)
