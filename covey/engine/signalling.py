"""A role's `signal` command: it says that an order waits, and carries no work."""

import os
from collections.abc import Callable

from covey import process
from covey.engine.workspace import Workspace
from covey.protocol.settings.role import Role
from covey.protocol.text import one_line
from covey.protocol.turn import Turn

_SECONDS = 30


def send(workspace: Workspace, turn: Turn, role: Role, say: Callable[[str], None]) -> None:
    about = {"COVEY_ROLE": role.name, "COVEY_TASK": turn.task, "COVEY_ORDER": turn.path, "COVEY_TURN": turn.id}
    code, output, _ = process.run(
        ["/bin/sh", "-c", role.signal],
        cwd=workspace.root,
        env=os.environ | about,
        stop=process.after(_SECONDS),
        stdin=f"{turn.order}\n".encode(),
    )
    if code != 0:
        say(f"The signal for {role.name} failed; the order waits in {turn.path}. {one_line(output)}")
