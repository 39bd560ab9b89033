"""Running the checks on some work, under the rules of one commit."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from covey.checks.changes import Change, Finding
from covey.checks.suite import Report, run_checks
from covey.engine import trees
from covey.engine.workspace import Workspace
from covey.protocol.layout import WORKSPACE_VARIABLE
from covey.protocol.permissions import selects
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import EXECUTABLE, Edit, Entry
from covey.runtimes.environment import scrubbed
from covey.store.objects import GITLINK
from covey.store.private_tree import trees_home
from covey.store.view import Rules

_SOCKET_FOLDER_CHARS = 60


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Short enough for a socket's address."""
    short = len(os.environ.get("TMPDIR", "")) < _SOCKET_FOLDER_CHARS
    with TemporaryDirectory(prefix="covey-", dir=None if short else "/tmp", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def findings_text(report: Report) -> str:
    return "\n".join(f"{finding.check}: {finding.text}" for finding in report.findings)


def failed_checks(report: Report) -> tuple[str, ...]:
    return tuple(dict.fromkeys(finding.check for finding in report.findings))


class Inspector:
    def __init__(self, workspace: Workspace, rules: Rules, role: Role | None) -> None:
        """`role` is `None` for the author."""
        self._workspace, self._role, self._commit = workspace, role, rules.commit
        self.config, self.guard = rules.team.config, workspace.guard(rules.team)
        self._scripts = rules.scripts
        self.private = (workspace.root, workspace.site.common, trees_home())

    @property
    def runs_programs(self) -> bool:
        return bool(self._scripts or self.config.checks)

    def _content(self, entry: Entry | None) -> bytes | None:
        return entry and (b"" if entry.mode == GITLINK else self._workspace.store.objects.read(entry.oid))

    def in_tree(
        self, edits: Sequence[Edit], tree: Path, scratch: Path, env: Mapping[str, str], stop: Callable[[], bool]
    ) -> Report:
        changes = [
            Change(path, after.mode if after else "000000", self._content(before), self._content(after))
            for path, before, after in edits
        ]
        return run_checks(
            changes,
            role=self._role,
            config=self.config,
            guard=self.guard,
            scripts={path: data for path, (_, data) in self._scripts.items()},
            executable={path for path, (mode, _) in self._scripts.items() if mode == EXECUTABLE},
            tree=tree,
            scratch=scratch,
            env=env,
            private=self.private,
            stop=stop,
        )

    def apart(self, edits: Sequence[Edit], base: str = "", stop: Callable[[], bool] = lambda: False) -> Report:
        """Check work that was made elsewhere, in a private tree, so that no check can touch the author's files."""
        if not edits:
            return Report((), ())
        env = scrubbed(self._role, os.environ) | {"COVEY_ROLE": self._role.name} if self._role else dict(os.environ)
        env = {name: value for name, value in env.items() if not name.startswith("GIT_")}
        env[WORKSPACE_VARIABLE] = str(self._workspace.root)
        with trees.borrow(self._workspace) as tree, scratch_folder() as scratch:
            tree.reset("", base or self._commit, trees.hidden(self._role), edits)
            report = self.in_tree(edits, tree.path, scratch, env, stop)
            if self.runs_programs:
                tree.restore(edits)
            tree.release(untouched=not self.runs_programs)
        return report


def with_expected(report: Report, expect: Sequence[str], paths: Sequence[str]) -> Report:
    missing = [pattern for pattern in expect if not any(selects([pattern], path) for path in paths)]
    findings = (
        Finding("expected files", f"This step must hand in {pattern}, and has not written it.") for pattern in missing
    )
    return replace(report, findings=(*report.findings, *findings))
