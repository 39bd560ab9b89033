"""Building the committed book into `build/`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from covey.engine.typesetting import programs
from covey.engine.workspace import Workspace
from covey.errors import BadInput, CoveyError
from covey.protocol.book.builds import BUILD, FORMATS, BookFormat, BuiltFile, built_path
from covey.protocol.book.contents import CHAPTERS, PARATEXT
from covey.protocol.settings import typesetting
from covey.store import built_files
from covey.store.git import worktree


@dataclass(frozen=True)
class BuildOutcome:
    files: list[Path]
    warnings: list[str]
    unsaved: list[str]
    """Files with changes that are not committed, and so not in the book."""
    skipped: dict[BookFormat, CoveyError]
    """Formats that were not asked for by name, and whose program is missing."""
    failures: dict[BookFormat, CoveyError]


def build(
    workspace: Workspace,
    formats: Sequence[str] = (),
    edition: str = "",
    progress: Callable[[str], None] = lambda text: None,
) -> BuildOutcome:
    """With no `formats`, all that this machine can make."""
    from covey.engine.typesetting.building import typeset

    workspace.actor.must_be_outside_turn("book build")
    for name in formats:
        if name not in FORMATS:
            raise BadInput(f"`{name[:40]}` is not a format.", f"Choose from {', '.join(FORMATS)}.")
    no_typst = None if formats else programs.obstacle(programs.TYPST)
    skipped: dict[BookFormat, CoveyError] = {"pdf": no_typst} if no_typst else {}
    wanted = [format for format in FORMATS if format in (formats or FORMATS) and format not in skipped]

    workspace.refresh()
    book = typeset(workspace, wanted, edition, progress=progress)
    files = []
    for format, data in book.files.items():
        path = built_path(book.edition, format)
        record = BuiltFile(path, book.edition, format, book.commit, workspace.now(), book.sources)
        built_files.add(workspace.repo, record, data)
        files.append(workspace.root / path)
    changed = worktree.status(workspace.store.git, [CHAPTERS, PARATEXT, typesetting.FOLDER, *book.sources])
    unsaved = [file.path for file in changed]
    return BuildOutcome(files, book.warnings, unsaved, skipped, book.failures)


def built_file(workspace: Workspace, name: str) -> Path | None:
    """A file that a build has left in `build/`. A link there is not followed."""
    recorded = {file.path for file in built_files.built_files(workspace.root)}
    file = workspace.root / BUILD / name
    return file if f"{BUILD}/{name}" in recorded and file.resolve() == file else None
