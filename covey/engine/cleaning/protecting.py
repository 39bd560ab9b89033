"""Keeping what a turn works with from being cleaned away under it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from covey.engine.projects.sites import Site
from covey.engine.workspace import Workspace
from covey.sandbox.package_caches import packages_home
from covey.store.cleaning import in_use
from covey.store.repo_paths import digest
from covey.store.turns.tree_home import home_of


@contextmanager
def kept_from_cleaning(workspace: Workspace, site: Site | None) -> Iterator[None]:
    """The workspace's trees with their copies of the history, and the packages that the site's `setup` downloads."""
    common = workspace.repo.common
    packages = packages_home() / digest(str(site.repo.common if site else common))
    with ExitStack() as held:
        held.enter_context(in_use.using(home_of(common), common))
        with suppress(OSError):  # most turns need no packages, and run without a cache folder
            held.enter_context(in_use.using(packages, common))
        yield
