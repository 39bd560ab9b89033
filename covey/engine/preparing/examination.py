"""One piece of work in the tree that it is checked in: installing, formatting, testing, and comparing with the base."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from covey.checks.changes import Finding
from covey.checks.code import runner_settings
from covey.checks.testing import fault, wording
from covey.checks.testing.fault import AtFault, Experience, Ruling
from covey.checks.testing.output import Attempt
from covey.checks.testing.watching import Stopped, Watching
from covey.engine.preparing.experience import PastRuns
from covey.engine.preparing.installer import Installer, SetupFailed
from covey.protocol.settings.recipe import Recipe
from covey.protocol.snapshot import EXECUTABLE, PLAIN, Edit
from covey.store.repo_paths import digest
from covey.store.turns.private_tree import PrivateTree
from covey.store.turns.tree_rules import TreeRules

SETUP = "setup"
FORMAT = "format"
TESTS = "tests"
_MOST_ARGUMENTS = 4000


class Rewritten(Exception):
    """A command changed the work's files, so the checks start again with them."""


def lay_out_again(installer: Installer, lay_out: Callable[[], None], watching: Watching) -> None:
    """Finish a tree that was just laid out. Of what `setup` writes, only the ignored files stay."""
    installer.tidy()
    if installer.install(watching, keeps_previous=True):
        lay_out()


def command_key(recipe: Recipe, line: str, files: Sequence[str] = ()) -> str:
    """Equal for runs that can be compared."""
    return digest(recipe.setup, recipe.copy, line, list(files) if "$@" in line else [])


@dataclass
class Examination:
    tree: PrivateTree
    rules: TreeRules
    base: str
    work: Sequence[Edit]
    installer: Installer | None
    past: PastRuns
    env: Mapping[str, str]
    watching: Watching
    rulings: dict[str, Ruling] = field(default_factory=dict)
    """By check, for those that judged tests or failed."""
    _is_used: bool = False
    _shows_base: bool = False

    @property
    def own(self) -> set[str]:
        """The work's ordinary files."""
        return {edit.path for edit in self.work if edit.after and edit.after.mode in (PLAIN, EXECUTABLE)}

    @property
    def lines(self) -> list[str]:
        recipe = self.installer.commands.recipe if self.installer else Recipe()
        return [line for line in (recipe.setup, recipe.format, recipe.test) if line]

    @property
    def _may_print_less(self) -> bool:
        """A deleted file may have had a run of its own, and settings and scripts choose the runner and its reporter."""
        named = {os.path.normpath(word) for line in self.lines for word in line.split()}
        return any(
            edit.after is None or edit.path in named or runner_settings.may_steer_a_runner(edit.path)
            for edit in self.work
        )

    def reset(self, *, base: bool = False) -> None:
        self.tree.reset("", self.base, self.rules, [] if base else self.work)
        self._shows_base = base
        self._is_used = False

    def _show(self, *, base: bool) -> None:
        """A run must not find what an earlier one left."""
        if self._is_used or base != self._shows_base:
            self.reset(base=base)
            self._is_used = True
            self._install()
            self._is_used = False

    def _install(self) -> None:
        if self.installer:
            lay_out_again(self.installer, lambda: self.reset(base=self._shows_base), self.watching)

    def between(self) -> None:
        """After a program: the work's files stay as it rewrote them, and the others are put back."""
        self.tree.restore(self.own)

    def rule(self, check: str, key: str, run: Callable[[], Attempt], first: Attempt | None = None) -> Ruling:
        """Judge a command. `first` is a run of it that has just been made. The tree shows the work afterwards."""
        made = [first] if first else []

        def on_work() -> Attempt:
            attempt = made.pop() if made else self._attempt(run, base=False)
            self._is_used = True
            if self.tree.rewritten(self.own):
                raise Rewritten
            if not attempt.passed:
                self.watching.show(f"[{check}] failed\n")
            return attempt

        def on_base() -> Attempt:
            self.watching.show(f"[{check}] running without the work, to compare\n")
            return self._attempt(run, base=True)

        with self.past.of(key, self.base) as experience:
            if check == FORMAT:
                ruling = fault.decide(on_work, on_base, experience)
            else:
                ruling = fault.decide_on_tests(
                    on_work, on_base, experience, may_print_less=self._may_print_less, own=self.own
                )
        with suppress(SetupFailed):  # the next command meets that again
            if self._shows_base:
                self._show(base=False)
        self.rulings[check] = ruling
        return ruling

    def _attempt(self, run: Callable[[], Attempt], *, base: bool) -> Attempt:
        try:
            self._show(base=base)
            attempt = run()
        except SetupFailed as failure:
            attempt = Attempt(failure.attempt.code, errors=(SETUP,), output=failure.details)
        self._is_used = True
        if self.watching.stop():
            raise Stopped
        return attempt

    def recipe_findings(self) -> Iterator[tuple[str, Finding | None]]:
        """Each of the recipe's checks as it is run, with its finding. Raises `Rewritten`."""
        installer = self.installer
        if installer is None:
            return
        recipe = installer.commands.recipe
        setup = self._set_up()
        if setup:
            yield SETUP, self._finding(SETUP, "", setup)
            return
        files = sorted(f"./{path}" if path.startswith(("-", "@", "+")) else path for path in self.own)
        for check, line in ((FORMAT, recipe.format), (TESTS, recipe.test)):
            if line and (files or check == TESTS or "$@" not in line):
                ruling = self._rule_on_line(installer, check, line, files)
                yield check, self._finding(check, line, ruling)
                if check == FORMAT and ruling.attempt.passed:  # far quicker than a fresh tree
                    self.between()
                    self._is_used = False

    def _set_up(self) -> Ruling | None:
        """Nothing if the tree is ready."""

        def attempt(*, base: bool) -> Attempt:
            return self._attempt(lambda: Attempt(0), base=base)

        try:
            self._install()
        except SetupFailed as failure:
            first = [Attempt(failure.attempt.code, errors=(SETUP,), output=failure.details)]
            self._is_used = True
            ruling = fault.decide(
                lambda: first.pop() if first else attempt(base=False), lambda: attempt(base=True), Experience()
            )
            self._is_used = False
            if not ruling.attempt.passed:
                self.reset()
                self.rulings[SETUP] = ruling
                return ruling
        return None

    def _rule_on_line(self, installer: Installer, check: str, line: str, files: Sequence[str]) -> Ruling:
        def run() -> Attempt:
            self.watching.show(f"$ {line}\n")
            given = [file for file in files if (self.tree.path / file).is_file()] if "$@" in line else []
            batches = [given[start : start + _MOST_ARGUMENTS] for start in range(0, len(given), _MOST_ARGUMENTS)]
            attempt = Attempt(0)
            for batch in batches if check == FORMAT and "$@" in line else [given]:
                if attempt.passed:
                    attempt = installer.commands.check(line, batch, self.env, self.watching)
            return attempt

        return self.rule(check, command_key(installer.commands.recipe, line, files), run)

    def _finding(self, check: str, line: str, ruling: Ruling) -> Finding | None:
        assert self.installer
        if ruling.fault is not AtFault.WORK:
            return None
        return Finding(check, wording.refusal(line, ruling, self.installer.commands.seconds))
