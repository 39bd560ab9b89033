"""An author who files work, types, stages and commits while the team runs, and remembers all of it."""

from contextlib import suppress

from covey.errors import BadInput, Busy
from covey.operations import author, chains
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.offline_queue import NewTask
from covey.protocol.tasks.chains import Chain
from covey.protocol.tasks.task import APPROVAL, UNFINISHED, State, Task
from tests.faults import mistakes
from tests.support.team import until

CHAPTER, INBOX = "book/chapter.md", "SKRZYNKA.md"
QUESTION, ANSWER = "Which way?", "Go straight on with"
FILES = {CHAPTER: "", "book/staged.md": "committed\n", "book/half.md": "committed\n", ".gitignore": "*.private\n"}
UNCOMMITTED = {
    "book/staged.md": "staged\n",
    "book/half.md": "staged\nand more\n",
    "book/untracked.md": "untracked\n",
    "book/notes.private": "ignored\n",
}


def lay_out_uncommitted(desk):
    for path in ("book/staged.md", "book/half.md"):
        desk.write(path, "staged\n")
        until(
            lambda path=path: (
                desk.git("add", "--verbose", path, check=False) or desk.git("show", f":{path}") == "staged"
            )
        )
    for path, text in UNCOMMITTED.items():
        desk.write(path, text)


class Author:
    """Uncommitted work lies in the clone `desk`. Commits are made in `laptop`, which may be the same."""

    def __init__(self, desk, laptop, roles, random):
        self.desk, self._laptop, self._roles, self._random = desk, laptop, roles, random
        self.tasks, self.entries, self.events, self.lines, self.commits = [], [], [], [], []
        self.questions, self.approvals, self.mandates, self.mistakes = [], [], [], []
        self._unsent, self._unsaved, self._unpushed = [], [], False
        self._buffer = None
        """The inbox as an editor still shows it, after it was cleared in another window."""
        self.cleared = 0
        """So many entries were deleted from the inbox on purpose."""
        lay_out_uncommitted(desk)

    @property
    def filed(self):
        return len(self.tasks) + len(self.entries) + len(self.events) + 2 * len(self.mandates)

    def act(self):
        """File some work, and sometimes write as well."""
        role, number, dice = self._random.choice(self._roles), self.filed, self._random.random()
        if dice < 0.2:
            self.entries.append(text := f"entry {number} ends here")
            self._type(f"- @{role} {text}\n")
        elif dice < 0.28:
            self.questions.append(id := f"question{number:05}")
            self._file(Task(id=id, title=f"Task {id}", role=role))
        elif dice < 0.36:
            self.approvals.append(id := f"approval{number:05}")
            self._file(Task(id=id, title=f"Task {id}", role=role, approval=True))
        elif dice < 0.41:
            self.mandates.append(mandate := f"mandate {number}")
            roles = ",".join(self._random.sample(self._roles, 2))
            self._unsent.append(lambda: self._start_chain(roles, mandate))
        elif dice < 0.56:
            self.events.append(key := f"outside:{number}")
            self._unsent += [lambda: author.event(self.desk.ws, key, f"About {key}", delivery=key, role=role)] * 2
        else:
            ids = [f"t{number + more:05}" for more in range(self._random.randint(1, 6))]
            self._file(*(Task(id=id, title=f"Task {id}", role=self._random.choice(self._roles)) for id in ids))
        if self._random.random() < 0.25:
            self.lines.append(line := f"Line {len(self.lines)}\n")
            self._laptop.append(CHAPTER, line)
            self._unsaved.append(CHAPTER)
        self.catch_up()

    def _file(self, *tasks):
        self.tasks += [task.id for task in tasks]
        self._unsent.append(lambda: self.desk.ws.file([NewTask(task) for task in tasks]))

    def _start_chain(self, roles, mandate):
        """A command that failed on its way may have taken effect, so the author looks first."""
        self.desk.ws.store.refresh()
        if all(chain.body != mandate for chain in self.desk.records(Chain)):
            chains.start(self.desk.ws, roles, mandate, rounds=1)

    def _type(self, line):
        if self._buffer is None:
            with (self.desk.root / INBOX).open("a") as inbox:
                inbox.write(line)
        else:
            self.desk.write(INBOX, self._buffer + line)
            self._buffer = None

    @property
    def has_saved_all(self):
        return not self._unsaved and not self.desk.git("diff", "HEAD", "--name-only", "--", INBOX)

    def clear_inbox(self):
        """In another window. The next entry is typed into the old one, whose save brings all the old entries back."""
        if self._buffer is not None or not self.has_saved_all:
            return False
        with self.desk.ws.read() as snapshot:
            waiting = [task.title for task in snapshot.find(Task, state=UNFINISHED)]
            waiting += [receipt.body for receipt in snapshot.find(Receipt, state=ReceiptState.WAITING)]
        if set(waiting) & set(self.entries):
            return False  # deleting an entry withdraws it, if it is unread or its task has not started
        self._buffer, self.cleared = self.desk.read(INBOX), len(self.entries)
        self.desk.write(INBOX, "# Skrzynka\n\n")
        return True

    def close_editor(self):
        self._type("")

    def type_bad_entry(self):
        self._type(mistakes.bad_entry(self.filed, self._random))
        return True

    def commit_bad_tasks(self):
        files, signs = mistakes.bad_tasks(len(self.mistakes), self._random)
        self.mistakes.append(signs)
        for path, content in files.items():
            self._laptop.write(path, content)
        self._unsaved += files
        return True

    def _reply(self):
        with self.desk.ws.read() as snapshot:
            waiting = list(snapshot.find(Task, state=State.BLOCKED))
        for task in waiting:
            with suppress(BadInput):  # an earlier reply got through after all
                if task.wait == APPROVAL:
                    author.approve(self.desk.ws, task.turn)
                elif task.reason == QUESTION:
                    author.answer(self.desk.ws, task.id, f"{ANSWER} {task.id}", turn=task.turn)
                elif task.reason.startswith("A paste has"):  # an old buffer brought back many entries at once
                    author.answer(self.desk.ws, task.id, "all")

    def catch_up(self):
        """Try again whatever was refused. Returns whether nothing is left."""
        with suppress(Busy):
            while self._unsent:
                self._unsent[0]()
                del self._unsent[0]
            self._reply()
        git = self._laptop.git
        if self._unsaved:
            self._commit()
        if self._unpushed and not self._unsaved:
            # A task file that covey has picked up meanwhile is there twice, and the author takes covey's.
            git("pull", "-q", "--rebase", "--strategy-option=ours", "origin", "main", check=False)
            if (self._laptop.root / ".git/rebase-merge").exists():
                git("rebase", "--abort", check=False)
            said = git("push", "--porcelain", "origin", "main", check=False)
            self._unpushed = not any(line[:2] in (" \t", "=\t") for line in said.splitlines())
        return not (self._unsent or self._unsaved or self._unpushed)

    def _commit(self):
        git = self._laptop.git
        subject = f"Write {len(self.lines)} lines" if CHAPTER in self._unsaved else "Add tasks"
        git("add", "--", *self._unsaved, check=False)
        if git("commit", "-m", subject, "--", *self._unsaved, check=False).startswith("[main"):
            if CHAPTER in self._unsaved:
                self.commits.append(subject)
        elif git("status", "--porcelain", "--", *self._unsaved):  # else covey has picked up the saved task files
            return
        self._unsaved, self._unpushed = [], self._laptop is not self.desk
