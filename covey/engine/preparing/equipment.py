"""What the work trees of one repository get, from its recipe."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from covey.engine.preparing.commands import RecipeCommands
from covey.engine.preparing.installer import Installer, build_folders
from covey.engine.projects import clones
from covey.engine.projects.sites import Site
from covey.engine.pulls import upstream
from covey.engine.turns.managed import shell_setup
from covey.engine.workspace import Workspace
from covey.protocol.settings.config import Config
from covey.protocol.settings.recipe import Recipe
from covey.protocol.settings.role import Role
from covey.protocol.team.permissions import may_write
from covey.sandbox.package_caches import PackageCaches
from covey.sandbox.private_folders import PrivateFolders
from covey.store.projects import submodule_clones
from covey.store.repo_paths import digest, peek, repo_at
from covey.store.turns.private_tree import PrivateTree
from covey.store.turns.tree_home import trees_home
from covey.store.turns.tree_rules import TreeRules

_NEVER_WORK = (".venv/", "node_modules/", "*.egg-info/", "__pycache__/")


@dataclass(frozen=True)
class Equipment:
    workspace: Workspace
    config: Config
    site: Site
    recipe: Recipe
    role: Role
    """Whose sandbox the commands run in."""

    def tree_rules(self, rules: TreeRules) -> TreeRules:
        """What is installed or copied is never work. Builds need it to stay, and need a git that works."""
        own = (*build_folders(self.recipe), *self.recipe.copy)
        patterns = [*_NEVER_WORK, *("/" + re.sub(r"([\\*?\[ ])", r"\\\1", path) for path in own)]
        rules = rules._replace(also_ignored=patterns)
        if self.site.project:
            return rules
        return rules._replace(keeps_ignored=True, shows_tags=True, history=shell_setup.screened_history(self.workspace))

    def provide(self) -> list[str]:
        """Get what a project's trees need before they are laid out. Returns the submodules that cannot be had."""
        site = self.site
        if not site.project:
            return []
        origin = upstream.origin_of(self.workspace, self.config, site.project)
        clone = clones.clone_of(self.workspace, site.project)
        return submodule_clones.fetch(clone, origin, site.start, self._checkout())

    def installer(self, tree: PrivateTree, turn: str = "") -> Installer:
        caches = PackageCaches(digest(str(self.site.repo.common)))
        private = PrivateFolders(self.workspace.root, self.workspace.repo.common, trees_home())
        history = self.site.history or shell_setup.screened_history(self.workspace)
        commands = RecipeCommands(
            self.recipe, self.role, tree.path, private, caches, history.objects, self.config.check_timeout
        )
        return Installer(commands, tree, self._checkout(), self._npmrc(), turn)

    def _checkout(self) -> Path:
        """The author's own checkout of the project, or else the workspace."""
        settings = self.site.settings
        folder = self.workspace.root / os.path.expanduser(settings.repo if settings else "")
        return folder if repo_at(folder) else self.workspace.root

    def _npmrc(self) -> str:
        """It decides which tokens `setup` gets, so it is read from where no role's work is."""
        if not self.site.project:
            return "" if may_write(self.role, ".npmrc") else os.fsdecode(peek(self.workspace.root / ".npmrc"))
        objects = self.site.objects
        entry = objects.entry(objects.root(self.site.start), ".npmrc")
        return os.fsdecode(objects.read(entry.oid) or b"") if entry else ""
