"""The four ways of taking a turn behind one interface, for tests that must hold for all of them."""

import shlex
from typing import NamedTuple

from covey.protocol.turns import keyboard
from tests.support.attached import ja, verb
from tests.support.team import git

NO_TODO = '#!/bin/sh\n! grep -H TODO "$@" /dev/null\n'
REPORT = "out/report.md"
_ARGUMENT = {"done": "summary", "ask": "question", "block": "key", "fail": "reason"}


class Attempt(NamedTuple):
    """The role writes these files and says this."""

    files: dict
    verb: str = "done"
    text: str = "The report"
    approval: bool = False


def writing(text, *verdict, **options):
    return Attempt({REPORT: text}, *verdict, **options)


class Way:
    """`take` makes the attempts in one turn, and repeats the last until the turn ends.

    Afterwards `told` has all that the role was told, and `found` the report as it was when the role began.
    """

    def __init__(self, make_team, folder, files=None, config="", writes=("out/**",)):
        self.folder, self.told, self.found = folder, "", None
        role = {"runtime": "attached", "tag": "W", "writes": list(writes), "sandbox": False} | self.settings()
        files = {"scripts/checks/todo": NO_TODO} | (files or {})
        self.team = make_team({"worker": role}, config=config, files=files)

    def settings(self):
        return {}

    def take(self, *attempts):
        self.told = self.begin()
        for attempt in (*attempts, attempts[-1], attempts[-1]):
            if not self.team.turns()[-1].ended:
                self.told += self.hand_in(attempt)
        return self.team.turns()[-1]

    def landed(self, path=REPORT):
        """The file on the shared branch, without its last line end; empty if it is not there."""
        return self.team.git("show", f"main:{path}", check=False)

    def _write(self, root, files):
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)


class Managed(Way):
    def settings(self):
        return {"runtime": "command", "command": f"sh {self.folder}/role.sh"}

    def take(self, *attempts):
        folder, cases = self.folder, []
        for name in ("runs", "told", "found"):
            (folder / name).write_text("")
        for number, attempt in enumerate(attempts, 1):
            lines = [f"printf %s {shlex.quote(text)} > {path}" for path, text in attempt.files.items()]
            said = ["echo"] if attempt.verb == "done" else ["covey", attempt.verb]
            lines.append(shlex.join([*said, attempt.text, *(["--approval"] if attempt.approval else [])]))
            cases.append(f"{'*' if number == len(attempts) else number}) {'; '.join(lines)};;")
        (folder / "role.sh").write_text(
            f"cat >> {folder}/told; [ -s {folder}/runs ] || cat {REPORT} > {folder}/found 2>/dev/null\n"
            f"echo >> {folder}/runs; mkdir -p out\ncase $(($(wc -l < {folder}/runs))) in {' '.join(cases)} esac\n"
        )
        self.team.dispatch()
        self.told, self.found = (folder / "told").read_text(), (folder / "found").read_text() or None
        return self.team.turns()[-1]


class WithCommands(Way):
    def begin(self):
        self.team.git("clean", "-fdq", "out")  # a new session need not have the files of the last
        brief, file = ja(self.team, "worker").brief, self.team.root / REPORT
        self.found = file.read_text() if file.exists() else None
        return brief

    def hand_in(self, attempt):
        self._write(self.team.root, attempt.files)
        options = {"approval": True} if attempt.approval else {}
        return verb(self.team, attempt.verb, **{_ARGUMENT[attempt.verb]: attempt.text}, **options).text


class WithGit(Way):
    def begin(self):
        self.team.dispatch()
        turn = self.team.turns()[-1]
        return turn.order + self.team.task(turn.task).log

    def checkout(self):
        return self.team.root

    def hand_in(self, attempt):
        root = self.checkout()
        state = (root / "STAN.md").read_text()
        moved = keyboard.with_holder(state, "", "dyspozytor", keyboard.parse(state)[""].mark)
        self._write(root, attempt.files | {"STAN.md": moved})
        git(root, "add", "-A")
        git(root, "commit", "-qm", f"[W] {attempt.text}", "--allow-empty")
        self.team.dispatch()
        return self.team.turns()[-1].body


class WithBranch(WithGit):
    def settings(self):
        return {"branch": "cloud/*"}

    def checkout(self):
        root = self.folder / "session"
        if not root.exists():
            self.team.git("worktree", "add", "-qb", "cloud/one", root)
        git(root, "merge", "-q", "--no-edit", "-X", "theirs", "main")
        return root


WITH_VERBS = [Managed, WithCommands]
WAYS = [*WITH_VERBS, WithGit, WithBranch]
