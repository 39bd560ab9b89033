"""Where a project's branches and pull requests go."""

import os
import re
from base64 import b64encode
from pathlib import Path
from typing import NamedTuple

from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.protocol.formats.text import fold, without_logins
from covey.protocol.layout import CONFIG
from covey.protocol.projects.membership import settings_of
from covey.protocol.settings.config import Config
from covey.protocol.settings.projects import Project
from covey.protocol.settings.sources import Source, SourceKind, resolved
from covey.store.projects.clone import ProjectRemote
from covey.store.pulls.remotes import remotes_of

_URL = re.compile(r"[^/]+:")
"""git's own rule: a colon before the first slash."""
_NAME = r"[\w.-]+/[\w.-]+"
_NAME_IN_URL = re.compile(rf"(?:(?:https?|ssh|git)://[^/]+/|[^/]+:(?!//)/?)(?:.*/)?({_NAME}?)(?:\.git)?/*", re.ASCII)


class ForgeRepository(NamedTuple):
    source: Source
    name: str
    """`owner/name` in lower case."""

    @property
    def token(self) -> str:
        return os.environ.get(self.source.token_env, "").strip()

    @property
    def site(self) -> str:
        url = re.sub(r"/api/v[13]$", "", self.source.url) or "https://github.com"
        return url.replace("://api.", "://") if self.source.kind is SourceKind.GITHUB else url


def forge_of(workspace: Workspace, config: Config, name: str) -> ForgeRepository | None:
    """Nothing for a project without a `source`. Raises `BadInput`."""
    project = settings_of(config, name)
    if not project.source:
        return None
    where = f"`projects.{name}` in {CONFIG}"
    source = next((each for each in resolved(config.sources) if fold(each.name) == fold(project.source)), None)
    if source is None or source.kind not in (SourceKind.GITHUB, SourceKind.GITEA) or not source.token_env:
        raise BadInput(
            f"{where} names the source `{project.source}`, which is no GitHub or Gitea with a token.",
            f"Give `sources.{project.source}` a `token_env:`, and for Gitea a `kind:` and a `url:`.",
        )
    sole = source.repositories[0] if len(source.repositories) == 1 else ""
    repository = fold(project.repository.strip()) or _name_in(_address(workspace, project)) or sole
    if not re.fullmatch(_NAME, repository, re.ASCII) or repository.endswith(("/.", "/..")):
        raise BadInput(
            f"{where} does not say which repository it is on {source.name}.", "Add `repository: owner/name`."
        )
    if source.repositories and repository not in source.repositories:
        raise BadInput(
            f"{where} is {repository}, which the source `{source.name}` leaves out.",
            f"Add it to `sources.{source.name}.repositories`.",
        )
    return ForgeRepository(source, repository)


def repositories(workspace: Workspace, config: Config, source: str) -> set[str]:
    """The source's repositories that are projects. Their issues are work for changes, and no tickets."""
    found = set()
    for name, project in config.projects.items():
        if fold(project.source) == fold(source):
            try:
                forge = forge_of(workspace, config, name)
            except BadInput:  # the service that publishes changes names it
                continue
            if forge:
                found.add(forge.name)
    return found


def origin_of(workspace: Workspace, config: Config, name: str) -> ProjectRemote:
    """With a `source` it is the forge, even if `repo` is a checkout: that may hold commits which nobody has pushed."""
    project = settings_of(config, name)
    forge = forge_of(workspace, config, name)
    if forge is None:
        return ProjectRemote(_place(workspace.root, project.repo))
    url = _address(workspace, project) or f"{forge.site}/{forge.name}.git"
    plain = without_logins(url)
    if forge.token and plain.lower().startswith(f"{forge.site.lower()}/"):
        return ProjectRemote(plain, _login(plain, forge.token))
    return ProjectRemote(url)


def _place(folder: Path, place: str) -> str:
    return place if _URL.match(place) else str(folder / os.path.expanduser(place))


def _name_in(url: str) -> str:
    found = _NAME_IN_URL.fullmatch(url)
    return found[1].lower() if found else ""


def _address(workspace: Workspace, project: Project) -> str:
    """`repo`, or for a checkout the remote that it was cloned from. Nothing if it has none."""
    place = _place(workspace.root, project.repo)
    remotes = None if _URL.match(place) else remotes_of(Path(place))
    if remotes is None:
        return place
    named = [url for url in remotes.values() if project.repository and _name_in(url) == fold(project.repository)]
    url = named[0] if named else remotes.get("origin", "")
    return _place(Path(place), url) if url else ""


def _login(url: str, token: str) -> dict[str, str]:
    """The token reaches git in its environment, for this one address. It is in no argument, file or helper."""
    proof = b64encode(f"x-access-token:{token}".encode()).decode()
    settings = []
    for place in dict.fromkeys([url, f"{url.rstrip('/').removesuffix('.git')}.git"]):  # Git LFS adds the ending
        settings += [
            (f"http.{place}.extraHeader", ""),  # drops the header that a CI job's checkout may have set
            (f"http.{place}.extraHeader", f"Authorization: Basic {proof}"),
            (f"http.{place}.followRedirects", "false"),
        ]
    counted = os.environ.get("GIT_CONFIG_COUNT", "")
    first = int(counted) if counted.isdecimal() else 0
    env = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings, first):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env
