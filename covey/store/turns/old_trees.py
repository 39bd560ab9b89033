"""Rescuing work from a private tree that has no manifest, as covey 0.1.0 left them."""

import os
import sys

from covey.protocol.layout import HISTORY
from covey.store.git.command import Git, names
from covey.store.git.objects import GITLINK
from covey.store.turns.manifest import Manifest, RecordedFile, RecordedFolder
from covey.store.turns.scanning import FileStatus, FolderStatus, parent_of


def manifest_from_git(git: Git, commit: str) -> Manifest:
    """One in which every file counts as changed, so that git says which really differ from the commit."""
    root = git.folder
    rows = (row.partition("\t") for row in names(git.run("ls-tree", "-r", "-z", commit)))
    committed = [path for head, _, path in rows if not head.startswith(GITLINK)]
    hidden = [folder for folder in HISTORY if not (root / folder).exists()]
    files: dict[bytes, dict[bytes, RecordedFile]] = {}
    for path in (os.fsencode(path) for path in committed if path.partition("/")[0] not in hidden):
        files.setdefault(parent_of(path), {})[path] = RecordedFile(FileStatus(0, 0, 0, 0, 0), b"")
    folders = {folder: RecordedFolder.of(FolderStatus(0, 0, 0), files[folder]) for folder in sorted(files)}
    return Manifest(folder_mode=root.stat().st_mode, size_limit=sys.maxsize, folders=folders, hidden=hidden)
