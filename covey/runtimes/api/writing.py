"""Changing files. A file keeps its line endings and BOM, and an edit keeps every byte that it does not replace."""

import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from covey.errors import BadInput
from covey.protocol.formats.text import BOM, MAX_FILE_BYTES, append, newline, tidy
from covey.runtimes.api.tree import RoleFiles

_ALIKE = {"\n": r"\r?\n", " ": "[ \xa0]"}


def _pattern(old: str) -> re.Pattern[str]:
    """Matches `old` however an editor saved it: a model cannot see those differences, so it cannot copy them."""

    def forms(character: str) -> str:
        apart = unicodedata.normalize("NFD", character)
        return re.escape(character) if apart == character else f"(?:{re.escape(character)}|{re.escape(apart)})"

    return re.compile("".join(_ALIKE.get(c) or forms(c) for c in tidy(old)) + "(?![\u0300-\u036f])")


def _like(existing: str, text: str) -> str:
    """`text` with the line endings that `existing` has."""
    return text.replace("\r\n", "\n").replace("\n", newline(existing)) if "\n" in existing else text


@dataclass(frozen=True)
class Writer:
    tree: RoleFiles

    def _save(self, path: Path, text: str) -> str:
        data = text.encode()
        if len(data) > MAX_FILE_BYTES:
            raise BadInput(f"A file may hold at most {MAX_FILE_BYTES >> 20} MiB.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return f"wrote {self.tree.name(path)}"

    def write_file(self, path: str, content: str) -> str:
        """Create or replace a file."""
        file = self.tree.writable(self.tree.find(path))
        before = ""
        if file.exists():
            with file.open(encoding="utf-8", errors="replace", newline="") as stream:
                before = stream.read(MAX_FILE_BYTES)
        mark = BOM if before.startswith(BOM) and not content.startswith(BOM) else ""
        return self._save(file, mark + _like(before, content))

    def edit_file(self, path: str, old: str, new: str, all: bool = False) -> str:
        """Replace one exact passage, or all. Empty old appends."""
        file = self.tree.writable(self.tree.existing(path))
        text = self.tree.read(file)
        if not tidy(old):
            return self._save(file, append(text, new.replace("\r\n", "\n")))
        pattern = _pattern(old)
        replacement = _like(text, new)
        count = sum(1 for _ in pattern.finditer(text))
        if not count:
            raise BadInput("`old` is not in the file.", "Read the file and copy the passage exactly.")
        if count > 1 and not all:
            raise BadInput(f"`old` is in the file {count} times.", "Give a longer passage, or all=true.")
        if count * (len(new) - len(old)) > MAX_FILE_BYTES:
            raise BadInput(f"A file may hold at most {MAX_FILE_BYTES >> 20} MiB.")
        return self._save(file, pattern.sub(lambda _: replacement, text)) + (f" in {count} places" if all else "")

    def move_file(self, path: str, to: str) -> str:
        """Rename a file."""
        source = self.tree.writable(self.tree.existing(path, follow=False))
        target = self.tree.writable(self.tree.find(to, follow=False))
        # Where names ignore case, a file is its own target when only the case changes.
        if os.path.lexists(target) and not os.path.samestat(source.lstat(), target.lstat()):
            raise BadInput(f"`{to}` exists.", "Delete it first.")
        target.parent.mkdir(parents=True, exist_ok=True)
        source.rename(target)
        return f"moved {self.tree.name(source)} to {self.tree.name(target)}"

    def delete_file(self, path: str) -> str:
        """Delete a file."""
        file = self.tree.writable(self.tree.existing(path, follow=False))
        file.unlink()
        return f"deleted {self.tree.name(file)}"
