"""Outside systems that deliver events: `sources:` in `covey.yaml`."""

import re
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Annotated

from msgspec.structs import replace

from covey.protocol.formats.text import fold, tidy
from covey.protocol.formats.times import parse_duration
from covey.protocol.formats.validation import Duration, Shape, variable
from covey.protocol.settings.projects import Project


class SourceKind(StrEnum):
    ZAMMAD = "zammad"
    GITHUB = "github"
    GITEA = "gitea"
    GENERIC = "generic"


_REPOSITORY = r"[\w.-]+/(?!\.+(?:#|$))[\w.-]+"
_KEY = re.compile(
    rf"zammad:ticket:(?P<ticket>\d+)|(?:github|gitea):(?:issue|pull):(?P<repository>{_REPOSITORY})#(?P<number>\d+)",
    re.ASCII,
)


def _url(text: str) -> str:
    url = tidy(text).strip()
    if not re.fullmatch(r"(?i)https?://[^\s/@?#]+(?:/[^\s?#]*)?", url):
        raise ValueError("expected an address such as https://help.example.org, with no login, `?` or `#` in it")
    return url.rstrip("/")


def _repository(text: str) -> str:
    name = fold(tidy(text).strip())
    if not re.fullmatch(_REPOSITORY, name, re.ASCII):
        raise ValueError(f"`{text[:40]}` is not a repository such as owner/name")
    return name


def _pause(text: str) -> float:
    return 0.0 if fold(text).strip() in ("off", "no", "false", "never") else parse_duration(text)


Folded = tuple[Annotated[str, lambda text: fold(tidy(text).strip().removeprefix("@"))], ...]


class Source(Shape, frozen=True, kw_only=True):
    name: str = ""
    """Its key under `sources:`. `resolved` fills it in."""
    kind: SourceKind | None = None
    role: str = ""
    secret_env: Annotated[str, variable] = ""
    url: Annotated[str, _url] = ""
    token_env: Annotated[str, variable] = ""
    poll: Annotated[float, _pause] | None = None
    look_back: Duration | None = None
    """Without it, a day; but Zammad's open tickets count however old they are."""
    groups: Folded = ()
    repositories: tuple[Annotated[str, _repository], ...] = ()
    logins: Folded = ()
    """The team's own accounts."""
    trusted: Folded = ()
    strangers: bool = False
    keep_text: bool = False
    closed_states: Folded = ()

    @property
    def pause(self) -> float:
        """Seconds between polls; zero if it is not polled. Beside a webhook, polling only finds what was missed."""
        if self.poll is not None:
            return self.poll
        can_poll = self.token_env and (self.kind is SourceKind.ZAMMAD or self.repositories)
        if not can_poll:
            return 0.0
        return 300.0 if self.secret_env else 60.0

    def covers(self, key: str) -> bool:
        found = _KEY.fullmatch(key)
        if not found or not key.startswith(f"{self.kind}:"):
            return False
        return not self.repositories or found["repository"] in self.repositories


def address(key: str) -> tuple[str, int]:
    """The repository, if any, and the number in a key that some source covers."""
    found = _KEY.fullmatch(key)
    assert found
    return found["repository"] or "", int(found["number"] or found["ticket"])


def resolved(sources: Mapping[str, Source]) -> list[Source]:
    """The sources with their names. One that is named after a kind is of that kind."""
    kinds = {kind.value: kind for kind in SourceKind}
    return [
        replace(source, name=name, kind=source.kind or kinds.get(fold(name), SourceKind.GENERIC))
        for name, source in sources.items()
    ]


def connected(sources: Mapping[str, Source], key: str, preferred: str = "") -> Source | None:
    """The source through which covey can read and answer what a key names."""
    able = [source for source in resolved(sources) if source.token_env and source.covers(key)]
    for source in able:
        if source.name == preferred:
            return source
    return able[0] if able else None


def flaw(source: Source, sources: Mapping[str, Source], projects: Mapping[str, Project]) -> str:
    """Why a resolved source cannot work as it is written, or nothing."""
    serves_project = any(fold(project.source) == fold(source.name) for project in projects.values())
    reason = next(_flaws(source, sources, serves_project), "")
    return f"The source `{source.name}` in covey.yaml {reason}." if reason else ""


def _flaws(source: Source, sources: Mapping[str, Source], serves_project: bool) -> Iterator[str]:
    is_forge = source.kind in (SourceKind.GITHUB, SourceKind.GITEA)
    is_zammad = source.kind is SourceKind.ZAMMAD
    zammads = {other.url for other in resolved(sources) if other.kind is SourceKind.ZAMMAD and other.url}
    if source.kind is SourceKind.GENERIC and (source.url or source.token_env):
        yield "needs `kind:` zammad, github or gitea"
    if source.token_env and not source.url and source.kind is not SourceKind.GITHUB:
        yield "needs `url:` beside `token_env:`"
    if source.pause and not source.token_env:
        yield "needs `token_env:` to poll"
    if is_forge and source.pause and not (source.repositories or serves_project):
        yield "needs `repositories:` to poll"
    if source.groups and not is_zammad:
        yield "has `groups:`, which only Zammad knows"
    if source.repositories and not is_forge:
        yield "has `repositories:`, which only GitHub and Gitea know"
    if is_zammad and len(zammads) > 1:
        yield "names a second Zammad, whose ticket ids would collide with the first one's"
    if not (source.secret_env or source.pause or (serves_project and source.token_env)):
        yield "needs `secret_env:`, the variable that holds its webhook's secret"
