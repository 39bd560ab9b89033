"""Choosing a repository's commands by trying what its files suggest on its base."""

import os
import shutil
from collections.abc import Sequence

from msgspec.structs import replace

from covey.engine.preparing.base_trial import BaseTrial
from covey.engine.preparing.installer import SetupFailed
from covey.protocol.formats.text import listed, one_line
from covey.protocol.settings.recipe import Recipe
from covey.teams.recipes import proposing
from covey.teams.recipes.proposal import Way

_SAMPLE = 300
"""A formatter that takes files is tried on so many."""


def _usable(ways: Sequence[Way]) -> list[Way]:
    """Those whose tool this machine has. If it has none, the best one's failure will name what is missing."""
    return [way for way in ways if shutil.which(way.tool)] or list(ways[:1])


def _with_ways(given: Recipe, ways: Sequence[Way]) -> Recipe:
    """What the author has listed stays."""
    proposed = proposing.combined(ways)
    inputs = tuple(dict.fromkeys([*given.setup_inputs, *proposed.setup_inputs]))
    return replace(given, setup=proposed.setup, test=proposed.test, setup_inputs=inputs)


def likeliest(given: Recipe, languages: Sequence[Sequence[Way]]) -> Recipe:
    return _with_ways(given, [_usable(ways)[0] for ways in languages])


class RecipeChoice:
    def __init__(self, trial: BaseTrial, given: Recipe) -> None:
        self._trial = trial
        self._given = given
        self.notes: list[str] = []

    def of(self, languages: Sequence[Sequence[Way]]) -> Recipe:
        chosen: list[Way] = []
        for ways in map(_usable, languages):
            working = next((way for way in ways if self._installs(_with_ways(self._given, [*chosen, way]))), None)
            if working is None:
                return _with_ways(self._given, [*chosen, *(_usable(rest)[0] for rest in languages[len(chosen) :])])
            chosen.append(working)
        recipe = _with_ways(self._given, chosen)
        return self._with_pre_commit(recipe) or self._with_formats(recipe, chosen)

    def _installs(self, recipe: Recipe) -> bool:
        try:
            self._trial.prepare(recipe)
        except SetupFailed as failure:
            self._trial.watching.show(f"{failure.message}\n")
            return False
        return True

    def _with_pre_commit(self, recipe: Recipe) -> Recipe | None:
        root = self._trial.tree.path
        hooks = proposing.PRE_COMMIT
        if not proposing.has_pre_commit(root):
            return None
        wanted = replace(recipe, setup=" && ".join(filter(None, [recipe.setup, hooks.setup])), format=hooks.formats[0])
        if not (shutil.which(hooks.tool) or (root / ".venv/bin" / hooks.tool).exists()):
            why = "pre-commit is not installed"
        elif not self._installs(wanted):
            why = f"`{hooks.setup}` fails here"
        else:
            why = self._objection(wanted, wanted.format)
        if why:
            self.notes.append(f"Its pre-commit hooks are not used: {why}.")
        return None if why else wanted

    def _with_formats(self, recipe: Recipe, ways: Sequence[Way]) -> Recipe:
        lines = []
        for way in ways:
            for line in way.formats:
                why = self._objection(recipe, line)
                if not why:
                    lines.append(line)
                    break
                self.notes.append(f"`{line}` is not used as `format`: {why}.")
        return replace(recipe, format=" && ".join(dict.fromkeys(lines)))

    def _objection(self, recipe: Recipe, line: str) -> str:
        """A formatter that the base does not obey would bury each change in rewrites of other lines."""
        tree = self._trial.tree
        paths = [f"./{os.fsdecode(path)}" for path in sorted(tree.laid_out) if b".git" not in path.split(b"/")]
        sample = [path for path in paths[:: len(paths) // _SAMPLE + 1] if not (tree.path / path).is_symlink()]
        try:
            attempt = self._trial.run(recipe, line, sample if "$@" in line else [])
        except SetupFailed as failure:
            return failure.message.rstrip(".")
        rewritten = [edit.path for edit in tree.collect().edits if edit.before]
        if rewritten:
            return f"it would rewrite {listed(rewritten)} on the base"
        if attempt.code == 127:
            return "it is not installed"
        last_line = attempt.output.strip().rpartition("\n")[2]
        return "" if attempt.passed else f"it fails on the base ({one_line(last_line, 120)})"
