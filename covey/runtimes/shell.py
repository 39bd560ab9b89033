"""Starting a role's own commands, whichever runtime asks for them."""

from collections.abc import Sequence

from covey.runtimes.contract import Run
from covey.sandbox import confinement


def confined(run: Run, argv: Sequence[str]) -> list[str]:
    """The command line that runs `argv` with the role's rights. Start it with `run.shell_env`."""
    return confinement.confine(
        argv, role=run.role, tree=run.tree, scratch=run.scratch, private=run.private, readable=run.readable
    )
