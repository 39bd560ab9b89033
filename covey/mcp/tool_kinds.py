"""The two kinds of the author's tools. A class's docstring is what a model reads, and its fields are the arguments."""

import msgspec

from covey.engine.workspace import Workspace


class AuthorTool(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A tool that calls an operation in the server's process."""

    def run(self, workspace: Workspace) -> str:
        raise NotImplementedError


class TurnTool(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A tool that may start turns. It runs as a `covey` process, so that the turns outlive the server."""

    def command_line(self) -> list[str]:
        raise NotImplementedError
