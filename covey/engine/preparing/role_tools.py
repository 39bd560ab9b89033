"""The project's tools in a role's own work tree."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from covey.checks.changes import Finding
from covey.checks.testing.watching import Watching
from covey.engine.preparing import base_trial, health, package_files
from covey.engine.preparing.commands import PROGRAM_FOLDERS
from covey.engine.preparing.equipment import Equipment
from covey.engine.preparing.examination import SETUP
from covey.engine.preparing.installer import SetupFailed
from covey.engine.turns.managed.shell_setup import has_shell, write_program
from covey.errors import CoveyError
from covey.protocol.settings.role import Runtime
from covey.protocol.snapshot import Edit
from covey.protocol.team.permissions import may_write
from covey.protocol.team.team import Team
from covey.store.turns.private_tree import PrivateTree
from covey.store.turns.removing import remove
from covey.store.turns.tree_rules import TreeRules

_NEVER_THE_PROJECTS = ("bwrap", "git", "covey")
"""Codex looks for bubblewrap on its shell's PATH, before anything is confined."""

LayOut = Callable[[Sequence[Edit]], None]
"""Makes the tree show this work, and deletes all else that git does not ignore."""


class NotPrepared(CoveyError):
    """The base cannot be installed, so the turn ends before its role has run."""


class RoleTools:
    def __init__(self, equipment: Equipment, tree: PrivateTree, turn: str, scratch: Path, watching: Watching) -> None:
        self._equipment = equipment
        self._tree = tree
        self._installer = equipment.installer(tree, turn)
        self._programs = scratch / "tools"
        role = equipment.role
        self._runs_programs = has_shell(role) or role.runtime is Runtime.COMMAND
        self._watching = watching

    @property
    def readable(self) -> list[Path]:
        return self._installer.commands.readable() if self._runs_programs else []

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """For the role's shell alone, because the programs load the role's files."""
        if not self._runs_programs:
            return dict(env)
        path = os.pathsep.join([str(self._programs), env["PATH"]])
        return {**env, **self._installer.commands.variables(), "PATH": path}

    def provide(self, rules: TreeRules) -> TreeRules:
        """Call it before the tree is laid out, which then goes by the rules that it returns."""
        self._equipment.provide()
        return self._equipment.tree_rules(rules)

    def prepare(self, edits: Sequence[Edit], lay_out: LayOut) -> str:
        """For a tree that was just laid out. Returns what the role should know. Raises `NotPrepared`."""
        equipment = self._equipment
        # With nothing to install, the role may keep what it has installed itself.
        if equipment.recipe.setup or equipment.recipe.copy:
            self._installer.restore()
        if not self._runs_programs:
            is_known = health.read(equipment.workspace, equipment.config, equipment.site.project).at
            if equipment.recipe.setup and not is_known:
                self._require_base()
            return self._told()
        _, failure = self._install(edits, lay_out)
        if failure:
            self._require_base()
            _, failure = self._install(edits, lay_out)
        if failure:
            details = equipment.workspace.guard(self._team()).redact(failure.details)
            return f"{self._told()}\nThe setup fails here, though not on the base. {details}\n"
        return self._told()

    def _install(self, edits: Sequence[Edit], lay_out: LayOut) -> tuple[bool, SetupFailed | None]:
        """Returns whether `setup` ran, and its failure. Of what it writes, updated lock files join the work."""
        changed = self._changed_inputs(edits)
        failure = None
        try:
            has_run = self._installer.install(self._watching, changed)
        except SetupFailed as error:
            has_run = True
            failure = error
        if has_run:
            now = self._tree.collect().edits if changed and not failure else []
            updated = self._changed_inputs(now)
            work = {edit.path: edit for edit in (*edits, *(edit for edit in now if edit.path in updated))}
            lay_out(list(work.values()))
        self._offer_programs()
        return has_run, failure

    def _changed_inputs(self, edits: Sequence[Edit]) -> list[str]:
        return package_files.inputs(self._equipment.recipe, {os.fsencode(edit.path) for edit in edits})

    def _team(self) -> Team:
        with self._equipment.workspace.read() as snapshot:
            return snapshot.team

    def _require_base(self) -> None:
        equipment = self._equipment
        problem = base_trial.verify(equipment.workspace, self._team(), equipment.site.project, self._watching)
        if problem:
            raise NotPrepared(problem)

    def _told(self) -> str:
        recipe = self._equipment.recipe
        lines = []
        if recipe.test:
            lines.append(f"The tests are `{recipe.test}`. Those that fail without your work do not hold it back.")
        if recipe.setup:
            lines.append("To add a dependency, edit the manifest and call `check`: it updates the lock and installs.")
        role = self._equipment.role
        writes_code = role.writes and (self._runs_programs or self._equipment.site.project)
        return "\n## Tools\n\n" + "\n".join(lines) + "\n" if lines and writes_code else ""

    def refresh(self, edits: Sequence[Edit], lay_out: LayOut) -> tuple[bool, Finding | None]:
        """Install what the role's work asks for. Returns whether anything ran, and the finding if it failed twice."""
        if not self._changed_inputs(edits) or not all(may_write(self._equipment.role, edit.path) for edit in edits):
            return False, None
        has_run, failure = self._install(edits, lay_out)
        if failure and failure.attempt.code is not None:
            _, failure = self._install(edits, lay_out)
        return has_run, Finding(SETUP, failure.details) if failure else None

    def _offer_programs(self) -> None:
        """A script outside the tree starts each one, so that no folder that a role writes is on PATH."""
        remove(self._programs)
        self._programs.mkdir()
        for folder in reversed(PROGRAM_FOLDERS):
            for program in (self._tree.path / folder).glob("*"):
                if program.name not in _NEVER_THE_PROJECTS:
                    script = f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n'
                    write_program(self._programs / program.name, os.fsencode(script))
