"""Rescuing work from a private tree that has no manifest, as covey 0.1.0 left them."""

import os
import sys

from covey.protocol.layout import HISTORY
from covey.store.git.command import Git, names
from covey.store.git.objects import GITLINK
from covey.store.turns.manifest import FileStatus, Manifest, RecordedFile


def manifest_from_git(git: Git, commit: str) -> Manifest:
    """One in which every file counts as changed, so that git says which really differ from the commit."""
    root = git.folder
    rows = (row.partition("\t") for row in names(git.run("ls-tree", "-r", "-z", commit)))
    committed = [path for head, _, path in rows if not head.startswith(GITLINK)]
    hidden = [folder for folder in HISTORY if not (root / folder).exists()]
    unknown = RecordedFile(FileStatus(0, 0, 0, 0), b"")
    files = {os.fsencode(path): unknown for path in committed if path.partition("/")[0] not in hidden}
    return Manifest(folder_mode=root.stat().st_mode, size_limit=sys.maxsize, files=files, hidden=hidden)
