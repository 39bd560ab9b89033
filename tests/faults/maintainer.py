"""A project's maintainer, who labels issues, reviews, pushes and merges while the team runs, and remembers it all."""

from contextlib import suppress

from covey.errors import BadInput, Busy
from covey.operations import author, tasks
from covey.protocol.settings.sources import address
from covey.protocol.tasks.task import State, Task
from tests.support.pulls import changes
from tests.support.team import git


def issue_of(task):
    """The number of the issue or pull request that a task is about."""
    return int(address(task.key)[1]) if task.key else None


class Maintainer:
    """Each issue is a generator, which yields while it waits for the team."""

    def __init__(self, desk, person, forge, random):
        self.desk, self._person, self._forge, self._random = desk, person, forge, random
        self.issues, self.remarks, self.commits = [], [], {}
        self.following = []

    def label(self, acts=None):
        """`acts` are what happens to its pull request before the merge. By default it is all of them, in any order."""
        name = f"issue{len(self.issues)}"
        with self._forge.lock:
            self.issues.append(issue := self._forge.labelled(f"WRITE {name}"))
        if acts is None:
            acts = self._random.sample(["review", "move_base", "conflict", "push"], 4)
        self.following.append(self._follow(issue, name, acts))

    def act(self):
        """Returns whether anything that was waited for has happened."""
        has_acted = False
        for story in list(self.following):
            step = next(story, "ended")
            has_acted |= bool(step)
            if step == "ended":
                self.following.remove(story)
        return has_acted

    def retry_lost(self):
        """A task that is lost several times in a row is left to the author, and three such tasks stop their role.

        A plain retry would take up the task's work.
        """
        with suppress(Busy, BadInput):
            for task in self.desk.records(Task, state=State.FAILED):
                assert task.losses, f"task {task.id} has failed: {task.reason}"
                author.resume(self.desk.ws, task.role)
                tasks.retry(self.desk.ws, task.id, fresh=True)

    @staticmethod
    def _until(condition):
        while not (found := condition()):
            yield False
        yield True
        return found

    def _follow(self, issue, name, acts):
        forge = self._forge
        change = yield from self._until(lambda: self._change_for(issue))
        if acts:  # so that the change has several bundles
            tasks.add(self.desk.ws, "Go on with it", role="coder", change=change.id)
        number, *_ = yield from self._until(lambda: forge.pulls_for(issue))
        for act in acts:
            yield from getattr(self, f"_{act}")(change, number, name)
        yield from self._until(lambda: forge.comments(issue) and self._merge(change, number))
        yield from self._until(lambda: self._change_for(issue).has_ended)

    def _change_for(self, issue):
        ids = {task.change for task in self.desk.records(Task) if issue_of(task) == issue}
        return next((change for change in changes(self.desk) if change.id in ids), None)

    def _has(self, change, commit):
        return commit in git(self._forge.bare, "rev-list", change.branch).split()

    def _review(self, change, number, name):
        with self._forge.lock:
            self._forge.line_comment(number, "Say more here.", f"src/{name}", 1)
        self.remarks.append(number)
        yield from self._until(lambda: len(self._forge.comments(number)) >= self.remarks.count(number))

    def _commit(self, branch, name):
        """Again, if covey has pushed meanwhile."""
        while True:
            self._person.switch(branch)
            commit = self._person.commit(name, f"by a person, {len(self.commits)}\n")
            if self._pushes(branch):
                self.commits[commit] = branch
                return commit

    def _pushes(self, branch):
        said = self._person.git("push", "--porcelain", "origin", branch, check=False)
        return "\n \t" in said

    def _move_base(self, change, number, name):
        commit = self._commit("main", f"beside-{name}")
        yield from self._until(lambda: self._has(change, commit))

    def _conflict(self, change, number, name):
        commit = self._commit("main", name)
        yield from self._until(lambda: self._has(change, commit))

    def _push(self, change, number, name):
        self._commit(change.branch, f"on-{name}")
        yield True

    def _merge(self, change, number):
        """Once the branch has all of the change and of the base. Returns whether it did."""
        person, forge = self._person, self._forge
        now = next(each for each in changes(self.desk) if each.id == change.id)
        is_busy = any(task.change == change.id and task.state is not State.DONE for task in self.desk.records(Task))
        if is_busy or git(forge.bare, "rev-parse", change.branch, "main").split() != [now.head, now.start]:
            return False
        person.switch("main")
        person.git("merge", "-q", "--no-ff", "-m", f"Merge pull request #{number}", now.head)
        with forge.lock:
            if not self._pushes("main"):
                return False
            forge.merge(number)
        return True
