"""The tests that a change deletes or skips, in Python, JavaScript, Rust and Go.

It reads the source by patterns, so it is a hint for a reviewer and refuses nothing.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple


class SourceEdit(NamedTuple):
    """A file that is new has no `before`, and one that is deleted no `after`."""

    old_path: str
    path: str
    before: str
    after: str


class _Language(NamedTuple):
    suffixes: tuple[str, ...]
    test_file: str
    """Matches the paths in which a runner finds tests."""
    quiet: str
    """Matches a comment, as the group `off`, or a string, in which no comment begins."""
    test: str
    """Matches a test's definition, with its `name`."""
    skip: str
    """Matches what keeps tests from running, or from counting."""


_QUOTED = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_SLASHES = r"(?P<off>//[^\n]*|/\*(?s:.*?)(?:\*/|\Z))"
_LANGUAGES = (
    _Language(
        (".py",),
        r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$",
        rf"""(?P<off>#[^\n]*|\"\"\"(?s:.*?)\"\"\"|'''(?s:.*?)''')|{_QUOTED}""",
        r"^[ \t]*(?:async[ \t]+)?def[ \t]+(?P<name>test\w*)",
        r"\bmark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail|importorskip)\(|\bSkipTest\b|\.skipTest\("
        r"|@(?:unittest\.)?(?:skip|skipIf|skipUnless|expectedFailure)\b|\b__test__[ \t]*=[ \t]*False|\bcollect_ignore",
    ),
    _Language(
        (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
        r"(?:^|/)(?:tests?|specs?|__tests__|e2e)/|(?:^|[/._-])(?:test|spec|cy)s?(?:[._-][^/]*)?\.\w+$",
        rf"{_SLASHES}|{_QUOTED}|`(?:\\.|[^`\\])*`",
        r"(?<![\w.$])[xf]?(?:it|test|specify)(?:\.\w+(?:\((?:[^()]|\([^()]*\))*\)|`[^`]*`)??)*\(\s*"
        r"""(?P<quote>["'`])(?P<name>(?:\\.|(?!(?P=quote))[^\\\n])*)""",
        r"(?<![\w.$])(?:it|test|describe|context|suite|specify)(?:\.\w+)*?"
        r"\.(?:skip|skipIf|runIf|only|todo|fixme|fail|fails|failing)\b|(?<![\w.$])(?:this|t|ctx)\.(?:skip|todo)\("
        r"|(?<![\w.$])(?:xit|xtest|xdescribe|xcontext|xspecify|fit|fdescribe)[.(]|[{,]\s*(?:skip|todo|only):\s*(?:true|[\x22\x27`])",
    ),
    _Language(
        (".rs",),
        r"",
        rf"""{_SLASHES}|'\\?.'|"(?:\\(?s:.)|[^"\\])*\"""",
        r"#\[(?:\w+::)*(?:test|rstest|test_case)\b[^\]]*\](?:\s*#\[[^\]]*\])*\s*(?:pub\s+)?(?:async\s+)?fn\s+(?P<name>\w+)",
        r"#!?\[(?:ignore\b|cfg_attr\([^\]]*\bignore\b|cfg\((?:any\(\)|false)\))",
    ),
    _Language(
        (".go",),
        r"_test\.go$",
        rf"(?=//(?:go:build| \+build))[^\n]*|{_SLASHES}|{_QUOTED}|`[^`]*`",
        r"""(?:^func[ \t]+(?:\([^)]*\)[ \t]*)?(?=Test|Fuzz|Example)|\bt\.Run\(")(?P<name>(?<=")[^"\n]*|\w+)""",
        r"\.Skip(?:f|Now)?\(|^//(?:go:build| \+build)",
    ),
)


def _language(path: str) -> _Language | None:
    suffix = PurePosixPath(path).suffix
    return next((language for language in _LANGUAGES if suffix in language.suffixes), None)


def is_source(path: str) -> bool:
    return _language(path) is not None


def _code(language: _Language, text: str) -> str:
    """The text without its comments, on the same lines."""
    return re.sub(language.quiet, lambda found: "\n" * found[0].count("\n") if found["off"] else found[0], text)


def _tests(path: str, text: str) -> Counter[str]:
    language = _language(path)
    if language is None or not re.search(language.test_file, path):
        return Counter()
    return Counter(found["name"] for found in re.finditer(language.test, _code(language, text), re.MULTILINE))


def _skips(path: str, text: str) -> Iterator[tuple[int, str]]:
    """Each line that skips, with its number."""
    language = _language(path)
    if language is None or not (re.search(language.test_file, path) or re.search(r"conftest\.py$|tests?/", path)):
        return
    code = _code(language, text)
    lines = text.split("\n")
    ends = (code.count("\n", 0, found.end()) for found in re.finditer(language.skip, code, re.MULTILINE))
    for number in dict.fromkeys(ends):
        yield number + 1, lines[number].strip()


def deleted(edits: Sequence[SourceEdit]) -> Iterator[str]:
    """As `path: name`. A test that has only moved to another file is not among them."""
    counts = [(edit, _tests(edit.old_path, edit.before), _tests(edit.path, edit.after)) for edit in edits]
    added = sum((after - before for _, before, after in counts), Counter[str]())
    for edit, before, after in counts:
        gone = before - after
        yield from (f"{edit.old_path}: {name}" for name in gone - added)
        added -= gone


def skipped(edits: Sequence[SourceEdit]) -> Iterator[str]:
    """As `path:line: code`. If a file has more of one line than before, all are named: any may be the new one."""
    for edit in edits:
        after = list(_skips(edit.path, edit.after))
        new = Counter(line for _, line in after) - Counter(line for _, line in _skips(edit.old_path, edit.before))
        yield from (f"{edit.path}:{number}: {line}" for number, line in after if line in new)
