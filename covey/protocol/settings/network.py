"""`network:` for what runs in the sandbox: none, all, or some hosts."""

import re
from typing import Annotated

PUBLIC_REGISTRIES = (
    *("pypi.org", "files.pythonhosted.org"),
    *("registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com"),
    *("crates.io", "*.crates.io"),
    *("proxy.golang.org", "sum.golang.org"),
)
_HOST = re.compile(r"(?:localhost|\[[\da-f:]+\]|(?:\*\.)?[a-z\d_-]+(?:\.[a-z\d_-]+)+)(?::\d{1,5})?")


def host(text: str) -> str:
    """An address may be pasted whole, if it has no path."""
    name = re.sub(r"^https?://", "", text.strip().lower()).removesuffix("/")
    if not _HOST.fullmatch(name):
        raise ValueError(
            f"`{text[:40]}` is not true, false or a host such as example.org, *.example.com or localhost:8080"
        )
    return name


HostAccess = bool | tuple[Annotated[str, host], ...]
