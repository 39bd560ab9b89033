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
from covey.errors import BadInput
from covey.protocol.formats.text import fold, one_line, printable, quoted, tidy
from covey.protocol.snapshot import TreeEntry
from covey.protocol.team import memory
from covey.protocol.turns import brief_parts
from covey.store.git import diffs, listing
from covey.store.git.objects import Objects

FOLDER = "knowledge"
_PASSAGE_CHARS = 1000
_LARGEST_BYTES = 64 << 20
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
    except sqlite3.DatabaseError:  # damaged, or locked for long
        return _search(":memory:", workspace.store.objects, found, stems, most)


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
            passages = list(_passages(objects, paths[file], entries[paths[file]]))
            indexed[file] = bool(passages) or PurePath(file).suffix not in documents.SUFFIXES
            database.execute("INSERT INTO manuals VALUES (?, ?)", [file, indexed[file]])
            rows = [(fold(f"{place}\n{text}"), file, place, text) for place, text in passages]
            database.executemany("INSERT INTO passages VALUES (?, ?, ?, ?)", rows)
        found = database.execute(
            "SELECT file, place, text FROM passages WHERE passages MATCH ? ORDER BY rank LIMIT ?",
            [" OR ".join(f'"{stem}"*' for stem in stems), most],
        ).fetchall()
    parts = []
    for file, place, text in found:
        source = f"{paths[file]}, {place}" if place else paths[file]
        parts.append(f"{one_line(source, 300)}:\n{quoted(text)}")
    unread = [path for file, path in paths.items() if not indexed[file]]
    if unread:
        parts.append(f"Scanned, damaged or too large, so not searched: {one_line(', '.join(unread), 500)}")
    return "\n\n".join(parts)


def _passages(objects: Objects, path: str, entry: TreeEntry) -> Iterator[ManualPassage]:
    for place, text in _parts(objects, path, entry):
        rest = printable(tidy(text)).strip()
        while rest:
            start, after = brief_parts.split(rest[: 2 * _PASSAGE_CHARS], _PASSAGE_CHARS)
            yield ManualPassage(place, start.strip())
            rest = (after + rest[2 * _PASSAGE_CHARS :]).lstrip()


def _parts(objects: Objects, path: str, entry: TreeEntry) -> list[ManualPassage]:
    """A PDF's pages, a text's sections, or the whole of another document."""
    suffix = PurePath(path).suffix.lower()
    if suffix not in documents.SUFFIXES:
        sections = _HEADING.split(tidy(diffs.text_of(objects, entry) or ""))
        return [ManualPassage(_title(section), section) for section in sections]
    if objects.size(entry.oid) > _LARGEST_BYTES:
        return []
    with TemporaryDirectory(prefix="covey-") as folder:
        file = Path(folder, f"manual{suffix}")
        file.write_bytes(objects.read(entry.oid) or b"")
        try:
            document = documents.read(file)
        except BadInput:
            return []
    pages = [ManualPassage(f"page {number}", text) for number, text in enumerate(document.pages, 1)]
    return pages or [ManualPassage("", document.text)]


def _title(section: str) -> str:
    return one_line(section.partition("\n")[0].lstrip("# "), 80) if _HEADING.match(section) else ""
