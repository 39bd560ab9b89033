"""Which files each commit changed, and their many versions read in one stream."""

import fcntl
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from covey.errors import Pruned
from covey.protocol.blame.versions import BlobChange, ChangeSet
from covey.store.git.command import Git
from covey.store.git.objects import Objects

_PIPE_BYTES = 1024 * 1024
_SETTINGS = {"log.showSignature": "false", "log.follow": "false", "diff.orderFile": os.devnull}
_FILE_MODES = ("100644", "100755", "120000")


def change_sets(git: Git, tip: str, without: Sequence[str]) -> list[ChangeSet]:
    """Children before their parents. The files and folders in `without` are passed over."""
    git = git.using(GIT_LITERAL_PATHSPECS="0").configured(_SETTINGS)
    order = ("--topo-order", "--full-history", "--sparse")
    form = ("--format=%H", "--raw", "-c", "-z", "--root", "--no-abbrev", "--no-renames", "--no-color", "--no-notes")
    paths = [":(top)", *(f":(top,exclude,literal){path}" for path in without)]
    fields = iter(os.fsdecode(git.run("log", *order, *form, tip, "--", *paths)).split("\0"))
    commits: list[ChangeSet] = []
    for field in fields:
        line = field.strip()
        if line.startswith(":"):
            commits[-1].files[next(fields)] = _parse_change(line)
        elif line:
            commits.append(ChangeSet(line, {}))
    return [commit for commit in commits if commit.files]


def _parse_change(line: str) -> BlobChange:
    """The modes, the ids and a status. Both lists have each parent's and then the commit's own."""
    *fields, _ = line.lstrip(":").split(" ")
    sides = len(fields) // 2
    *before, after = (oid if mode in _FILE_MODES else "" for mode, oid in zip(fields, fields[sides:], strict=False))
    return BlobChange(tuple(before), after)


@contextmanager
def reading_ahead(objects: Objects, expected: Sequence[str]) -> Iterator[Callable[[str], bytes]]:
    """A reader of blobs. git unpacks the `expected` ones, in that order, while the caller works on the one before."""
    places = {oid: place for place, oid in enumerate(dict.fromkeys(expected))}
    position = 0
    with objects.git.start("cat-file", "--batch=%(objectsize)", "--buffer") as child:
        assert child.stdin and child.stdout
        answers = child.stdout
        if sys.platform == "linux":
            with suppress(OSError):
                fcntl.fcntl(answers, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        asking = threading.Thread(target=_ask, args=(child.stdin, list(places)))
        asking.start()

        def read(oid: str) -> bytes:
            nonlocal position
            data = None
            while position <= places.get(oid, -1):
                data = _next_blob(answers)
                position += 1
            if data is None:
                data = objects.read(oid)
            if data is None:
                raise Pruned(oid)
            return data

        try:
            yield read
        finally:
            child.terminate()
            asking.join()


def _ask(requests: IO[bytes], oids: list[str]) -> None:
    with suppress(BrokenPipeError), requests:
        requests.write("".join(f"{oid}\n" for oid in oids).encode())


def _next_blob(answers: IO[bytes]) -> bytes | None:
    size = answers.readline().strip()
    if not size.isdigit():
        return None
    data = answers.read(int(size))
    return data if answers.read(1) else None
