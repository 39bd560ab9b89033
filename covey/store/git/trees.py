"""The content of git's tree objects."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from typing import NamedTuple

from covey.protocol.snapshot import FOLDER, TreeEntry


def parse_row(row: bytes) -> tuple[bytes, TreeEntry]:
    """The name and the entry in one row of a tree."""
    head, _, oid = row.partition(b"\0")
    mode, _, name = head.partition(b" ")
    return name, TreeEntry(mode.decode().lstrip("0"), oid.hex())


class Tree(NamedTuple):
    """Entries in git's order, where a folder's name sorts with a slash after it."""

    keys: list[bytes]
    rows: list[bytes]

    def at(self, name: bytes) -> int | None:
        for key in (name, name + b"/"):
            position = bisect_left(self.keys, key)
            if position < len(self.keys) and self.keys[position] == key:
                return position
        return None

    def entry(self, name: bytes) -> TreeEntry | None:
        position = self.at(name)
        if position is None:
            return None
        _, entry = parse_row(self.rows[position])
        return entry

    def replaced(self, entries: Mapping[bytes, TreeEntry | None]) -> "Tree":
        """A copy with these entries. `None` removes a name."""
        tree = Tree(list(self.keys), list(self.rows))
        for name, entry in entries.items():
            position = tree.at(name)
            if position is not None:
                del tree.keys[position], tree.rows[position]
            if entry:
                key = name + b"/" if entry.mode == FOLDER else name
                position = bisect_left(tree.keys, key)
                tree.keys.insert(position, key)
                tree.rows.insert(position, b"%s %s\0%s" % (entry.mode.encode(), name, bytes.fromhex(entry.oid)))
        return tree


def parse_tree(data: bytes, oid_bytes: int) -> Tree:
    found = re.findall(rb"(?s)((\d+) ([^\0]+)\0.{%d})" % oid_bytes, data)
    keys = [name + b"/" if mode.lstrip(b"0") == b"40000" else name for _, mode, name in found]
    return Tree(keys, [row for row, _, _ in found])
