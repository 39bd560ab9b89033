"""Finding out before a turn is paid for whether its work could be published."""

from datetime import datetime, timedelta

from covey.engine.projects import clones
from covey.engine.pulls import upstream
from covey.engine.workspace import Workspace
from covey.errors import RemoteRefused
from covey.protocol.settings.config import Config
from covey.store.pulls import pushing
from covey.store.repo_paths import digest

_TRUSTED_FOR = timedelta(minutes=10)
_granted: dict[str, datetime] = {}


def require_push_access(workspace: Workspace, config: Config, project: str) -> None:
    """Raises `RemoteRefused`, and `BadInput` for bad settings. A forge that is away, or a machine without its token,
    stops no work: the commits wait in the workspace."""
    forge = upstream.forge_of(workspace, config, project)
    origin = upstream.origin_of(workspace, config, project)
    if (forge and not forge.token) or (not forge and origin.url.startswith("/")):
        return
    what = digest(workspace.root, origin, forge and forge.token)
    if what in _granted and timedelta() <= workspace.now() - _granted[what] < _TRUSTED_FOR:
        return
    if forge:
        _ask_forge(workspace, forge)
    clone = clones.clone_of(workspace, project)
    base = clone.fetched(config.projects[project].base) or clones.fetch_base(workspace, config, project)
    pushing.require_access(clone, origin, base)
    _granted[what] = workspace.now()


def _ask_forge(workspace: Workspace, forge: upstream.ForgeRepository) -> None:
    """git alone would not tell: Gitea lets a reader begin a push."""
    from covey.outside.contract import Locked, OutsideError
    from covey.outside.pulls.choosing import pull_host

    try:
        why = pull_host(forge.source, forge.name, workspace.now).why_no_push()
    except Locked as error:
        why = error.message
    except OutsideError:
        return
    if why:
        raise RemoteRefused(why, f"Put a token with write access to {forge.name} into {forge.source.token_env}.")
