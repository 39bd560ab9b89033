"""Who wrote a file's paragraphs, and on whose order."""

import unicodedata
from pathlib import Path

from covey.engine.blame import blaming
from covey.engine.blame.blaming import Blamed
from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.operations import project_names
from covey.store.git import worktree


def blame(workspace: Workspace, file: Path, words: str = "") -> Blamed:
    """As the file is on the shared branch. A relative `file` starts at the workspace's root."""
    workspace.actor.must_be_author("blame")
    with project_names.explained(workspace, "blame", [workspace.root / file]):
        return _blame(workspace, file, words)


def _blame(workspace: Workspace, file: Path, words: str) -> Blamed:
    if "\0" in str(file):
        raise BadInput("That is not a path.")
    place = (workspace.root / file).resolve()
    if not place.is_relative_to(workspace.root):
        raise BadInput(f"{file} is outside the workspace.", f"Name a file in {workspace.root}.")
    path = place.relative_to(workspace.root).as_posix()
    workspace.refresh()
    with workspace.store.read_few() as snapshot:
        tip = snapshot.commit
    objects = workspace.store.objects
    forms = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
    path = next((form for form in forms if objects.entry(objects.root(tip), form)), path)
    if place.is_file() and worktree.status(workspace.store.git, [path]):
        workspace.warn(f"{path} has uncommitted changes, which blame does not see. `covey save` commits them.")
    return blaming.blame(workspace, tip, path, words)
