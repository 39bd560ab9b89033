"""git, the checkout and the remote. The remote is asked, and nothing is pushed."""

from collections.abc import Iterator, Sequence

from covey.engine.workspace import Workspace
from covey.errors import CoveyError
from covey.operations.doctor.finding import Diagnosis, error, warning
from covey.protocol import layout
from covey.protocol.formats.text import listed
from covey.store import offline_queue
from covey.store.git.worktree import Dirty
from covey.store.remote import rights
from covey.store.store import Store

_NAMED = 3


def examine(workspace: Workspace, dirty: Sequence[Dirty]) -> Iterator[Diagnosis]:
    store = workspace.store
    reason = store.checkout.unfinished()
    if reason:
        yield (warning if store.remote else error)(reason, "`git status` says how.")
    elif store.checkout.repo() is None:
        branch = store.shared_branch.branch
        text = f"The checkout is not on the team's branch, {branch}, so your edits here are not picked up."
        yield warning(text, f"Run `git switch {branch}`.")
    left = [file.path for file in dirty if layout.is_protocol(file.path) and (file.staged or file.deleted)]
    if left:
        yield warning(
            f"Staged or deleted, and so left alone: {listed(left, _NAMED)}.", "Commit them or `git restore` them."
        )
    unseen = [file.path for file in dirty if not layout.is_protocol(file.path)]
    if unseen:
        yield warning(
            f"Uncommitted, and so unseen by managed roles: {listed(unseen, _NAMED)}.",
            "`covey save FILES` commits them.",
        )
    try:
        yield from _remote(store)
    except CoveyError as problem:
        yield error(problem, "Check the network and the address; until then no turn is claimed here.")


def _remote(store: Store) -> Iterator[Diagnosis]:
    if store.remote is None:
        return
    name = store.remote.name
    branch = store.shared_branch.branch
    git = store.git
    resolve = store.objects.resolve
    waiting = offline_queue.waiting(store)
    if waiting:
        text = f"{len(waiting)} new tasks, entries or events wait in this clone for {name}."
        yield warning(text, "`covey dispatch` sends them.")
    tip = store.remote.heads(branch).get(branch)
    known = resolve(store.ref)
    if tip is None:
        yield error(f"{name} has no branch {branch}.", f"Run `git push -u {name} {branch}`.")
        return
    if known and not rights.may_push(git, store.shared_branch.remote, branch, known):
        yield error(f"{name} can be read, but not pushed to.", f"Make `git push {name}` work without a prompt.")
    if not resolve(f"{tip}^{{commit}}"):  # it has moved on, and nothing is fetched here
        return
    own = resolve(store.checkout.ref)
    if known and not git.is_ancestor(known, tip):
        text = f"{name}/{branch} was rewound: it no longer holds commit {known[:10]}."
        yield error(text, f"Push that commit again, or accept the new history with `git update-ref -d {store.ref}`.")
    elif own and not git.is_ancestor(own, tip):
        text = f"Your branch has commits that {name} lacks, so the team does not see them."
        yield warning(text, f"Run `git pull {name} {branch}` and `git push {name} {branch}`.")
