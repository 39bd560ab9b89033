"""Answering an agent that asks whether it may use one of its own tools."""

import os
from collections.abc import Sequence
from pathlib import Path

from covey.errors import CoveyError
from covey.protocol.settings.role import Role
from covey.runtimes.api.tree import RoleFiles

CHANGES = ("edit", "delete", "move")
READS = ("read", "search")


class Gatekeeper:
    def __init__(self, role: Role, tree: Path, granted: Sequence[Path], unseen: Sequence[str]) -> None:
        """`granted` is what the role may read beside the tree. The agent does not see what is in `unseen`."""
        self._role = role
        self._files = RoleFiles(tree, role)
        self._granted = [path.resolve() for path in granted]
        self._unseen = unseen

    def refusal(self, kind: str, paths: Sequence[str]) -> str:
        """Why a tool of one of the protocol's kinds may not work on these paths, or nothing."""
        if kind == "execute":
            return "Run commands with covey's tool `shell`." if self._role.shell else "You may not run commands."
        if kind == "fetch":
            return "" if self._role.network is True else "You may not use the network."
        if kind == "switch_mode":
            return "Stay in this mode."
        if kind in CHANGES and not self._role.writes:
            return "You may not change files."
        try:
            for path in paths:
                if kind in CHANGES:
                    self._require_writable(path)
                elif not self._is_granted(path):
                    self._files.find(path)
        except CoveyError as error:
            return str(error)
        return ""

    def _require_writable(self, path: str) -> None:
        name = self._files.name(self._files.writable(self._files.find(path)))
        if any(Path(name).is_relative_to(unseen) for unseen in self._unseen):
            raise CoveyError(f"`{name}` is among your own program's settings, so its tools cannot change it.")

    def _is_granted(self, path: str) -> bool:
        if "\0" in path:
            return False
        real = Path(os.path.realpath(self._files.root / path))
        return any(real.is_relative_to(folder) for folder in self._granted)
