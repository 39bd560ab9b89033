"""Keeping what one work tree has installed in step with its files."""

import os
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from covey.checks.testing import output
from covey.checks.testing.output import Attempt
from covey.checks.testing.watching import Watching
from covey.engine.preparing import package_files
from covey.engine.preparing.commands import GO_BUILDS, RecipeCommands
from covey.errors import CoveyError
from covey.protocol.formats.times import show_duration
from covey.protocol.settings.recipe import Recipe
from covey.protocol.team.permissions import may_write
from covey.sandbox import confinement
from covey.store.repo_paths import digest, peek
from covey.store.turns import installed, previous_install
from covey.store.turns.installed import Installed
from covey.store.turns.private_tree import PrivateTree
from covey.store.turns.removing import remove


class SetupFailed(CoveyError):
    def __init__(self, message: str, attempt: Attempt, setting: str = "setup") -> None:
        super().__init__(message)
        self.setting = setting
        self.attempt = attempt

    @property
    def details(self) -> str:
        return f"{self.message}\n{output.excerpt(self.attempt.output)}".strip()


def build_folders(recipe: Recipe) -> list[str]:
    """Compilers keep track of these themselves, so they stay although the tests write them."""
    return [GO_BUILDS, "target"] if "cargo" in recipe.setup + recipe.test else [GO_BUILDS]


@dataclass(frozen=True)
class Installer:
    commands: RecipeCommands
    tree: PrivateTree
    checkout: Path
    """Where the files in `copy` come from."""
    npmrc: str
    turn: str

    def restore(self) -> Installed:
        """For a tree that was just laid out: make what `setup` made as it made it, or else have it run again."""
        record = Installed.load(self.tree.path)
        record.restore(self.tree.path, self._without_builds(self.tree.ignored_paths))
        return record

    def tidy(self) -> None:
        """The same, and delete all other ignored files."""
        record = self.restore()
        for path in self._without_builds(self.tree.ignored_paths):
            record.delete_foreign(self.tree.path, path)

    def install(self, watching: Watching, changed: Collection[str] = (), *, keeps_previous: bool = False) -> bool:
        """Run `setup` if its inputs have changed, and say whether it ran. Raises `SetupFailed`.

        `changed` are the paths of a role's work in this tree. Lock files are updated for the manifests among them.
        `keeps_previous` is for a tree that was just tidied: it can then go back to its last inputs without a run.
        """
        recipe = self.commands.recipe
        path = self.tree.path
        installed_for = Installed.key_of(path)
        if not (recipe.setup or recipe.copy or installed_for):
            return False
        paths = {*self.tree.laid_out, *map(os.fsencode, changed)} if changed else self.tree.laid_out
        inputs = package_files.inputs(recipe, paths)
        key = self._key(inputs)
        if installed_for == key:
            return False
        record = Installed.load(path)
        if keeps_previous and self._went_back(record, key):
            return False
        record.clear(path, self.tree.ignored_now())
        record.save(path)
        if recipe.setup and not keeps_previous and self._is_kept_from_setup(inputs):
            for left in self.tree.ignored_now():
                record.delete_foreign(path, left)
        foreign = installed.stamps(path, self._without_builds(self.tree.ignored_now()))
        try:
            self._run(inputs, package_files.lock_updates(changed, paths), watching)
            # Without a role's work, the tree is laid out again, which takes back whatever `setup` rewrote.
            record.key = self._key(inputs) if changed else key
        finally:
            record.record(path, self._without_builds(self.tree.ignored_now()), foreign)
            record.save(path)
        return True

    def _is_kept_from_setup(self, inputs: Sequence[str]) -> bool:
        """`setup` has the network and logins, and would obey an ignored `.npmrc` or `node_modules/.bin/uv`."""
        role = self.commands.role
        return confinement.confines(role) and not any(may_write(role, path) for path in inputs)

    def _went_back(self, record: Installed, key: str) -> bool:
        """Exchange what is installed for what was installed before, if that was for `key`."""
        path = self.tree.path
        leaving = record.key if self._are_ignored(record.parts) else ""
        if not leaving:
            record.clear(path, self.tree.ignored_now())
        record.key = ""
        record.save(path)
        parts = previous_install.exchange(path, leaving, record.parts, wanted=key)
        if parts is None:
            return False
        if not self._are_ignored(parts):
            for part in parts:
                remove(path / part)
            return False
        record.record(path, parts, {})
        record.key = key
        record.save(path)
        return True

    def _are_ignored(self, parts: Collection[str]) -> bool:
        ignored = self.tree.ignored_now() if parts else []
        return all(any(f"{part}/".startswith(f"{path}/") for path in ignored) for part in parts)

    def _without_builds(self, paths: Sequence[str]) -> list[str]:
        builds = build_folders(self.commands.recipe)
        return [path for path in paths if path not in builds]

    def _file(self, path: str) -> Path | None:
        """`None` for what a role could have pointed out of the tree."""
        file = self.tree.path / path
        is_inside = Path(os.path.realpath(file)).is_relative_to(self.tree.path.resolve())
        return file if is_inside and os.path.isfile(file) else None

    def _key(self, inputs: Sequence[str]) -> str:
        recipe = self.commands.recipe
        contents = [(path, peek(file)) for path in inputs for file in [self._file(path)] if file]
        copies = installed.stamps(self.checkout, recipe.copy)
        machine = (self.commands.toolchains, self.commands.caches.stamp(), str(self.tree.path))
        return digest(recipe.setup, recipe.copy, contents, sorted(copies.items()), machine)

    def _run(self, inputs: Sequence[str], lock_updates: Sequence[str], watching: Watching) -> None:
        """`setup` has the network, so it sees only those of the copied files that are among its inputs."""
        recipe = self.commands.recipe
        early = package_files.inputs(recipe, set(map(os.fsencode, recipe.copy)))
        self._copy(early)
        for file in filter(None, map(self._file, inputs)):
            os.utime(file)  # uv and make go by the time, and would not generate again what was just deleted
        for line in [*lock_updates, recipe.setup] if recipe.setup else []:
            shown = line if line == recipe.setup else line.rpartition("&& ")[2]
            watching.show(f"$ {shown}\n")
            attempt = self.commands.set_up(line, self.npmrc, self.turn, watching)
            if attempt.code is None:
                limit = show_duration(self.commands.seconds)
                raise SetupFailed(f"`{shown}` did not finish within {limit} (`check_timeout`).", attempt)
            if not attempt.passed:
                raise SetupFailed(f"`{shown}` exited with code {attempt.code}.", attempt)
        self._copy([path for path in recipe.copy if path not in early])

    def _copy(self, paths: Sequence[str]) -> None:
        for path in paths:
            problem = self._copy_one(path)
            if problem:
                raise SetupFailed(f"`copy` names {path}, {problem}.", Attempt(1), "copy")

    def _copy_one(self, path: str) -> str:
        source = self.checkout / path
        target = self.tree.path / path
        name = os.fsencode(path)
        if not source.exists():
            return f"which is not in {self.checkout}"
        if any(file == name or file.startswith(name + b"/") for file in self.tree.laid_out):
            return "which git tracks"
        if not installed.is_reached_directly(self.tree.path, path):
            return "which lies behind a link"
        remove(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, symlinks=True)
        else:
            shutil.copy(source, target)
        if not any(f"{path}/".startswith(f"{ignored}/") for ignored in self.tree.ignored_now()):
            remove(target)
            return "which git does not ignore"
        return ""
