"""Writing git objects into a folder that is not a repository of the author's.

This starts no process. Through `git hash-object`, copying a long history would take several times as long.
"""

import hashlib
import zlib
from pathlib import Path


class LooseObjects:
    def __init__(self, folder: Path, like: str) -> None:
        """`like` is any id from the repository that the objects are for. Its length says how they are hashed."""
        self._folder = folder
        self._algorithm = "sha256" if len(like) > 40 else "sha1"

    def write(self, kind: str, data: bytes) -> str:
        stored = f"{kind} {len(data)}\0".encode() + data
        oid = hashlib.new(self._algorithm, stored, usedforsecurity=False).hexdigest()
        file = self._folder / oid[:2] / oid[2:]
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(zlib.compress(stored, 1))
        return oid
