"""Everything that runs on a turn's changes before they are committed."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from covey.checks.changes import Change, Finding, Hit
from covey.checks.code import definitions
from covey.checks.guard import SECRETS, Guard
from covey.checks.paths import PERMISSIONS, check_paths
from covey.checks.programs import Program, ProgramRunner, programs
from covey.checks.searching import FileSearch, introduced
from covey.checks.testing.fault import Ruling
from covey.checks.testing.output import Attempt
from covey.protocol.formats.text import printable
from covey.protocol.settings.config import Config
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Edit
from covey.sandbox.private_folders import PrivateFolders

CONFLICTS = "conflicts"
MAX_FINDINGS = 20
"""For each check."""
MAX_FINDING_CHARS = 8000

_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: .*)?$", re.MULTILINE)


@dataclass(frozen=True)
class CheckReport:
    ran: tuple[str, ...]
    findings: tuple[Finding, ...]
    """Redacted, printable and bounded: fit to be committed."""
    work: tuple[Edit, ...] | None = None
    """All the edits as a formatter rewrote them, already checked again. `None` if nothing was rewritten."""
    needs_approval: str = ""
    """Why the author has to approve the work, if it changes what defines its own checks. Fit to be committed."""
    tested: str = ""
    """What failed without counting against the work. Fit to be committed."""


class Examiner(Protocol):
    """The tree that the work is checked in. It can show the base instead, and knows the repository's own commands."""

    @property
    def lines(self) -> Sequence[str]: ...

    def between(self) -> None:
        """Put back what a program changed, other than the work's files."""

    def rule(self, check: str, key: str, run: Callable[[], Attempt], first: Attempt | None = None) -> Ruling: ...

    def recipe_findings(self) -> Iterator[tuple[str, Finding | None]]: ...


def run_checks(
    changes: Sequence[Change],
    *,
    role: Role | None,
    config: Config,
    guard: Guard,
    scripts: Mapping[str, bytes],
    executable: Collection[str],
    tree: Path,
    scratch: Path,
    env: Mapping[str, str],
    private: PrivateFolders,
    stop: Callable[[], bool],
    stand_in: Role | None = None,
    refused: Sequence[Finding] = (),
    examiner: Examiner | None = None,
    show: Callable[[str], None] = lambda text: None,
    said: Callable[[], Mapping[str, str]] = dict,
) -> CheckReport:
    """Check the changes of `role`, or of the author if that is `None`.

    `scripts` are the files of `scripts/checks/` by their path in the repository, as the turn's first commit has
    them, and `executable` says which of those paths have mode 100755. `tree` holds the files after the change.
    `refused` is about files that are not among the changes because they cannot be committed. `show` gets the
    programs' output as it comes. `said` gives the author's words, for the shipped scripts.
    """
    if not changes and not refused:
        return CheckReport((), ())
    ran = [PERMISSIONS, SECRETS, CONFLICTS] if role else [SECRETS, CONFLICTS]
    forbidden = [*refused, *check_paths(changes, role, tree)]
    findings = [*forbidden, *guard.in_changes(changes), *_conflicts(changes)]
    to_run = programs(scripts, executable, config.checks)
    needs_approval = ""
    # A program may execute the work, so it never sees a file that the role had no right to write.
    own = [Program(line, line=line) for line in examiner.lines] if examiner else []
    if (to_run or own) and not forbidden:
        if role:
            needs_approval = definitions.changed(changes, tree, [*own, *to_run], scripts)
        for name, finding in examiner.recipe_findings() if examiner else ():
            ran.append(name)
            findings += filter(None, [finding])
        compare = examiner.rule if examiner and role else None
        runner = ProgramRunner(role, config, tree, scratch, env, private, stop, stand_in, said(), show, compare)
        for number, program in enumerate(to_run):
            if examiner and (number or own):
                examiner.between()
            ran.append(program.name)
            findings += runner.run([program], scripts, changes)
    # The role knows its files by their paths, not by those of the tree that they were checked in.
    findings = [Finding(finding.check, finding.text.replace(f"{tree}/", "")) for finding in findings]
    return with_findings(CheckReport(tuple(ran), (), needs_approval=needs_approval), findings, guard)


def with_findings(report: CheckReport, findings: Sequence[Finding], guard: Guard) -> CheckReport:
    """The report with more findings, and fit to be committed."""

    def safe(text: str) -> str:
        return printable(guard.redact(text, any_case=True))

    ran = [*report.ran, *(finding.check for finding in findings)]
    return replace(
        report,
        ran=tuple(dict.fromkeys(map(safe, ran))),
        findings=(*report.findings, *_presentable(findings, safe)),
        needs_approval=safe(report.needs_approval),
        tested=safe(report.tested),
    )


def _conflicts(changes: Sequence[Change]) -> Iterator[Finding]:
    def scan(text: str) -> list[Hit]:
        return [Hit(*found.span(), found[0], "") for found in _CONFLICT.finditer(text)]

    def may_hold(data: bytes) -> bool:
        return b"<" * 7 in data or b">" * 7 in data

    for place in introduced(changes, FileSearch(scan, may_hold, skips_binary=True)):
        yield Finding(CONFLICTS, f"{place.path}:{place.line}: a git conflict marker. Keep one side and delete it.")


def _presentable(findings: Iterable[Finding], safe: Callable[[str], str]) -> Iterator[Finding]:
    counts: Counter[str] = Counter()
    for finding in dict.fromkeys(findings):
        counts[finding.check] += 1
        if counts[finding.check] <= MAX_FINDINGS:
            text = safe(finding.text)
            excess = len(text) - MAX_FINDING_CHARS
            if excess > 0:
                half = MAX_FINDING_CHARS // 2
                text = f"{text[:half]}\n[{excess} characters left out]\n{text[-half:]}"
            yield Finding(safe(finding.check), text)
    for check, count in counts.items():
        if count > MAX_FINDINGS:
            yield Finding(safe(check), f"And {count - MAX_FINDINGS} more.")
