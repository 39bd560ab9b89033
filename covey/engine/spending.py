"""What this clone's runs have spent so far. Each keeps a local file, so that lanes and processes see each other."""

from contextlib import suppress

import msgspec

from covey.protocol.usage import Usage
from covey.store.site import Site


def record(site: Site, turn_id: str, usage: Usage) -> None:
    with suppress(OSError):
        site.keep(f"runs/{turn_id}-usage", msgspec.to_builtins(usage))


def running(site: Site) -> dict[str, Usage]:
    """By turn. Call this before reading the turns: a file is removed only after its turn's cost is committed."""
    found = {}
    for path in (site.state / "runs").glob("*-usage.json"):
        with suppress(msgspec.ValidationError):  # it was removed just now
            found[path.stem.removesuffix("-usage")] = msgspec.convert(site.recall(f"runs/{path.stem}"), Usage)
    return found
