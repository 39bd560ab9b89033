"""Listing, searching and reading files, a page at a time."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from covey.errors import BadFile, BadInput
from covey.protocol.formats.text import BOM, fold, lines, one_line
from covey.runtimes.api.tree import RoleFiles

_MAX_ROWS = 200
_MAX_MATCHES = 50
_AROUND = 120


def _shown(text: str) -> str:
    return unicodedata.normalize("NFC", text.removeprefix(BOM)).replace("\r\n", "\n")


def _matches(text: str, pattern: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    """Line numbers and excerpts. Folding can change a line's length, so a column is only close."""
    folded = fold(text)
    originals = lines(text)
    number = 0
    position = 0
    shown_to = -1
    for found in pattern.finditer(folded):
        if found.start() < shown_to:
            continue
        number = number + folded.count("\n", position, found.start())
        position = found.start()
        start = folded.rfind("\n", 0, position) + 1
        end = folded.find("\n", position)
        if end < 0:
            end = len(folded)
        column = (position - start) * len(originals[number]) // max(1, end + 1 - start)
        first = max(0, column - _AROUND)
        last = column + len(found[0]) + _AROUND
        shown_to = min(end, found.end() + _AROUND)
        excerpt = originals[number][first:last].strip()
        if first > 0:
            excerpt = f"…{excerpt}"
        if last < len(originals[number]) - 1:
            excerpt = f"{excerpt}…"
        yield number + 1, excerpt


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
            if kept and (len(kept) == limit or size + len(row) > self.page):
                return "\n".join([*kept, f"[More: call again with skip={max(0, skip) + len(kept)}.]"])
            kept.append(row)
            size += len(row) + 1
        return "\n".join(kept) or "Nothing found."

    def list_files(self, path: str = "", skip: int = 0) -> str:
        """List files, with sizes in bytes."""
        top = self.tree.existing(path)
        found = list(self.tree.walk(top))
        if len(found) > _MAX_ROWS:
            folders = Counter(top / file.relative_to(top).parts[0] for file in found if file.parent != top)
            found = [file for file in found if file.parent == top]
        else:
            folders = Counter()
        rows = [f"{self.tree.name(folder)}/ ({count} files)" for folder, count in folders.items()]
        rows += [f"{self.tree.name(file)} ({'link' if file.is_symlink() else file.stat().st_size})" for file in found]
        return _shown(self._paged(rows, skip, _MAX_ROWS))

    def search_files(self, text: str, path: str = "", skip: int = 0) -> str:
        """Find plain text, ignoring case and diacritics."""
        words = fold(text).split()
        if not words:
            raise BadInput("Give some text to search for.")
        pattern = re.compile(r"\s+".join(map(re.escape, words)))
        top = self.tree.existing(path)
        unread: list[str] = []

        def rows() -> Iterator[str]:
            for file in self.tree.walk(top):
                self.check()
                if file.is_file() and not file.is_symlink():
                    name = _shown(self.tree.name(file))
                    try:
                        content = _shown(self.tree.read(file))
                    except (BadFile, OSError):
                        unread.append(name)
                        continue
                    yield from (f"{name}:{number}: {excerpt}" for number, excerpt in _matches(content, pattern))

        page = self._paged(rows(), skip, _MAX_MATCHES)
        return f"{page}\n[Too large or not UTF-8, so not searched: {one_line(', '.join(unread))}]" if unread else page

    def read_file(self, path: str, line: int = 1, skip: int = 0) -> str:
        """Read a page of a file, from a line."""
        every = lines(_shown(self.tree.read(self.tree.existing(path))))
        line = max(1, line)
        skip = max(0, skip)
        rest = "".join(every[line - 1 :])[skip:]
        if len(rest) <= self.page:
            return rest or f"[Nothing there. The file has {len(every)} lines.]"
        page = rest[: rest.rfind("\n", self.page // 2, self.page) + 1 or self.page]
        passed = "".join(every[line - 1 :])[: skip + len(page)]
        line = line + passed.count("\n")
        skip = len(passed.rpartition("\n")[2])
        onward = f"line={line}" + (f", skip={skip}" if skip else "")
        return f"{page}\n[More: call again with {onward}. The file has {len(every)} lines.]"
