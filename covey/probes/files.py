"""`files:PATTERN`: files were added, changed or removed."""

import os
import sys
import unicodedata
from collections.abc import Iterator
from glob import iglob
from hashlib import blake2s
from pathlib import Path

from covey.errors import BadInput
from covey.probes.script import main

_SAMPLE_BYTES = 1024 * 1024


def _files(pattern: str) -> Iterator[str]:
    spellings = {unicodedata.normalize(form, os.path.expanduser(pattern)) for form in ("NFC", "NFD")}
    for match in (match for spelling in spellings for match in iglob(spelling, recursive=True)):
        yield match
        for folder, folders, names in os.walk(match):
            folders[:] = [name for name in folders if not name.startswith(".")]
            yield from (os.path.join(folder, name) for name in names if not name.startswith("."))


def signature(pattern: str) -> str:
    """A hash of the files' names and content. Their times are left out, so that it is the same in every clone."""
    if not pattern:
        raise BadInput("No files are named.", "Write `only-if: files:FOLDER` or `only-if: files:*.csv`.")
    paths = sorted({Path(path) for path in _files(pattern) if os.path.isfile(path)})
    digest = blake2s()
    for path in paths:
        size = path.stat().st_size
        with path.open("rb") as file:
            digest.update(os.fsencode(f"{path}\0{size}\0") + file.read(8 * _SAMPLE_BYTES))
            file.seek(max(file.tell(), size - _SAMPLE_BYTES))  # reading all of a recording would take too long
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest() if paths else ""


if __name__ == "__main__":
    sys.exit(main(signature))
