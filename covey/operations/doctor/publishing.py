"""Whether each project's changes could be published from this machine."""

from collections.abc import Iterator

from covey.engine.pulls import access, upstream
from covey.engine.workspace import Workspace
from covey.errors import CoveyError
from covey.operations.doctor.finding import Diagnosis, error, warning
from covey.protocol.settings.config import Config


def examine(workspace: Workspace, config: Config) -> Iterator[Diagnosis]:
    for name in config.projects:
        try:
            forge = upstream.forge_of(workspace, config, name)
            if forge and not forge.token:
                variable = forge.source.token_env
                yield warning(
                    f"{variable} is not set, so this machine opens no pull requests for {name}.",
                    f"Set it to a token with write access to {forge.name}.",
                )
            access.require_push_access(workspace, config, name)
        except CoveyError as problem:
            yield error(problem)
