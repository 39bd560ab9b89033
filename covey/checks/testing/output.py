"""What failed in a test runner's output, and the part of that output which a role needs."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from covey.checks.testing import bailing, go, summaries

EXCERPT_CHARS = 6000
_LINE_CHARS = 400
_LAST_LINES = 25
_BEFORE = 3
_AFTER = 30

_ESCAPES = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_PACKAGE_PREFIX = re.compile(r"(?:\S+ |\S+:)(?:pre|post)?(?:test|build)[\w:-]*: ")
"""pnpm, turbo and lerna put it before each line of a package's script."""
_TIME = r"(?: \(?[\d.]+ ?m?s\)?)?"
_TEST = re.compile(
    "|".join(
        (
            r"(?:FAILED|ERROR|SUBFAIL\w*[(\[].*?[)\]]) (\S+\.\w+(?:::.*?)?)(?: - .*)?",  # pytest
            r"(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\w+ \(.*)",  # unittest
            r"\s*--- FAIL: (\S+).*",  # go
            r"test (.+?)(?: \(line \d+\))?(?: - [\w ]+)? \.\.\. FAILED",  # cargo
            r"(.+?)(?: \(line \d+\))? --- FAILED",  # cargo --quiet
            r"\s*not ok\b[ \d-]*(?!.*# (?i:todo|skip))(.*?)(?: # time=.*)?",  # TAP
            rf"\s*[✖✘] (?!failing tests:|\d+ problems?)(.+?){_TIME}",  # node --test, ava
            r"\s*● (?!Console$)(.+)",  # jest
            r" FAIL +(.+ > .+)",  # vitest
        )
    )
)
_MOCHA = re.compile(r"^  \d+\) ((?:.+\n){0,12}?.+):$", re.MULTILINE)
_MOCHA_TOTAL = re.compile(r"^  \d+ failing$", re.MULTILINE)
_BROKEN_PART = re.compile(
    r"FAIL\t\S+(?: \[\w+ failed\])?| ?FAIL +\S+\.\w+(?= \[|$| \()|.*\berror TS\d+:.*"
    r"|error: (?:could not compile `.*?`|(?:doc)?test failed.*)|npm (?:error|ERR!) +(?:in )?workspace.*"
    r"|g?make(?:\[\d+\])?: \*\*\* .*|\S+ [\w:-]+: Failed$"
)
"""A package, file or target that failed as a whole, perhaps before any test of it ran."""
_PLAIN_TEST = re.compile(r"\b(?:FAIL|FAILED|FAILURE)\b|^\s*(?i:fail(?:ed)?)\b")
_PLAIN_ERROR = re.compile(r"(?i)error|\bfail|\bwould reformat|^\S+:\d+:|^\s*--> |^\[warn\]")
_STOPPED_EARLY = re.compile(
    r"^!+ (?:Interrupted|stopping after|xdist\S* Interrupted)|^panic: |RECURSIVE_RUN_FIRST_FAIL|^Bail out!"
    r"|\(signal: \d+|^note: test exited abnormally",
    re.MULTILINE,
)
_SCRIPT = re.compile(r"^(?:> |\$ )(.*)", re.MULTILINE)
"""npm, pnpm and Yarn show each script before they run it."""
_MAKE_LINE = re.compile(r"^\S*(?:python[\d.]*|go|npx|mocha) .*", re.MULTILINE)
"""make shows each line as it is."""
_MORE_AFTER_TESTS = re.compile(
    r"(?:\b(?:pytest|unittest|mocha|jest|vitest|ava|tape?) |(?:run|npm|yarn|make|cargo|go) test\b|--test ).*&&"
    r"|\byarn workspaces run test\b"  # it stops at the first package that fails
)
_GO_PACKAGE_FAILED = re.compile(r"^FAIL\t\S+\t[\d.]+s$", re.MULTILINE)
_CARGO_FAILED = re.compile(r"^error: test failed, to rerun", re.MULTILINE)
_CARGO_WENT_ON = re.compile(r"^error: \d+ targets? failed", re.MULTILINE)
_DETAILS = re.compile(
    r"_+ .* _+$|---- .* ----$|  \d+\) |\s*● | FAIL |(?:FAIL|ERROR): |=== (?:RUN|CONT|NAME) |\s*--- FAIL|\s*not ok|✖ "
)
"""Where a runner starts on the details of one failure."""


class Attempt(Struct, frozen=True):
    """One run of a command."""

    code: int | None
    """`None` if its time ran out."""
    tests: tuple[str, ...] = ()
    """The tests that failed. A name stands twice if two tests of that name did."""
    errors: tuple[str, ...] = ()
    """Other lines that tell of a failure, without their numbers."""
    stopped_early: bool = False
    """The runner left tests out after a failure."""
    output: str = ""
    has_known_runner: bool = False
    """The failed tests were named by a test runner, and not guessed from words such as FAIL."""
    summaries: int = 0
    """How many runners went to their end, and said what the exit code says."""
    without_tests: tuple[str, ...] = ()
    """The files and packages that ran none of their tests."""
    may_hide_summaries: bool = False
    """It failed, and the command may be one that shows its runner's output only then."""
    lacks_summary: bool = False
    """It has no new failure, but fewer summaries or more parts without tests than the run without the work."""

    @property
    def passed(self) -> bool:
        return self.code == 0 and not self.lacks_summary


def plain(output: str) -> str:
    return _ESCAPES.sub("", output).replace("\r\n", "\n").replace("\r", "\n")


def read(code: int | None, output: str, command: str = "", tree: Path | None = None) -> Attempt:
    """`tree` is where the command ran."""
    output = go.without_passed_tests(plain(go.as_text(output)))
    lines = [line[:_LINE_CHARS].rstrip() for line in output.split("\n")]
    bare = "\n".join(map(_without_prefix, lines))
    commands = "\n".join([command, *_SCRIPT.findall(bare), *_MAKE_LINE.findall(bare)])
    ended = summaries.count(bare, with_failures=code != 0 or "||" in commands)
    silent = summaries.without_tests(bare, tree)
    if code == 0:
        return Attempt(code, output=output, summaries=ended, without_tests=silent)
    tests = list(_named_tests(lines))
    has_known_runner = bool(tests)
    errors = [found[0] for line in lines for found in [_BROKEN_PART.match(_without_prefix(line))] if found]
    errors += [line for line in lines if _PACKAGE_PREFIX.match(line) and line.endswith(": Failed")]
    if not tests:
        tests = [_steady(line) for line in lines if _PLAIN_TEST.search(line) and not _BROKEN_PART.match(line)]
        errors += [line for line in lines if _PLAIN_ERROR.search(line) and not _PLAIN_TEST.search(line)]
    was_killed = code is None or code < 0 or (code > 128 and not _MOCHA_TOTAL.search(output))
    stopped_early = was_killed or _left_tests_out(output, command) or _bailed(bare, commands, tree)
    steady_errors = tuple(dict.fromkeys(map(_steady, errors)))
    may_hide = not summaries.names_runner(commands) or "||" in commands
    return Attempt(code, tuple(tests), steady_errors, stopped_early, output, has_known_runner, ended, silent, may_hide)


def _bailed(output: str, commands: str, tree: Path | None) -> bool:
    is_shown = bailing.is_asked_for(commands) or bailing.shows_in(output)
    return is_shown or bool(tree and bailing.is_set_for_mocha(output, tree))


def _left_tests_out(output: str, command: str) -> bool:
    cargo_stopped = _CARGO_FAILED.search(output) and not _CARGO_WENT_ON.search(output)
    # A package that reaches the end of its tests prints FAIL on a line of its own. After `log.Fatal` it does not.
    go_stopped = any("\nFAIL\n" not in package for package in _GO_PACKAGE_FAILED.split(output)[:-1])
    chain_stopped = any(map(_MORE_AFTER_TESTS.search, [command, *_SCRIPT.findall(output)]))
    return bool(cargo_stopped or go_stopped or chain_stopped or _STOPPED_EARLY.search(output))


def _without_prefix(line: str) -> str:
    prefix = _PACKAGE_PREFIX.match(line)
    return line[prefix.end() :] if prefix else line


def _named_tests(lines: Sequence[str]) -> Iterator[str]:
    bare = [_without_prefix(line) for line in lines]
    for line in bare:
        found = _TEST.fullmatch(line)
        if found:
            yield next(name for name in found.groups() if name is not None)
    # mocha gives each suite a line, and only below its total. Above that, the same numbers stand among the passes.
    for details in _MOCHA_TOTAL.split("\n".join(bare))[1:]:
        yield from (" ".join(name.split()) for name in _MOCHA.findall(details.partition(" passing")[0]))


def _steady(line: str) -> str:
    """Without what differs from run to run or moves with an edit: times, addresses, line numbers, temporary files."""
    return " ".join(re.sub(r"/tmp/\S+|0x[\da-f]+|\b\d+(?:\.\d+)?(?:m?s)?\b", "#", line).split())


def excerpt(output: str, wanted: Collection[str] = ()) -> str:
    """The details of the `wanted` failures, or else of the first ones, and the runner's last lines."""
    lines = [_clipped(line) for line in output.strip().split("\n")]
    if sum(map(len, lines)) + len(lines) <= EXCERPT_CHARS:
        return "\n".join(lines)
    shown: set[int] = set()
    room = EXCERPT_CHARS

    def show(numbers: Sequence[int], most: int) -> None:
        nonlocal room
        for number in numbers:
            size = 0 if number in shown else len(lines[number]) + 1
            if size > min(room, most):
                return
            shown.add(number)
            room -= size
            most -= size

    show(range(len(lines))[: -_LAST_LINES - 1 : -1], EXCERPT_CHARS // 4)
    for section in _sections(lines, wanted):
        # The cause is at the start of some runners' details, and at the end of others'.
        show(section[:_AFTER], EXCERPT_CHARS // 4)
        show(section[: -_AFTER - 1 : -1], EXCERPT_CHARS // 4)
    return "\n".join(_with_gaps(lines, shown))


def _sections(lines: Sequence[str], wanted: Collection[str]) -> list[range]:
    bare = [_without_prefix(line) for line in lines]
    starts = [number for number, line in enumerate(bare) if _DETAILS.match(line)]
    if not starts:
        marked = (number for number, line in enumerate(bare) if _PLAIN_ERROR.search(line))
        return [range(max(number - _BEFORE, 0), min(number + _BEFORE * 3, len(lines))) for number in marked]
    sections = [range(start, end) for start, end in zip(starts, [*starts[1:], len(lines)], strict=True)]
    endings = [" ".join(name.rpartition("::")[2].split())[-60:] for name in list(wanted)[:50]]

    def is_wanted(section: range) -> bool:
        title = " ".join(" ".join(bare[number] for number in section[:8]).split())
        return any(ending in title for ending in endings)

    return list(filter(is_wanted, sections)) or sections


def _clipped(line: str) -> str:
    """Cut between words, since half of a secret would not be masked."""
    return line if len(line) <= _LINE_CHARS else line[:_LINE_CHARS].rpartition(" ")[0] + " […]"


def _with_gaps(lines: Sequence[str], shown: Collection[int]) -> Iterator[str]:
    last = -1
    for number in sorted(shown):
        is_after_gap = number != last + 1
        if is_after_gap and re.fullmatch(r"\s*[A-Za-z0-9+/=]{40,}", lines[number]):
            continue  # the rest of a key, which is not recognised without its first line
        if is_after_gap:
            yield f"[{number - last - 1} lines left out]"
        yield lines[number]
        last = number
