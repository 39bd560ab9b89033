"""Whether a failing command is the work's fault: it is run again, and compared with runs without the work."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto
from itertools import permutations
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from covey.checks.testing.output import Attempt

BASE_RUNS = 2
FLAKY_RUNS = 5
"""How often the work is tried if what fails may fail by chance."""
_MOST_FLAKY = 200


class AtFault(Enum):
    NONE = auto()
    BASE = auto()
    """The same tests fail without the work, and the others pass."""
    WORK = auto()
    UNKNOWN = auto()
    """It says nothing about the work: it fails early or silently without it too, or it may only print less now."""


class Experience(Struct):
    """What earlier runs of one command have shown."""

    base: list[Attempt] = []
    """Runs on the commit that the work is on top of, without their output."""
    flaky: list[str] = []
    summaries: int = 1
    """A pass with as many summaries needs no run on the base."""
    without_tests: list[str] = []
    """Nor does one in which only these files and packages run no test."""

    def note_base(self, attempt: Attempt) -> None:
        if attempt.passed:
            self.summaries = attempt.summaries
            self.without_tests = list(attempt.without_tests)
        for earlier in self.base:
            if not (earlier.stopped_early or attempt.stopped_early):
                self.note_flaky(sorted(set(earlier.tests) ^ set(attempt.tests)))
        self.base.append(replace(attempt, output=""))

    def note_flaky(self, tests: Sequence[str]) -> None:
        self.flaky = list(dict.fromkeys([*self.flaky, *tests]))[-_MOST_FLAKY:]


class Ruling(NamedTuple):
    fault: AtFault
    attempt: Attempt
    """The work's last run."""
    new: tuple[str, ...] = ()
    """What failed in none of the base's runs, and in each of the work's or else in its last."""
    old: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    """What failed in one of the work's runs and not in another."""


def decide(on_work: Callable[[], Attempt], on_base: Callable[[], Attempt], experience: Experience) -> Ruling:
    """Runs each side as seldom as it can. A command that ran out of time is not run again."""
    attempts = [on_work()]
    while _new(attempts, experience.base):
        if _is_worth_repeating(attempts, experience):
            attempts.append(on_work())
        elif _is_base_in_doubt(experience.base):
            experience.note_base(on_base())
        else:
            break
    last = attempts[-1]
    failed = dict.fromkeys(test for attempt in attempts for test in attempt.tests)
    whole = [attempt for attempt in attempts if not attempt.stopped_early]
    flaky = tuple(test for test in failed if any(test not in attempt.tests for attempt in whole))
    on_base_too = {test for attempt in experience.base for test in attempt.tests}
    old = tuple(dict.fromkeys(test for test in last.tests if test in on_base_too))
    new = _new(attempts, experience.base)
    if new and not _repeated(attempts, experience.base):
        # Each run fails under another name, as when names hold a time. That is no sign of chance.
        if _never_fails_alike(experience.base):
            return Ruling(AtFault.UNKNOWN, last, (), old)
        return Ruling(AtFault.WORK, last, tuple(new), old)
    experience.note_flaky(flaky)
    if last.passed:
        return Ruling(AtFault.NONE, last, flaky=flaky)
    if new:
        return Ruling(AtFault.WORK, last, tuple(new), old, flaky)
    if not _tells_all(last):
        return Ruling(AtFault.UNKNOWN, last, (), old, flaky)
    return Ruling(AtFault.BASE if old else AtFault.NONE, last, (), old, flaky)


def decide_on_tests(
    on_work: Callable[[], Attempt],
    on_base: Callable[[], Attempt],
    experience: Experience,
    *,
    may_print_less: bool,
    own: Collection[str] = (),
) -> Ruling:
    """The same, but exit code 0 is not enough: the code under test can end the runner with it.

    `may_print_less` says that the work could have changed which runners there are, or what they print. `own` are its
    files, which need not hold a test.
    """

    def to_the_end() -> Attempt:
        attempt = on_work()
        if not attempt.passed:
            return attempt
        has_news = set(attempt.without_tests).difference(own, experience.without_tests)
        if (has_news or attempt.summaries < experience.summaries) and not experience.base:
            experience.note_base(on_base())
        if _falls_short(attempt, experience.base, own):
            return replace(attempt, lacks_summary=True, stopped_early=True)
        experience.summaries = max(experience.summaries, attempt.summaries)
        experience.without_tests = [part for part in experience.without_tests if part in attempt.without_tests]
        return attempt

    ruling = decide(to_the_end, on_base, experience)
    if ruling.fault is AtFault.BASE and _falls_short(ruling.attempt, experience.base, own):
        ruling = ruling._replace(fault=AtFault.WORK, attempt=replace(ruling.attempt, lacks_summary=True))
    is_in_doubt = may_print_less or all(base.may_hide_summaries for base in experience.base)
    return Ruling(AtFault.UNKNOWN, ruling.attempt) if ruling.attempt.lacks_summary and is_in_doubt else ruling


def _falls_short(attempt: Attempt, base: Sequence[Attempt], own: Collection[str]) -> bool:
    """Whether it left out tests that each run on the base went through."""
    silent = set(attempt.without_tests).difference(own)

    def falls_short_of(other: Attempt) -> bool:
        has_lost_tests = other.summaries > 0 and not silent.issubset(other.without_tests)
        return has_lost_tests or attempt.summaries < other.summaries

    return bool(base) and all(map(falls_short_of, base))


def _is_worth_repeating(attempts: Sequence[Attempt], experience: Experience) -> bool:
    if attempts[-1].code is None:
        return False
    repeated = _repeated(attempts, experience.base)
    may_be_chance = not repeated or set(repeated) & set(experience.flaky)
    return len(attempts) < (FLAKY_RUNS if may_be_chance else 2)


def _never_fails_alike(base: Sequence[Attempt]) -> bool:
    return len(base) > 1 and all(_failures(one) - _failures(other) for one, other in permutations(base, 2))


def _is_base_in_doubt(base: Sequence[Attempt]) -> bool:
    return len(base) < BASE_RUNS and all(attempt.code is not None for attempt in base)


def _tells_all(attempt: Attempt) -> bool:
    return bool(attempt.tests) and not attempt.stopped_early


def _failures(attempt: Attempt) -> Counter[str]:
    """How it ended counts as a failure too, unless it went through all tests and named those that failed."""
    if attempt.passed:
        return Counter()
    failures = Counter([*attempt.tests, *attempt.errors])
    if not _tells_all(attempt):
        failures["it did not finish in time" if attempt.code is None else f"it exited with code {attempt.code}"] = 1
    return failures


def _beyond(attempt: Attempt, base: Sequence[Attempt]) -> list[str]:
    known: Counter[str] = Counter()
    for other in base:
        known |= _failures(other)
    return list(_failures(attempt) - known)


def _repeated(attempts: Sequence[Attempt], base: Sequence[Attempt]) -> list[str]:
    """The last run's new failures that no other run clears."""
    last = _beyond(attempts[-1], base)
    if not _tells_all(attempts[-1]):
        return last
    # A run that broke off does not clear the tests that it never reached.
    whole = [set(_beyond(attempt, base)) for attempt in attempts if _tells_all(attempt)]
    return [failure for failure in last if all(failure in new for new in whole)]


def _new(attempts: Sequence[Attempt], base: Sequence[Attempt]) -> list[str]:
    """What counts against the work. Failures that differ from run to run count too, until a run has none."""
    repeated = _repeated(attempts, base)
    has_clean_run = any(_tells_all(attempt) and not _beyond(attempt, base) for attempt in attempts)
    return repeated if repeated or has_clean_run else _beyond(attempts[-1], base)
