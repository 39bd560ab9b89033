"""What this clone's runs have spent so far. Each keeps a local file, so that lanes and processes see each other."""

from contextlib import suppress

import msgspec
from msgspec.structs import asdict

from covey.protocol.team.usage import Usage
from covey.store.repo_paths import RepoPaths


class _Record(Usage, frozen=True, kw_only=True):
    """What the turn is charged if its dispatcher dies now."""

    ended: Usage | None = None
    """While a request is under way: the part that is for the requests before it."""


def record(repo: RepoPaths, turn_id: str, usage: Usage, under_way: Usage | None = None) -> None:
    entry = _Record(**asdict(usage + under_way), ended=usage) if under_way else usage
    with suppress(OSError):
        repo.local.save(f"runs/{turn_id}-usage", msgspec.to_builtins(entry))


def running(repo: RepoPaths) -> dict[str, Usage]:
    """By turn. Call this before reading the turns: a file is removed only after its turn's cost is committed."""
    found = {}
    for path in (repo.state / "runs").glob("*-usage.json"):
        with suppress(msgspec.ValidationError):  # it was removed just now
            entry = msgspec.convert(repo.local.load(f"runs/{path.stem}"), _Record)
            found[path.stem.removesuffix("-usage")] = entry.ended or entry
    return found
