"""Running a repository's own commands in one work tree: `setup` with the network, and the others without."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from covey.checks.testing import bailing, output
from covey.checks.testing.output import Attempt
from covey.checks.testing.watching import Watching, run_watched
from covey.protocol.layout import TURN_VARIABLE
from covey.protocol.settings.recipe import Recipe
from covey.protocol.settings.role import Role
from covey.runtimes.environment import picked, scrubbed
from covey.sandbox import confinement, mirrors, registries, toolchains
from covey.sandbox.package_caches import PackageCaches
from covey.sandbox.private_folders import PrivateFolders, scratch_folder
from covey.store.repo_paths import overwrite

GO_BUILDS = ".gocache"
PROGRAM_FOLDERS = (".venv/bin", "venv/bin", "node_modules/.bin")
_ALWAYS = {"PYTHONDONTWRITEBYTECODE": "1", "POETRY_VIRTUALENVS_IN_PROJECT": "1"}
_FOR_SETUP = {
    "CI": "1",
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    "GIT_TERMINAL_PROMPT": "0",
    # Copies: through a hard link, a role that edits an installed file would change the cache and every other tree.
    "UV_LINK_MODE": "copy",
    "npm_config_package_import_method": "clone-or-copy",
    "GOFLAGS": "-modcacherw",
}
_OFFLINE = {"UV_OFFLINE": "1", "CARGO_NET_OFFLINE": "true", "GOPROXY": "off", "npm_config_offline": "true"}


@dataclass(frozen=True)
class RecipeCommands:
    recipe: Recipe
    role: Role
    """Whose sandbox they run in."""
    tree: Path
    private: PrivateFolders
    caches: PackageCaches
    history: Path
    """The folder that the tree's own git reads."""
    seconds: float
    """For each command."""

    @cached_property
    def toolchains(self) -> list[Path]:
        return toolchains.paths([self.recipe.setup, self.recipe.format, self.recipe.test], os.environ)

    def readable(self) -> list[Path]:
        """What the installed tools need outside the tree."""
        return [*self.toolchains, *self.caches.for_use().values()]

    def variables(self) -> dict[str, str]:
        """With these the tools use what is installed, and do not wait for a network that they lack."""
        env = toolchains.variables(os.environ) | _ALWAYS | {"UV_NO_SYNC": "1"}
        if self.recipe.setup:
            env |= {name: str(folder) for name, folder in self.caches.for_use().items()}
        if confinement.confines(self._confined) and not self.role.network:
            env |= _OFFLINE
        if any((self.tree / name).exists() for name in ("go.mod", "go.work")):
            env["GOCACHE"] = str(self.tree / GO_BUILDS)
        return env

    @property
    def _confined(self) -> Role:
        return confinement.for_check(self.role, only_reads=False)

    def _shell(self, line: str, arguments: Sequence[str] = ()) -> list[str]:
        """The tree's programs get on PATH only inside the sandbox."""
        folders = shlex.quote(os.pathsep.join(str(self.tree / folder) for folder in PROGRAM_FOLDERS))
        return ["/bin/sh", "-c", f"export PATH={folders}:$PATH; {line}", "sh", *arguments]

    def check(self, line: str, files: Sequence[str], env: Mapping[str, str], watching: Watching) -> Attempt:
        """Run `format` or `test`. The files are the line's arguments."""
        env = bailing.going_on({**env, **self.variables(), "CI": "1"})
        if (self.tree / "pnpm-workspace.yaml").exists():
            env["npm_config_bail"] = "false"  # or one failing package would hide the others
        with scratch_folder() as scratch:
            argv = confinement.confine(
                self._shell(line, files),
                role=self._confined,
                tree=self.tree,
                scratch=scratch,
                private=self.private,
                readable=[*self.readable(), self.history],
            )
            code, said = run_watched(argv, cwd=self.tree, env=env, watching=watching.for_at_most(self.seconds))
        return output.read(code, said.replace(f"{self.tree}/", ""), line, self.tree)

    def set_up(self, line: str, npmrc: str, turn: str, watching: Watching) -> Attempt:
        """With the network, so without the role's own variables. `npmrc` is the repository's, from before any work."""
        caches = self.caches.for_setup()
        with scratch_folder() as scratch:
            route = mirrors.of_this_machine(os.environ, scratch, npmrc)
            network = registries.for_setup(line, route.hosts, self.recipe.setup_network)
            role = replace(self._confined, env=self.recipe.setup_env, network=network)
            route.secrets += filter(None, picked(self.recipe.setup_env, os.environ).values())
            overwrite(self.caches.cargo / "config.toml", route.cargo_config.encode())
            env = scrubbed(role, os.environ) | toolchains.variables(os.environ) | route.env | _ALWAYS | _FOR_SETUP
            env |= {name: str(folder) for name, folder in caches.items()}
            env["PATH"] = os.pathsep.join([env["PATH"], *map(str, toolchains.other_pythons(os.environ))])
            if "pnpm" in line:
                env["npm_config_store_dir"] = str(caches["PNPM_HOME"] / "store")
            if turn:
                env[TURN_VARIABLE] = turn
            argv = confinement.confine(
                self._shell(line),
                role=role,
                tree=self.tree,
                scratch=scratch,
                private=self.private,
                readable=[*self.toolchains, *route.readable, self.history],
                writable=list(caches.values()),
            )
            masking = watching._replace(show=lambda text: watching.show(route.masked(text)))
            code, said = run_watched(argv, cwd=self.tree, env=env, watching=masking.for_at_most(self.seconds))
        if code and network is not True and confinement.confines(role):
            said += "\nIt can reach only the package registries. The author can list other hosts as `setup_network`."
        return Attempt(code, output=output.plain(route.masked(said)).replace(f"{self.tree}/", ""))
