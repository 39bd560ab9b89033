"""Searching the manuals in `knowledge/`. Their passages are kept in a local index, which can be deleted."""

import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from covey.engine.importing import documents
from covey.engine.workspace import Workspace
from covey.errors import BadFile, BadInput
from covey.protocol.formats.text import decode, fold, one_line, printable, quoted, tidy
from covey.protocol.snapshot import TreeEntry
from covey.protocol.team import memory
from covey.store.git import listing
from covey.store.git.objects import GITLINK, Objects

FOLDER = "knowledge"
_PASSAGE_CHARS = 1000
_PASSAGES_ASKED_FOR = 8
_LARGEST_BYTES = 64 << 20
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_HEADING = re.compile(r"(?m)^(?=#{1,6} )")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS manuals (file TEXT PRIMARY KEY, is_readable INTEGER);
CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5(words, file UNINDEXED, place UNINDEXED, text UNINDEXED);
"""


class ManualPassage(NamedTuple):
    place: str
    """Its page or its heading, if it has one."""
    text: str


def files(workspace: Workspace) -> dict[str, TreeEntry]:
    with workspace.read() as snapshot:
        commit = snapshot.commit
    return listing.selected(workspace.store.objects, commit, [f"/{FOLDER}/"])


def search(workspace: Workspace, query: str, most: int) -> str:
    """The passages that fit best, each with its source, and the manuals that cannot be read."""
    found = files(workspace)
    stems = memory.stems(query)
    if not (found and stems):
        return ""
    index = workspace.repo.state / "manuals-1.sqlite"
    index.parent.mkdir(exist_ok=True)
    try:
        return _search(index, workspace.store.objects, found, stems, most)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            index.unlink(missing_ok=True)
        return _search(":memory:", workspace.store.objects, found, stems, most)


def look_up(workspace: Workspace, query: str) -> str:
    """The answer to a search that a role or the author asked for."""
    return search(workspace, query, _PASSAGES_ASKED_FOR) or "Nothing found."


def _search(index: Path | str, objects: Objects, entries: Mapping[str, TreeEntry], stems: list[str], most: int) -> str:
    paths = {entry.oid + PurePath(path).suffix.lower(): path for path, entry in entries.items()}
    with closing(sqlite3.connect(index, timeout=120)) as database, database:
        database.executescript(_SCHEMA)
        database.execute("BEGIN IMMEDIATE")
        indexed = dict(database.execute("SELECT file, is_readable FROM manuals"))
        for file in indexed.keys() - paths.keys():
            database.execute("DELETE FROM manuals WHERE file = ?", [file])
            database.execute("DELETE FROM passages WHERE file = ?", [file])
        for file in sorted(paths.keys() - indexed.keys()):
            parts = _parts(objects, paths[file], entries[paths[file]])
            passages = list(_passages(parts))
            indexed[file] = bool(parts) or file.endswith(_PICTURES)
            database.execute("INSERT INTO manuals VALUES (?, ?)", [file, indexed[file]])
            rows = [(fold(f"{place}\n{text}"), file, place, text) for place, text in passages]
            database.executemany("INSERT INTO passages VALUES (?, ?, ?, ?)", rows)
        found = database.execute(
            "SELECT file, place, text FROM passages WHERE passages MATCH ? ORDER BY rank LIMIT ?",
            [" OR ".join(f'"{stem}"*' for stem in stems), most],
        ).fetchall()
    shown = []
    for file, place, text in found:
        source = f"{paths[file]}, {place}" if place else paths[file]
        shown.append(f"{one_line(source, 300)}:\n{quoted(text)}")
    unread = [path for file, path in paths.items() if not indexed[file]]
    if unread:
        shown.append(f"Scanned, damaged, too large or not UTF-8, so not searched: {one_line(', '.join(unread), 500)}")
    return "\n\n".join(shown)


def _passages(parts: list[ManualPassage]) -> Iterator[ManualPassage]:
    for place, text in parts:
        clean = printable(tidy(text)).strip()
        start = 0
        while start < len(clean):
            end = _end_of_passage(clean, start)
            yield ManualPassage(place, clean[start:end].strip())
            start = end


def _end_of_passage(text: str, start: int) -> int:
    most = start + _PASSAGE_CHARS
    if most >= len(text):
        return len(text)
    ends = (text.rfind(gap, start + _PASSAGE_CHARS // 2, most) + len(gap) for gap in ("\n\n", ". ", "\n", " "))
    return next((end for end in ends if end > start + _PASSAGE_CHARS // 2), most)


def _parts(objects: Objects, path: str, entry: TreeEntry) -> list[ManualPassage]:
    """A PDF's pages, a text's sections, or the whole of another document. None if it cannot be read."""
    suffix = PurePath(path).suffix.lower()
    if entry.mode == GITLINK or objects.size(entry.oid) > _LARGEST_BYTES:
        return []
    data = objects.read(entry.oid) or b""
    if suffix not in documents.SUFFIXES:
        try:
            sections = _HEADING.split(tidy(decode(data, path)))
        except BadFile:
            return []
        return [ManualPassage(_title(section), section) for section in sections]
    with TemporaryDirectory(prefix="covey-") as folder:
        file = Path(folder, f"manual{suffix}")
        file.write_bytes(data)
        try:
            document = documents.read(file)
        except BadInput:
            return []
    pages = [ManualPassage(f"page {number}", text) for number, text in enumerate(document.pages, 1)]
    return pages or [ManualPassage("", document.text)]


def _title(section: str) -> str:
    return one_line(section.partition("\n")[0].lstrip("# "), 80) if _HEADING.match(section) else ""
