"""Which forge a git address belongs to."""

import re
from typing import NamedTuple

from covey.protocol.settings.sources import SourceKind

_ADDRESS = re.compile(
    r"(?:(?P<scheme>\w+)://)?(?:[^/@]*@)?(?P<host>[\w.-]+)(?(scheme)(?P<port>:\d+)?/|:/?)"
    r"(?P<above>(?:[^/]+/)*?)(?P<repository>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)
_ANSWER_SECONDS = 5


class Hosting(NamedTuple):
    kind: SourceKind
    url: str
    """Empty for GitHub's own."""
    repository: str


def of_remote(address: str) -> Hosting | None:
    """A host other than GitHub is asked whether it is a Gitea. No login is sent."""
    found = _ADDRESS.fullmatch(address)
    if not found or found["scheme"] == "file":
        return None
    host = found["host"].lower()
    if host in ("github.com", "www.github.com", "ssh.github.com"):
        return Hosting(SourceKind.GITHUB, "", found["repository"])
    url = f"https://{host}"
    if found["scheme"] in ("http", "https"):
        url = f"{found['scheme']}://{host}{found['port'] or ''}/{found['above']}".rstrip("/")
    return Hosting(SourceKind.GITEA, url, found["repository"]) if _is_gitea(url) else None


def _is_gitea(url: str) -> bool:
    import httpx2

    try:
        answer = httpx2.get(f"{url}/api/v1/version", timeout=_ANSWER_SECONDS).json()
    except (httpx2.HTTPError, ValueError):
        return False
    # One that is closed to strangers says so in its own words.
    return isinstance(answer, dict) and ("version" in answer or "signed in" in str(answer.get("message")))
