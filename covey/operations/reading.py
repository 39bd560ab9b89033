"""Reading the workspace's committed files and their earlier versions. Nothing here looks at the checkout."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from typing import NamedTuple

from covey.checks.book import languages
from covey.engine.history import file_history
from covey.engine.history.file_history import FileChange
from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.protocol.book import contents
from covey.protocol.formats.text import BOM, MAX_FILE_BYTES, is_utf8, one_line
from covey.protocol.snapshot import EXECUTABLE, FOLDER, PLAIN, Snapshot, TreeEntry
from covey.protocol.speech.file_names import TRANSCRIPTS
from covey.store.git import listing
from covey.store.git.blobs import Blob
from covey.store.git.objects import GITLINK
from covey.store.git.trees import parse_row
from covey.store.remote import lfs
from covey.store.result_cache import ResultCache
from covey.translation import _

CANON = "kanon"
_IMAGE_TYPES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}
_LARGEST_IMAGE = 64 * 1024 * 1024
_HEADING = re.compile(r"^#{1,6} +(.+?)(?: *\{[^}\n]*\})?[ #]*$", re.MULTILINE)
_SAMPLE_CHARS = 5000


class CommittedFile(NamedTuple):
    path: str
    commit: str
    entry: TreeEntry

    @property
    def is_folder(self) -> bool:
        return self.entry.mode == FOLDER

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)


class Picture(NamedTuple):
    media_type: str
    data: bytes


class FileVersions(NamedTuple):
    changes: list[FileChange]
    """The newest first."""
    has_more: bool


def has_book(snapshot: Snapshot) -> bool:
    """A book that has no chapter yet has its canon or its transcripts."""
    return any(snapshot.entry(folder) for folder in (contents.CHAPTERS, CANON, TRANSCRIPTS))


def commit_named(workspace: Workspace, at: str = "") -> str:
    """The shared branch's latest commit, or the earlier one whose whole id is `at`."""
    with workspace.read() as snapshot:
        tip = snapshot.commit
    if at in ("", tip):
        return tip
    git = workspace.store.git
    is_id = len(at) == len(tip) and re.fullmatch("[0-9a-f]+", at)
    if not is_id or git.attempt("merge-base", "--is-ancestor", at, tip).code:
        raise BadInput(_("The workspace has no such version."))
    return at


def find(workspace: Workspace, commit: str, path: str) -> CommittedFile | None:
    """A file or a folder. A link stands for the committed file that it leads to."""
    found = _entry(workspace, commit, path)
    if found and found.entry.mode not in (FOLDER, PLAIN, EXECUTABLE):
        target = os.fsdecode(workspace.store.objects.read(found.entry.oid) or b"")
        found = _entry(workspace, commit, posixpath.normpath(posixpath.join(posixpath.dirname(path), target)))
    return found if found and found.entry.mode in (FOLDER, PLAIN, EXECUTABLE) else None


def _entry(workspace: Workspace, commit: str, path: str) -> CommittedFile | None:
    objects = workspace.store.objects
    root = objects.root(commit)
    if not path:
        return CommittedFile(path, commit, TreeEntry(FOLDER, root))
    if "\0" in path:
        return None
    for form in (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)):
        entry = objects.entry(root, form)
        if entry and entry.mode != GITLINK:
            return CommittedFile(form, commit, entry)
    return None


def require(workspace: Workspace, path: str, at: str = "") -> CommittedFile:
    found = find(workspace, commit_named(workspace, at), path)
    if found is None:
        raise BadInput(_("The workspace has no file {path}.").format(path=one_line(path)))
    return found


def beside(workspace: Workspace, file: CommittedFile, written: str) -> CommittedFile | None:
    """What a path in the file's text names. It starts at the file's folder, or else at the workspace's root."""
    starts = (posixpath.dirname(file.path), "")
    places = (posixpath.normpath(posixpath.join(start, written)).lstrip("/") for start in starts)
    return next(filter(None, (find(workspace, file.commit, place) for place in places)), None)


def inside(workspace: Workspace, folder: CommittedFile) -> list[CommittedFile]:
    """The folders first. A name that is not UTF-8 has no address, and is left out."""
    rows = map(parse_row, workspace.store.objects.tree(folder.entry.oid).rows)
    files = [
        CommittedFile(posixpath.join(folder.path, os.fsdecode(name)), folder.commit, entry) for name, entry in rows
    ]
    shown = [file for file in files if file.entry.mode != GITLINK and is_utf8(file.path)]
    return sorted(shown, key=lambda file: (not file.is_folder, file.path.casefold()))


def below(workspace: Workspace, commit: str, *folders: str) -> dict[str, CommittedFile]:
    """All the files in these top-level folders, at any depth."""
    entries = listing.selected(workspace.store.objects, commit, [f"/{folder}/" for folder in folders])
    return {path: CommittedFile(path, commit, entry) for path, entry in entries.items() if is_utf8(path)}


def text_of(workspace: Workspace, file: CommittedFile) -> str | None:
    """`None` if it is not text, or too large to show."""
    objects = workspace.store.objects
    if file.is_folder or objects.size(file.entry.oid) > MAX_FILE_BYTES:
        return None
    text = (objects.read(file.entry.oid) or b"").decode(errors="surrogateescape")
    if "\0" in text or not is_utf8(text):
        return None
    return unicodedata.normalize("NFC", text.removeprefix(BOM)).replace("\r\n", "\n").replace("\r", "\n")


def require_text(workspace: Workspace, file: CommittedFile) -> str:
    text = text_of(workspace, file)
    if text is None:
        raise BadInput(_("{path} is not a text that can be shown here.").format(path=one_line(file.path)))
    return text


def picture_of(workspace: Workspace, file: CommittedFile) -> Picture | None:
    """By its first bytes and never its name. An SVG can hold a script, so it is none."""
    blob = Blob(workspace.store.objects, file.entry.oid)
    if file.is_folder or not 0 < blob.size <= _LARGEST_IMAGE:
        return None
    if not (blob.start.startswith(tuple(_IMAGE_TYPES)) or lfs.is_pointer(blob.start)):
        return None
    data = lfs.content(workspace.repo, blob.whole())
    return next((Picture(kind, data) for start, kind in _IMAGE_TYPES.items() if data.startswith(start)), None)


def title_of(workspace: Workspace, file: CommittedFile) -> str:
    """Its first heading, or else its name."""
    is_markdown = file.path.lower().endswith(".md")
    heading = _HEADING.search((text_of(workspace, file) or "")[:_SAMPLE_CHARS]) if is_markdown else None
    title = re.sub(r"\[\^\w+\]|[*`]", "", heading[1]).strip() if heading else ""
    return one_line(title or file.name, 120)


def titles_of(workspace: Workspace, files: Iterable[CommittedFile]) -> dict[str, str]:
    """By path. Only the files that have changed since the last request are read."""
    with closing(ResultCache(workspace.repo)) as results:
        return {
            file.path: results.get(f"title of {file.path}", file.entry, str, partial(title_of, workspace, file))
            for file in files
        }


def language_of(text: str, path: str, configured: str) -> str:
    """That of its edition, or else the workspace's, or else what its words suggest."""
    edition = next(iter(contents.editions([path])), "")
    return edition or configured or languages.code_of(text[:_SAMPLE_CHARS])


def versions(workspace: Workspace, file: CommittedFile, limit: int) -> FileVersions:
    changes = file_history.changes(workspace, file.commit, file.path, limit + 1)
    return FileVersions(changes[:limit], len(changes) > limit)


def last_change(workspace: Workspace, file: CommittedFile) -> FileChange | None:
    """What made this version."""
    return next(iter(file_history.changes(workspace, file.commit, file.path, 1)), None)
