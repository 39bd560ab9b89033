"""A Klawiatura line that an attached role has changed, and not committed, when it ends its turn with a verb."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from covey.engine.workspace import Workspace
from covey.errors import BadFile
from covey.protocol.formats.text import decode, fold
from covey.protocol.layout import DISPATCHER, STATE
from covey.protocol.turns import keyboard
from covey.protocol.turns.turn import Turn
from covey.store.repo_paths import peek


@contextmanager
def typed_holder(workspace: Workspace, turn: Turn, *, skip: bool) -> Iterator[str]:
    """Yields who the changed line says goes next, or an empty text.

    The line is put back, since picking it up would take the turn back. If the block fails, the change is restored.
    """
    file = workspace.root / STATE
    data = peek(file)
    line = None
    if not skip:
        with suppress(BadFile):
            line = keyboard.read(decode(data, STATE)).lines.get(turn.lane)
    holder = ""
    with workspace.read() as snapshot:
        shared = keyboard.current(snapshot).lines.get(turn.lane)
        if line and shared and line.mark == shared.mark:
            holder = snapshot.team.name(line.holder) or fold(line.holder)
    if not line or holder in ("", turn.role):
        yield ""
        return
    file.write_bytes(keyboard.with_holder(decode(data, STATE), turn.lane, turn.role, line.mark).encode())
    try:
        yield "" if holder == DISPATCHER else holder
    except BaseException:
        file.write_bytes(data)
        raise
