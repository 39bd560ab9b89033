"""The hosts that a project's `setup` may reach, where the sandbox can tell hosts apart."""

import re
from collections.abc import Iterable
from contextlib import suppress

from covey.protocol.settings.network import PUBLIC_REGISTRIES, HostAccess, host
from covey.sandbox import srt

_GITHUB = ("github.com", "*.githubusercontent.com")
"""pre-commit's hooks are repositories, and nearly all of them are there."""
_ADDRESS = re.compile(r"https?://(?:[^/\s@]*@)?([\w.:\[\]-]+)")


def named_in(settings: str) -> list[str]:
    """The hosts of the addresses in a text."""
    found = []
    for address in _ADDRESS.findall(settings):
        with suppress(ValueError):
            found.append(host(address))
    return found


def for_setup(line: str, mirrors: Iterable[str], granted: HostAccess) -> HostAccess:
    """`mirrors` come from the user's settings, and `granted` from covey.yaml, so no role can add a host."""
    if granted is True or srt.problem():
        return True
    hooks = _GITHUB if "pre-commit" in line else ()
    return tuple(dict.fromkeys([*PUBLIC_REGISTRIES, *hooks, *mirrors, *(granted or ())]))
