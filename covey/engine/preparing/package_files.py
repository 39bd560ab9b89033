"""The files that package managers read, and the commands that bring their lock files up to date."""

import os
import re
import shlex
from collections.abc import Collection, Iterable
from typing import NamedTuple

from covey.protocol.settings.recipe import Recipe
from covey.protocol.team.permissions import selects


class Lock(NamedTuple):
    name: str
    manifest: str
    update: str
    """It changes only what the manifest's change requires."""


_LOCKS = (
    Lock("uv.lock", "pyproject.toml", "uv lock"),
    Lock("poetry.lock", "pyproject.toml", "poetry lock --no-interaction"),
    Lock("package-lock.json", "package.json", "npm install --package-lock-only --ignore-scripts"),
    Lock("npm-shrinkwrap.json", "package.json", "npm install --package-lock-only --ignore-scripts"),
    Lock("pnpm-lock.yaml", "package.json", "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts"),
    Lock("yarn.lock", "package.json", "YARN_ENABLE_IMMUTABLE_INSTALLS=0 yarn install"),
    Lock("Cargo.lock", "Cargo.toml", "cargo fetch"),
    Lock("go.mod", "go.mod", "go mod tidy"),
)
_OTHERS = """
    setup.py setup.cfg uv.toml poetry.toml Pipfile Pipfile.lock .python-version pnpm-workspace.yaml .npmrc .yarnrc.yml
    bun.lock go.sum go.work rust-toolchain rust-toolchain.toml Gemfile Gemfile.lock composer.json composer.lock
    .pre-commit-config.yaml
"""
_NAMES = {*_OTHERS.split(), *(name for lock in _LOCKS for name in (lock.name, lock.manifest))}
_ENDINGS = {name[-4:].encode() for name in (*_NAMES, ".txt", ".patch")}
"""They rule out nearly every path of a large repository at little cost."""
_BY_PATTERN = re.compile(r"(?:requirements|constraints).*\.txt$|^patches/")


def inputs(recipe: Recipe, paths: Collection[bytes]) -> list[str]:
    """Those of `paths` whose change makes `setup` run again."""
    if not recipe.setup:
        return []
    named = {os.path.normpath(word) for word in re.findall(r"[\w./-]+", recipe.setup)}
    if "make" in named:
        named |= {"Makefile", "makefile", "GNUmakefile"}
    likely = (os.fsdecode(path) for path in paths if path[-4:] in _ENDINGS)
    found = {path for path in likely if os.path.basename(path) in _NAMES or _BY_PATTERN.search(path)}
    found |= {path for path in named if os.fsencode(path) in paths}
    if recipe.setup_inputs:
        found |= {path for path in map(os.fsdecode, paths) if selects(recipe.setup_inputs, path)}
    return sorted(found)


def lock_updates(changed: Iterable[str], paths: Collection[bytes]) -> list[str]:
    """Shell lines for the nearest lock file of each changed manifest. A tool that this machine lacks is passed over."""
    lines = []
    for path in changed:
        locks = [lock for lock in _LOCKS if lock.manifest == os.path.basename(path)]
        folder = path
        while locks and folder:
            folder = os.path.dirname(folder)
            here = [lock for lock in locks if os.fsencode(os.path.join(folder, lock.name)) in paths]
            for lock in here:
                tool = next(word for word in lock.update.split() if "=" not in word)
                lines.append(
                    f"command -v {tool} >/dev/null || exit 0; cd {shlex.quote(f'./{folder}')} && {lock.update}"
                )
            if here:
                break
    return list(dict.fromkeys(lines))
