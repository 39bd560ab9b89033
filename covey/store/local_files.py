"""Small JSON files that covey keeps for itself in one clone. They are never committed, and can be deleted."""

import json
import os
from pathlib import Path
from typing import Any


class LocalFiles:
    """A name may have folders in it, as in `runs/abc`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, name: str) -> Path:
        return self._folder / f"{name}.json"

    def load(self, name: str) -> Any:
        """`None` if the file is missing or damaged."""
        try:
            return json.loads(self.path(name).read_bytes())
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
            return None

    def save(self, name: str, value: Any) -> None:
        """Replace the file in one step. `None` removes it."""
        path = self.path(name)
        if value is None:
            path.unlink(missing_ok=True)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = self._folder / f"tmp-{os.urandom(6).hex()}"
        try:
            partial.write_bytes(json.dumps(value).encode())
            partial.replace(path)
        except OSError:
            partial.unlink(missing_ok=True)
            raise
