"""The examples in the commands' help succeed, in a book workspace that has what they name."""

import os
import subprocess
from contextlib import ExitStack

import pytest

from tests.manual import pages
from tests.manual.scene import Scene

WORKSPACE = r"""
covey init ~/template --team book --language en && cd ~/template
mkdir -p rozdzialy zapisy skills/pdf
echo 'The flood came in May, over the old bridge.' > rozdzialy/01.md
(echo WEBVTT; for n in $(seq 500); do printf '\n00:00.000 --> 00:01.000\nAnna: Line %s.\n' $n; done) > zapisy/anna.vtt
mkdir -p tasks
for id in k3f9 t8hn; do printf -- '---\nid: %s\ntitle: rozdz 3\nrole: kontroler\n---\n' $id > tasks/$id.md; done
git add -A && git commit -qm 'The first chapter'
"""
ATTACHED = r"printf -- '---\nruntime: attached\n---\nRead.\n' > roles/krytyk.md; covey save roles/krytyk.md; "
IN_A_TURN = ATTACHED + "covey ja krytyk 'Read chapter 3'; export COVEY_ROLE=krytyk"
ASKED = ATTACHED + "covey task edit k3f9 --role krytyk; covey ja krytyk"
VERBS = ("inbox", "note", "remember", "recall", "check", "done", "block", "ask", "fail", "read", "search", "words")
BEFORE = {
    **dict.fromkeys((*VERBS, "-C"), IN_A_TURN),
    "release": IN_A_TURN + "; unset COVEY_ROLE",
    "init": "cd ~",
    "role add": r"mkdir -p .claude/agents; printf -- '---\nname: r\n---\nReview.\n' > .claude/agents/code-reviewer.md",
    "role set": r"printf -- '---\nname: pdf\ndescription: Forms\n---\nFill.\n' > skills/pdf/SKILL.md; "
    "cp roles/krytyk.md roles/reviewer.md; covey save skills roles/reviewer.md",
    "hook uninstall": "covey hook install",
    "resume": "covey pause krytyk",
    "answer": ASKED + "; covey ask --as krytyk 'Which date?'",
    "save": "echo 'Anna: More.' > zapisy/more.md",
    "task import": r"mkdir -p ~/src/shop/backlog/tasks; printf -- '---\nid: TASK-1\ntitle: A\nstatus: To Do\n---\n' "
    "> ~/src/shop/backlog/tasks/task-1.md",
    "task retry": "covey task cancel k3f9",
}
NEEDS_MORE = {
    "demo": "a logged-in Claude Code",
    "deploy": "GitHub, systemd, or what a workflow left",
    "wake": "a support team",
    "change": "a project with that change",
    **dict.fromkeys(("ticket", "reply", "file", "manuals", "outbox"), "a help desk"),
    **dict.fromkeys(("dismiss", "approve", "history", "diff"), "an id that covey draws at random"),
    **dict.fromkeys(("dispatch", "serve", "log"), "Ctrl-C"),
    "undo": "yesterday's history",
    "import": "a Word file",
    "book build": "a translation, Pandoc and Typst",
    "more": "a brief that was cut",
    "skill": "a skill with that file",
    "move": "a board with that column",
    "hook run": "a commit in progress",
}
"""The written pages run these commands in their own surroundings, or other tests do."""


def entry_for(example, table):
    return next((value for start, value in table.items() if f"{example} ".startswith(f"covey {start} ")), "")


def shell(script):
    words = ["bash", "-euc", script]
    return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=os.environ, timeout=100)


@pytest.mark.heavy
@pytest.mark.timeout(600)
def test_each_example_that_needs_only_a_workspace_succeeds(tools):
    examples = [line for line in pages.commands(pages.GENERATED).splitlines() if not entry_for(line, NEEDS_MORE)]
    assert len(examples) > 40
    failures = {}
    with ExitStack() as opened:
        Scene(opened, tools)
        made = shell(WORKSPACE)
        assert made.returncode == 0, made.stderr
        for example in examples:
            done = shell(f"rm -rf ~/book; cp -a ~/template ~/book; cd ~/book\n{entry_for(example, BEFORE)}\n{example}")
            if done.returncode:
                failures[example] = (done.stdout + done.stderr)[-300:]
    assert not failures, "\n".join(f"{example}: {said}" for example, said in failures.items())
