"""Bringing the author's branch up to the remote's, by fast-forward only."""

from covey.errors import Busy, Obstructed
from covey.store.checkout import journal
from covey.store.checkout.checkout import Checkout
from covey.store.checkout.journal import BranchMove
from covey.store.checkout.locks import BranchMoved
from covey.store.git import worktree
from covey.store.git.command import Git, GitFailed
from covey.store.git.objects import Objects
from covey.store.git.worktree import Entries
from covey.store.remote import lfs
from covey.store.remote.remote import Remote
from covey.store.repo_paths import RepoPaths
from covey.store.shared_branch import new_name


class Follower:
    """Called with the clone's writer lock held."""

    def __init__(self, repo: RepoPaths, objects: Objects, checkout: Checkout, remote: Remote) -> None:
        self._repo = repo
        self._objects = objects
        self._checkout = checkout
        self._remote = remote

    def adopted(self) -> Entries:
        """Edits that are on the remote already, while the checkout has not followed yet."""
        return journal.entries(self._repo.local.load("adopted"))

    def push(self, move: BranchMove) -> bool:
        """Whether the move is on the remote. The edits that it takes in are noted first, in case the reply is lost."""
        if move.adopted:
            self._repo.local.save("adopting", [move.new, move.adopted])
        if lfs.has_files_to_send(self._objects, (new for _, new in move.changes.values())):
            self._remote.send_lfs_files(move.old, move.new)
        pushed = move.old == move.new or self._remote.push(move.old, move.new)
        if move.adopted:
            self._record_push(move.adopted if pushed else {})
        return pushed

    def mend(self) -> None:
        """Find out what became of a push that took in edits and got no answer."""
        unclear = self._repo.local.load("adopting")
        if unclear:
            commit, adopted = unclear
            pushed = self._objects.git.is_ancestor(commit, self._remote.fetch())
            self._record_push(journal.entries(adopted) if pushed else {})

    def _record_push(self, adopted: Entries) -> None:
        if adopted:
            self._repo.local.save("adopted", {**self.adopted(), **adopted})
        self._repo.local.save("adopting", None)

    def follow(self, last: BranchMove | None) -> str:
        """Move the author's branch up to the remote's. Returns why it cannot, and what to run."""
        name = self._remote.name
        branch = self._remote.branch
        objects = self._objects
        local = self._checkout.tip()
        tip = objects.resolve(self._remote.ref)
        adopted = self.adopted()
        renamed = "" if local else new_name(objects.git, branch)
        if renamed:
            return (
                f"Your {branch} was renamed to {renamed}, so it no longer follows {name}/{branch}. "
                f"Run `git branch -m {renamed} {branch}`."
            )
        if not local or not tip or (local == tip and not adopted):
            return ""
        try:
            if last and (last.old, last.new) == (local, tip):
                changes = last.changes
            elif self._remote.continues(local, tip):
                changes = {path: (old, new) for path, old, new in objects.diff(local, tip)}
            else:
                return (
                    f"Your {branch} has commits that {name} lacks, and covey never pushes yours. "
                    f"Run `git pull --rebase --autostash {name} {branch} && git push {name} {branch}`."
                )
            self._checkout.advance(BranchMove(local, tip, changes, self._unchanged(adopted, tip)))
        except BranchMoved:
            return ""
        except (Obstructed, Busy, GitFailed, OSError) as error:
            return self.behind(error)
        if adopted:
            self._repo.local.save("adopted", None)
        return ""

    def behind(self, why: Exception) -> str:
        return f"Your checkout is behind {self._remote.name}/{self._remote.branch}. {why}"

    def _unchanged(self, adopted: Entries, tip: str) -> Entries:
        """Those whose files are still as they were taken in, or that the move need not write."""
        repo = self._checkout.repo()
        root = self._objects.root(tip)
        files = worktree.hashed(Git.at(repo), adopted) if repo and adopted else {}
        same = {path for path, file in files.items() if worktree.same(file, adopted[path])}
        current = [path for path in files.keys() - same if adopted[path] == self._objects.entry(root, path)]
        if repo and current:
            same |= {found.path for found in worktree.status(Git.at(repo), current) if not found.staged}
        return {path: adopted[path] for path in same}
