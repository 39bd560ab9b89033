"""What `go test -v` prints. Without `-v`, a package that exits before its tests looks like one that passed them."""

import re
from collections.abc import Iterator
from typing import Annotated

import msgspec

_PACKAGE_END = re.compile(r"((?:(?<![ \t])ok  |^FAIL)\t\S+.*\n?)", re.MULTILINE)
_NOT_BUILT = re.compile(r"FAIL\t\S+ \[\w+ failed\]")
_PASSED = re.compile(r"^PASS$", re.MULTILINE)
_TEST_SPEAKS = re.compile(r"=== (?:RUN|PAUSE|CONT|NAME) +(\S*)")
_RESULT = re.compile(r" *--- (PASS|SKIP|FAIL): (\S+) \(")


class _Event(msgspec.Struct, rename="pascal"):
    """A line of `go test -json`."""

    action: Annotated[str, msgspec.Meta(pattern="^(?:start|run|pause|cont|pass|bench|fail|output|skip|attr|build-)")]
    package: str = ""
    output: str = ""


def as_text(output: str) -> str:
    """What `go test -v` would have printed, where `-json` was given. That mixes the packages' lines."""
    if '"Action":' not in output:
        return output
    text: list[str] = []
    unended: dict[str, list[str]] = {}
    for line in output.splitlines(keepends=True):
        try:
            event = msgspec.json.decode(line, type=_Event)
        except msgspec.DecodeError:
            text.append(line)
            continue
        said = unended.setdefault(event.package, []) if event.package else text
        said.append(event.output)
        if event.package and _PACKAGE_END.match(event.output):
            text += unended.pop(event.package)
    return "".join(text) + "".join(map("".join, unended.values()))


def _packages(output: str) -> list[tuple[str, str]]:
    """What each printed, and the line with which go ends it. Text after the last one has no such line."""
    parts = _PACKAGE_END.split(output)
    return list(zip(parts[::2], [*parts[1::2], ""], strict=True))


def _has_passed(said: str, end: str) -> bool:
    return end.startswith("ok") and bool(_PASSED.search(said))


def has_summary(output: str, *, with_failures: bool) -> bool:
    """All packages count as one, since ordinary work adds and removes them."""
    return any(
        _has_passed(said, end) or (with_failures and end and _TEST_SPEAKS.search(said))
        for said, end in _packages(output)
    )


def packages_without_tests(output: str) -> tuple[str, ...]:
    """Those that could not be built, or exited in `init` or `TestMain`. Go itself fails an exit during a test."""
    if not has_summary(output, with_failures=True):
        return ()
    return tuple(
        end.split()[1]
        for said, end in _packages(output)
        if _NOT_BUILT.match(end) or (end.startswith("ok") and not _has_passed(said, end))
    )


def without_passed_tests(output: str) -> str:
    """About what go prints without `-v`."""
    return "".join("".join(_of_other_tests(said)) + end for said, end in _packages(output))


def _of_other_tests(said: str) -> Iterator[str]:
    lines = said.splitlines(keepends=True)
    results = [result.groups() for result in map(_RESULT.match, lines) if result]
    passed = {test for word, test in results if word != "FAIL"} - {test for word, test in results if word == "FAIL"}
    begun = set(_TEST_SPEAKS.findall(said))
    speaker = ""
    for line in lines:
        speaks, result = _TEST_SPEAKS.match(line), _RESULT.match(line)
        if result and result[2] not in begun:
            result = None  # a test printed it
        if speaks or result:
            speaker = speaks[1] if speaks else ""
        if (result[2] if result else speaker) not in passed:
            yield line
