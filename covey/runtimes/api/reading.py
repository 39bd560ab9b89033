"""Listing, searching, reading and counting files, a page at a time."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from covey.errors import BadFile, BadInput
from covey.protocol.book.corrections import CORRECTIONS, Corrections
from covey.protocol.formats.text import counted, lines, one_line
from covey.runtimes.api import media, searching
from covey.runtimes.api.document import NumberedLine, ShownFile, shown
from covey.runtimes.api.tree import RoleFiles

_MAX_ROWS = 200
_MAX_MATCHES = 50
_MAX_FOUND = 15_000
"""Characters in one page of a search or a listing."""
_TRANSCRIPTS = "zapisy/"
_NOTHING = "Nothing found."
_AS_SPEECH = "[Speech only. `raw` gives every time and label.]"
_parsed_corrections = lru_cache(maxsize=1)(Corrections.parse)


@dataclass
class Reader:
    tree: RoleFiles
    check: Callable[[], None]
    page: int = 40_000
    """Characters in one result."""

    def _paged(self, rows: Iterable[str], skip: int, limit: int) -> str:
        kept: list[str] = []
        size = 0
        for row in islice(rows, max(0, skip), None):
            if kept and (len(kept) == limit or size + len(row) > min(self.page, _MAX_FOUND)):
                return "\n".join([*kept, f"[More: call again with skip={max(0, skip) + len(kept)}.]"])
            kept.append(row)
            size += len(row) + 1
        return "\n".join(kept) or _NOTHING

    def _open(self, file: Path, *, raw: bool = False) -> ShownFile:
        name = shown(self.tree.name(file))
        kind = media.media_type(self.tree.read_bytes(file, 12))
        if kind == media.PDF:
            text = media.pdf_text(name, self.tree.read_bytes(file, media.MAX_PDF_BYTES_FOR_TEXT + 1), self.check)
        elif kind:
            raise BadInput(f"`{name}` is an image, and holds no text to read.")
        else:
            text = self.tree.read(file)
        return self._shown(name, text, raw=raw)

    def _shown(self, name: str, text: str, *, raw: bool) -> ShownFile:
        if raw or not name.startswith(_TRANSCRIPTS):
            return ShownFile(name, shown(text), raw)
        return ShownFile(name, shown(text), corrections=self._corrections())

    def _corrections(self) -> Corrections:
        try:
            return _parsed_corrections(self.tree.read(self.tree.root / CORRECTIONS))
        except (BadInput, OSError):  # most workspaces have none
            return Corrections()

    def _texts(self, path: str, unread: list[str], *, raw: bool = False) -> Iterator[ShownFile]:
        """The files that `path` selects. A PDF is slow to read, so it is only one of them if `path` names it."""
        named = self.tree.find(path)
        if named.is_file():
            yield self._open(self.tree.existing(path), raw=raw)
            return
        for file in self.tree.selected(path):
            self.check()
            if file.is_file() and not file.is_symlink():
                name = shown(self.tree.name(file))
                try:
                    text = self.tree.read(file)
                except (BadFile, OSError):
                    unread.append(name)
                else:
                    yield self._shown(name, text, raw=raw)

    def list_files(self, path: str = "", skip: int = 0) -> str:
        """List files, with bytes."""
        top = self.tree.find(path)
        found = list(self.tree.selected(path))
        if len(found) > _MAX_ROWS and top.is_dir():
            folders = Counter(top / file.relative_to(top).parts[0] for file in found if file.parent != top)
            found = [file for file in found if file.parent == top]
        else:
            folders = Counter()
        rows = [f"{self.tree.name(folder)}/ ({count} files)" for folder, count in folders.items()]
        rows += [f"{self.tree.name(file)} ({'link' if file.is_symlink() else file.stat().st_size})" for file in found]
        return shown(self._paged(rows, skip, _MAX_ROWS))

    def search_files(self, text: str, path: str = "", regex: bool = False, context: int = 0, skip: int = 0) -> str:
        """Find text, ignoring case and line breaks. `path` may be a glob."""
        unread: list[str] = []
        seeks_time = re.search(r"\d:\d|\\d(\{[\d,]+\}|\+)?:|-->", text) is not None

        def rows(sought: str) -> Iterator[str]:
            unread.clear()
            files = self._texts(path, unread, raw=seeks_time)
            matches = searching.by_expression(shown(sought), files) if regex else searching.plain(sought, files)
            for file, spans in matches:
                yield from searching.blocks(file, spans, context) if context > 0 else searching.excerpts(file, spans)

        page = self._paged(rows(text), skip, _MAX_MATCHES)
        if page == _NOTHING and not regex:
            corrected = self._corrections().apply(text)
            if corrected != text:
                page = self._paged(rows(corrected), skip, _MAX_MATCHES)
        if page == _NOTHING and not regex and re.search(r"\||\\[bdsw]|\.[*+]", text):
            page += " For a regular expression, set `regex`."
        return f"{page}\n[Too large or not UTF-8, so not searched: {one_line(', '.join(unread))}]" if unread else page

    def count_words(self, path: str) -> str:
        unread: list[str] = []
        counts = {file.name: file.word_count() for file in self._texts(path, unread)}
        rows = [f"{name}: {counted(count, 'word')}" for name, count in islice(counts.items(), _MAX_ROWS)]
        if len(counts) > _MAX_ROWS:
            rows.append(f"[And {counted(len(counts) - _MAX_ROWS, 'more file')}.]")
        if len(counts) != 1:
            rows.append(f"In all: {counted(sum(counts.values()), 'word')}")
        if unread:
            rows.append(f"[Too large or not UTF-8, so not counted: {one_line(', '.join(unread))}]")
        return "\n".join(rows)

    def read_file(self, path: str, line: int = 1, last: int = 0, skip: int = 0, raw: bool = False) -> str:
        """The lines from `line` to `last`, or a page of them. `skip` passes over characters of the first."""
        if 0 < last < line:
            raise BadInput(f"`last` ({last}) comes before `line` ({line}).", "Both are line numbers.")
        file = self._open(self.tree.existing(path), raw=raw)
        numbers = [file.number(part) for part in range(len(file.parts))]
        rows = file.rows(bisect_left(numbers, line), bisect_right(numbers, last) if last > 0 else len(numbers))
        length = f"The file has {counted(max([len(lines(file.written)), *numbers[-1:]]), 'line')}."
        if not rows:
            return f"[Nothing there. {length}]"
        skip = max(0, skip)
        rows[0] = NumberedLine(rows[0].number, rows[0].text[skip:])
        kept = [_AS_SPEECH] if file.spoken else []
        room = self.page
        for row in rows:
            if len(row.text) < room:
                kept.append(str(row))
                room -= len(str(row)) + 1
                continue
            onward = f"line={row.number}"
            if row is rows[0]:
                kept.append(str(NumberedLine(row.number, row.text[:room])))
                onward += f", skip={skip + room}"
            return "\n".join([*kept, f"[More: call again with {onward}. {length}]"])
        return "\n".join(kept) or "[Only blank lines.]"

    def as_media(self, path: str) -> media.Media | None:
        """The file as an image or a PDF to show. `None` for text, and for a PDF so long that only its text is read."""
        file = self.tree.existing(path)
        name = shown(self.tree.name(file)).encode(errors="replace").decode()
        kind = media.media_type(self.tree.read_bytes(file, 12))
        if not kind:
            return None
        data = self.tree.read_bytes(file, media.MAX_PDF_BYTES + 1)
        if kind == media.PDF:
            if len(data) > media.MAX_PDF_BYTES:
                return None
            pages = media.page_count(name, data)
            if pages > media.MAX_PDF_PAGES:
                return None
            return media.Media(name, kind, data, lambda: self._text_instead(path), pages)
        if len(data) > media.MAX_IMAGE_BYTES:
            limit = media.MAX_IMAGE_BYTES / 2**20
            raise BadInput(f"`{name}` is larger than {limit:g} MiB, the limit for an image.", "Ask for a smaller copy.")
        unseen = f"Your model refused `{name}`, so you cannot see it. Do not guess: ask the author if it matters."
        return media.Media(name, kind, data, lambda: unseen)

    def _text_instead(self, path: str) -> str:
        try:
            return f"[Your model refused the PDF. This is its text, without pictures.]\n{self.read_file(path)}"
        except (BadInput, OSError) as error:
            return f"Your model refused the PDF. {error}"
