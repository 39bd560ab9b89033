"""Bringing the author's branch up to the remote's, by fast-forward only."""

from covey.errors import Busy, Obstructed
from covey.store.checkout import journal
from covey.store.checkout.checkout import Checkout
from covey.store.checkout.journal import BranchMove
from covey.store.checkout.locks import Moved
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
        self._repo, self._objects, self._checkout, self._remote = repo, objects, checkout, remote

    def adopted(self) -> Entries:
        """Edits that are on the remote already, while the checkout has not followed yet."""
        return journal.entries(self._repo.local.load("adopted"))

    def push(self, step: BranchMove) -> bool:
        """Whether the step is on the remote. The edits that it takes in are noted first, in case the reply is lost."""
        if step.adopted:
            self._repo.local.save("adopting", [step.new, step.adopted])
        if lfs.has_files_to_send(self._objects, (new for _, new in step.changes.values())):
            self._remote.send_lfs_files(step.old, step.new)
        pushed = step.old == step.new or self._remote.push(step.old, step.new)
        if step.adopted:
            self._conclude(step.adopted if pushed else {})
        return pushed

    def mend(self) -> None:
        """Find out what became of a push that took in edits and got no answer."""
        if unclear := self._repo.local.load("adopting"):
            pushed = self._objects.git.is_ancestor(unclear[0], self._remote.fetch())
            self._conclude(journal.entries(unclear[1]) if pushed else {})

    def _conclude(self, adopted: Entries) -> None:
        if adopted:
            self._repo.local.save("adopted", {**self.adopted(), **adopted})
        self._repo.local.save("adopting", None)

    def follow(self, last: BranchMove | None) -> str:
        """Returns why it cannot, and what to run."""
        name, branch, objects = self._remote.name, self._remote.branch, self._objects
        local, tip, adopted = self._checkout.tip(), objects.resolve(self._remote.ref), self.adopted()
        if not local and (renamed := new_name(objects.git, branch)):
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
        except Moved:
            return ""
        except (Obstructed, Busy, GitFailed, OSError) as error:
            return self.behind(error)
        if adopted:
            self._repo.local.save("adopted", None)
        return ""

    def behind(self, why: Exception) -> str:
        return f"Your checkout is behind {self._remote.name}/{self._remote.branch}. {why}"

    def _unchanged(self, adopted: Entries, tip: str) -> Entries:
        """Those whose files are still as they were taken in, or that the step need not write."""
        repo, root = self._checkout.repo(), self._objects.root(tip)
        files = worktree.hashed(Git.at(repo), adopted) if repo and adopted else {}
        same = {path for path, file in files.items() if worktree.same(file, adopted[path])}
        current = [path for path in files.keys() - same if adopted[path] == self._objects.entry(root, path)]
        if repo and current:
            same |= {found.path for found in worktree.status(Git.at(repo), current) if not found.staged}
        return {path: adopted[path] for path in same}
