"""An author who files work, types, stages and commits while the team runs, and remembers all of it."""

from contextlib import suppress

from covey.errors import Busy
from covey.operations import steering
from covey.protocol.filings import NewTask
from covey.protocol.task import Task

CHAPTER = "book/chapter.md"
FILES = {CHAPTER: "", "book/staged.md": "committed\n", "book/half.md": "committed\n", ".gitignore": "*.private\n"}
UNCOMMITTED = {
    "book/staged.md": "staged\n",
    "book/half.md": "staged\nand more\n",
    "book/untracked.md": "untracked\n",
    "book/notes.private": "ignored\n",
}


class Author:
    """Uncommitted work lies in the clone `desk`. Commits are made in `laptop`, which may be the same."""

    def __init__(self, desk, laptop, roles, random):
        self.desk, self._laptop, self._roles, self._random = desk, laptop, roles, random
        self.tasks, self.entries, self.events, self.lines, self.commits = [], [], [], [], []
        self._unsent, self._unsaved, self._unpushed = [], False, False
        for path in ("book/staged.md", "book/half.md"):
            desk.write(path, "staged\n")
            desk.git("add", path)
        for path, text in UNCOMMITTED.items():
            desk.write(path, text)

    @property
    def filed(self):
        return len(self.tasks) + len(self.entries) + len(self.events)

    def act(self):
        """File some work, and sometimes write as well."""
        role, number, dice = self._random.choice(self._roles), self.filed, self._random.random()
        if dice < 0.2:
            self.entries.append(text := f"entry {number} ends here")
            with (self.desk.root / "SKRZYNKA.md").open("a") as inbox:
                inbox.write(f"- @{role} {text}\n")
        elif dice < 0.4:
            self.events.append(key := f"outside:{number}")
            self._unsent += [lambda: steering.event(self.desk.ws, key, f"About {key}", delivery=key, role=role)] * 2
        else:
            self.tasks += (ids := [f"t{number + more:05}" for more in range(self._random.randint(1, 6))])
            new = [NewTask(Task(id=id, title=f"Task {id}", role=self._random.choice(self._roles))) for id in ids]
            self._unsent.append(lambda: self.desk.ws.file(new))
        if self._random.random() < 0.25:
            self.lines.append(line := f"Line {len(self.lines)}\n")
            self._laptop.append(CHAPTER, line)
            self._unsaved = True
        self.catch_up()

    def catch_up(self):
        """Try again whatever was refused. Returns whether nothing is left."""
        with suppress(Busy):
            while self._unsent:
                self._unsent[0]()
                del self._unsent[0]
        git, subject = self._laptop.git, f"Write {len(self.lines)} lines"
        if self._unsaved and git("commit", "-m", subject, "--", CHAPTER, check=False).startswith("[main"):
            self.commits.append(subject)
            self._unsaved, self._unpushed = False, self._laptop is not self.desk
        if self._unpushed and not self._unsaved:
            git("pull", "-q", "--rebase", "origin", "main", check=False)
            if (self._laptop.root / ".git/rebase-merge").exists():
                git("rebase", "--abort", check=False)
            said = git("push", "--porcelain", "origin", "main", check=False)
            self._unpushed = not any(line[:2] in (" \t", "=\t") for line in said.splitlines())
        return not (self._unsent or self._unsaved or self._unpushed)
