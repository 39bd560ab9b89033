"""Everything that runs on a turn's changes before they are committed."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from covey.checks.changes import Change, Finding, Hit, introduced, is_binary
from covey.checks.guard import SECRETS, Guard
from covey.checks.paths import PERMISSIONS, check_paths
from covey.checks.programs import Bench, programs
from covey.protocol.settings.config import Config
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Edit
from covey.protocol.text import printable

CONFLICTS = "conflicts"
MAX_FINDINGS = 20
"""For each check."""
MAX_FINDING_CHARS = 8000

_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: .*)?$", re.MULTILINE)


@dataclass(frozen=True)
class Report:
    ran: tuple[str, ...]
    findings: tuple[Finding, ...]
    """Redacted, printable and bounded: fit to be committed."""
    work: tuple[Edit, ...] | None = None
    """All the edits as a formatter rewrote them, already checked again. `None` if nothing was rewritten."""
    needs_approval: str = ""
    """Why the author has to approve the work, if it changes what defines its own checks. Fit to be committed."""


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
    private: Sequence[Path],
    stop: Callable[[], bool],
) -> Report:
    """Check the changes of `role`, or of the author if that is `None`.

    `scripts` are the files of `scripts/checks/` by their path in the repository, as the turn's first commit has
    them, and `executable` says which of those paths have mode 100755. `tree` holds the files after the change.
    """
    if not changes:
        return Report((), ())
    ran = [*([PERMISSIONS] if role else []), SECRETS, CONFLICTS]
    findings = [*check_paths(changes, role, tree), *guard.in_changes(changes), *_conflicts(changes)]
    if todo := programs(scripts, executable, config.checks):
        ran += [program.name for program in todo]
        findings += Bench(role, config, tree, scratch, env, private, stop).run(todo, scripts, changes)
    ran += [finding.check for finding in findings]

    def safe(text: str) -> str:
        return printable(guard.redact(text, any_case=True))

    return Report(tuple(dict.fromkeys(map(safe, ran))), tuple(_presentable(findings, safe)))


def _conflicts(changes: Sequence[Change]) -> Iterator[Finding]:
    def scan(text: str) -> list[Hit]:
        return [Hit(*found.span(), found[0], "") for found in _CONFLICT.finditer(text)]

    marked = [
        change
        for change in changes
        if any(b"<" * 7 in side or b">" * 7 in side for side in (change.before or b"", change.after or b""))
        and not is_binary(change.after or b"", change.path)
    ]
    for place in introduced(marked, scan):
        yield Finding(CONFLICTS, f"{place.path}:{place.line}: a git conflict marker. Keep one side and delete it.")


def _presentable(findings: Iterable[Finding], safe: Callable[[str], str]) -> Iterator[Finding]:
    counts: Counter[str] = Counter()
    for finding in dict.fromkeys(findings):
        counts[finding.check] += 1
        if counts[finding.check] <= MAX_FINDINGS:
            text = safe(finding.text)
            if (excess := len(text) - MAX_FINDING_CHARS) > 0:
                half = MAX_FINDING_CHARS // 2
                text = f"{text[:half]}\n[{excess} characters left out]\n{text[-half:]}"
            yield Finding(safe(finding.check), text)
    for check, count in counts.items():
        if count > MAX_FINDINGS:
            yield Finding(safe(check), f"And {count - MAX_FINDINGS} more.")
