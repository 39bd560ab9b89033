"""Reading the files that the author attaches to a task or an entry."""

from collections.abc import Sequence
from pathlib import Path

from covey.checks.changes import Change
from covey.engine.workspace import Workspace
from covey.errors import BadInput, Refused
from covey.protocol.tasks.attachments import ATTACHMENTS, MAX_FILES, MAX_MEGABYTES, Attachment, safe_name


def read(workspace: Workspace, paths: Sequence[Path]) -> tuple[Attachment, ...]:
    """The files under safe names. Refuses them all if they are too large, or one holds a secret or a forbidden name."""
    if len(paths) > MAX_FILES:
        raise BadInput(f"At most {MAX_FILES} files can be attached at once.", "`covey save` commits any number.")
    room = MAX_MEGABYTES * 10**6
    files: list[Attachment] = []
    for path in paths:
        data = _start_of(path, room + 1)
        room -= len(data)
        if room < 0:
            hint = "Put it into the workspace and commit it with `covey save`."
            raise BadInput(f"With {path}, the attached files are larger than {MAX_MEGABYTES} MB.", hint)
        file = Attachment(safe_name(path.name, [other.name for other in files]), data)
        _screen(workspace, path, file)
        files.append(file)
    return tuple(files)


def _start_of(path: Path, size: int) -> bytes:
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            raise BadInput(f"{path} is not a file.", "Attach files one by one, by their paths.")
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None


def _screen(workspace: Workspace, path: Path, file: Attachment) -> None:
    """Under both names: a secret may no longer look like one in the safe name."""
    with workspace.read() as snapshot:
        guard = workspace.guard(snapshot.team)
    stored = Change(f"{ATTACHMENTS}/{file.name}", "", None, file.data)
    found = guard.leaks([stored]) or guard.leaks([Change(f"{ATTACHMENTS}/{path.name}", "", None, b"")])
    if found:
        raise Refused("\n".join(finding.removeprefix(f"{ATTACHMENTS}/") for finding in found))
