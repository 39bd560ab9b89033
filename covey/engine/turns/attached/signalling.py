"""A role's `signal` command: it says that an order waits, and carries no work."""

from collections.abc import Callable

from covey import process
from covey.engine.workspace import Workspace
from covey.protocol.formats.text import one_line
from covey.protocol.settings.role import Role
from covey.protocol.turns.turn import Turn
from covey.sandbox import outside

_SECONDS = 30


def send(workspace: Workspace, turn: Turn, role: Role, say: Callable[[str], None]) -> None:
    about = {"COVEY_ROLE": role.name, "COVEY_TASK": turn.task, "COVEY_ORDER": turn.path, "COVEY_TURN": turn.id}
    with workspace.read() as snapshot:
        writers = [] if role.sandbox is False else snapshot.team.confined_writers
    with outside.place(workspace.root, writers, reads_only=outside.only_reads(role.signal)) as place:
        code, output, _ = process.run(
            ["/bin/sh", "-c", role.signal],
            cwd=place.folder,
            env={**place.env, **about},
            stop=process.after(_SECONDS),
            stdin=f"{turn.order}\n".encode(),
            spare_daemons=True,  # it may start the role's session
        )
    if code != 0:
        cause = f"{one_line(output)} {place.hint()}".strip()
        say(f"The signal for {role.name} failed; the order waits in {turn.path}. {cause}")
