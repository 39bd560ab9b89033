"""Giving each imported text its file under `zapisy/`. No file is replaced, except by its own continuation."""

import os
from collections.abc import Sequence
from enum import Enum
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import NamedTuple

from covey.checks.changes import Change
from covey.checks.guard import Guard
from covey.engine.importing.converting import NOTHING_IMPORTED, Converted
from covey.engine.workspace import Workspace
from covey.errors import BadInput, Refused
from covey.protocol.formats.text import MAX_FILE_BYTES, counted
from covey.protocol.layout import AUTHOR, LEDGER
from covey.protocol.snapshot import PLAIN, Draft
from covey.protocol.speech.file_names import TRANSCRIPTS, transcript_path
from covey.store.git import listing
from covey.translation import joined, later

_IMPORTED = f"{LEDGER}/imported"
"""One file for each text that was imported, so that it is still known once the author has edited its transcript.

It is named by the text's digest and holds the digest of the transcript's path, which may have a forbidden name in it.
"""


class Arrival(Enum):
    NEW = "new"
    CONTINUED = "continued"
    KNOWN = "known"


class ImportedText(NamedTuple):
    source: str
    path: str
    arrival: Arrival
    words: int
    had_secrets: bool = False
    had_names: bool = False


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:20]


def place(workspace: Workspace, draft: Draft, texts: Sequence[Converted]) -> list[ImportedText]:
    transcripts = _TranscriptFolder(workspace, draft)
    placed = [transcripts.add(text) for text in texts]
    written = sum(1 for text in placed if text.arrival is not Arrival.KNOWN)
    if written:
        draft.describe(AUTHOR, f"import {counted(written, 'transcript')}")
    return placed


class _TranscriptFolder:
    def __init__(self, workspace: Workspace, draft: Draft) -> None:
        self._draft = draft
        self._root = workspace.root
        self._guard = workspace.guard(draft.team)
        paths = listing.selected(workspace.store.objects, draft.commit, [f"/{TRANSCRIPTS}/"])
        self._by_path = {_digest(os.fsencode(path)): path for path in paths}
        self._by_content = {_digest(draft.read(path) or b""): path for path in paths if path.lower().endswith(".md")}
        on_disk = (f"{TRANSCRIPTS}/{file.name}" for file in (workspace.root / TRANSCRIPTS).glob("*"))
        self._taken = {path.casefold() for path in (*paths, *on_disk, f"{TRANSCRIPTS}/README.md")}

    def add(self, converted: Converted) -> ImportedText:
        source = self._guard.without_secrets(converted.source)
        name = self._guard.without_secrets(converted.name)
        text = unmasked = self._guard.without_secrets(converted.text)
        if not self._guard.may_name(transcript_path(name)):
            name = self._guard.redact(name, any_case=True)
            text = self._guard.redact(text)
        data = text.encode()
        if len(data) > MAX_FILE_BYTES:
            problem = later("{source} holds more than {size} MiB of text.", source=source, size=MAX_FILE_BYTES >> 20)
            raise BadInput(problem, joined(" ", [later("Split it."), NOTHING_IMPORTED]))
        known = self._known(data) or self._known(unmasked.encode())  # the second, if the ban came after the import
        path, arrival = (known, Arrival.KNOWN) if known else self._path_for(name, data, converted.is_chat)
        if arrival is not Arrival.KNOWN:
            _refuse_names(self._guard, source, Change(path, PLAIN, self._draft.read(path), data))
            self._draft.write(path, data)
            self._draft.write(f"{_IMPORTED}/{_digest(data)}", f"{_digest(os.fsencode(path))}\n".encode())
            self._by_content[_digest(data)] = path
            self._taken.add(path)
        had_secrets = converted.had_secrets or unmasked != converted.text
        return ImportedText(source, path, arrival, converted.words, had_secrets, had_names=text != unmasked)

    def _known(self, data: bytes) -> str | None:
        noted = (self._draft.read(f"{_IMPORTED}/{_digest(data)}") or b"").decode(errors="replace").strip()
        return self._by_content.get(_digest(data)) or self._by_path.get(noted)

    def _path_for(self, name: str, data: bytes, is_chat: bool) -> tuple[str, Arrival]:
        path = transcript_path(name)
        numbers = count(2)
        while path in self._taken:
            earlier = self._draft.read(path) if is_chat else None
            if earlier and earlier.startswith(data):
                return path, Arrival.KNOWN
            if earlier and data.startswith(earlier) and not _is_edited(self._root / path, earlier):
                return path, Arrival.CONTINUED
            path = transcript_path(name, next(numbers))
        return path, Arrival.NEW


def _is_edited(file: Path, committed: bytes) -> bool:
    return file.is_file() and file.read_bytes() != committed


def _refuse_names(guard: Guard, source: str, change: Change) -> None:
    """Names are masked by now, but one can form anew when a file's name loses its accents or is cut short."""
    if guard.cannot_screen(change.path):
        raise Refused(str(guard.problem), NOTHING_IMPORTED)
    found = guard.leaks([change])
    if found:
        raise Refused(f"{source} would become {found[0]}", NOTHING_IMPORTED)
