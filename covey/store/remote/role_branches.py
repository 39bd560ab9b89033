"""Questions about the branches that roles push to when they cannot push to the team's."""

from covey.protocol.snapshot import Commit
from covey.store.git import history
from covey.store.remote.remote import Remote
from covey.store.store import Store


def _host(store: Store) -> Remote:
    """Without a remote, such branches are in the workspace's own repository."""
    return store.remote or Remote(store.repo, store.objects, store.network, ".", store.shared_branch.branch)


def tips(store: Store, pattern: str) -> dict[str, str]:
    found = _host(store).heads(pattern.removeprefix("refs/heads/"))
    return {name: oid for name, oid in found.items() if name != store.shared_branch.branch}


def fetch(store: Store, name: str, oid: str) -> str:
    if store.objects.resolve(f"{oid}^{{tree}}"):
        return oid
    with store.writing():
        return _host(store).download(name)


def fork(store: Store, one: str, other: str) -> str:
    """The last commit that both have, or nothing."""
    return store.git.attempt("merge-base", one, other).out.decode().strip()


def own_commits(store: Store, tip: str, base: str, forked: str) -> list[Commit]:
    """Those of the branch alone that were made on top of `base`, the newest first."""
    later = history.commits(store.git, "--ancestry-path", tip, f"^{base}", "--")
    return [commit for commit in history.commits(store.git, "--no-merges", tip, f"^{forked}", "--") if commit in later]
