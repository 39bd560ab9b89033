"""What this clone remembers of a repository's tests. It can be deleted: the tests then run on the base again."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec

from covey.checks.testing.fault import Experience
from covey.checks.testing.output import Attempt
from covey.store.local_files import LocalFiles
from covey.store.repo_paths import digest

_BASES = 20
_COMMANDS = 200
_MOST_TOLD = 2000


class _Remembered(msgspec.Struct):
    bases: dict[str, list[Attempt]] = {}
    """By a digest of the command and the commit, the newest last."""
    flaky: list[str] = []
    summaries: dict[str, int] = {}
    """By a digest of the command, where it is not the usual number."""
    without_tests: list[str] = []
    told: list[str] = []
    """What the author has heard of."""


class PastRuns:
    def __init__(self, local: LocalFiles, project: str) -> None:
        self._local = local
        self._name = f"tests/of-{project}"

    def _load(self) -> _Remembered:
        with suppress(msgspec.ValidationError):
            return msgspec.convert(self._local.load(self._name), _Remembered)
        return _Remembered()

    def _save(self, remembered: _Remembered) -> None:
        with suppress(OSError):
            self._local.save(self._name, msgspec.to_builtins(remembered))

    @contextmanager
    def of(self, command: str, commit: str) -> Iterator[Experience]:
        """What is added to it is saved."""
        key = digest(command, commit)
        before = self._load()
        name = digest(command)
        known = Experience(before.bases.get(key, []), before.flaky, before.summaries.get(name, 1), before.without_tests)
        experience = msgspec.structs.replace(known, base=list(known.base))
        yield experience
        if experience != known:
            latest = self._load()
            others = [(other, runs) for other, runs in latest.bases.items() if other != key]
            latest.bases = dict([*others, (key, experience.base)][-_BASES:])
            latest.flaky = experience.flaky
            latest.without_tests = experience.without_tests
            latest.summaries.pop(name, None)
            if experience.summaries != 1:
                latest.summaries = dict([*latest.summaries.items(), (name, experience.summaries)][-_COMMANDS:])
            self._save(latest)

    def untold(self, things: Sequence[str]) -> list[str]:
        """Those that the author has not heard of. From now on they count as heard."""
        remembered = self._load()
        new = [thing for thing in things if thing not in remembered.told]
        if new:
            remembered.told = [*remembered.told, *new][-max(_MOST_TOLD, len(things)) :]
            self._save(remembered)
        return new
