"""The commands that write spend most of their time on starting, so they load and start only what they use."""

import os
import re
import subprocess
import sys

import pytest

from covey.checks.forbidden import Forbidden
from covey.operations import author
from covey.protocol.formats import outline
from covey.protocol.layout import INBOX, TAKEN
from covey.store.git.objects import Objects

FOR_NONE = {"git", "rich", "psutil", "pathspec", "tempfile", "logging", "covey.protocol.turns.brief"}
FOR_THE_INBOX = {"covey.protocol.inbox.intake", "covey.protocol.tasks.answers", "covey.protocol.turns.closing"}
MOST_GITS = 9


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [(["task", "add", "Another"], FOR_THE_INBOX), (["task", "cancel"], FOR_THE_INBOX), (["say", "Hello"], set())],
    ids=["add", "cancel", "say"],
)
def test_a_write_loads_and_starts_little(make_team, tmp_path, words, unwanted):
    team = make_team({"a": "true"})
    id = team.add()
    argv = [sys.executable, "-X", "importtime", "-m", "covey", *words, *([id] if "cancel" in words else [])]
    env = os.environ | {"GIT_TRACE": str(tmp_path / "trace")}
    before = team.head()
    done = subprocess.run(argv, cwd=team.root, env=env, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert team.head() != before and "yaml" in imported
    assert not imported & (FOR_NONE | unwanted)
    started = re.findall(r"built-in: git (\S+)", (tmp_path / "trace").read_text())
    # A commit's objects are packed while a `git repack` runs anywhere on the machine.
    assert 0 < len(started) - started.count("pack-objects") <= MOST_GITS


def test_saying_neither_parses_nor_searches_a_long_inbox_and_stores_it_once(make_team, monkeypatch):
    long = "".join(f"- Entry {number} about the house on the river\n" for number in range(10_000))
    team = make_team({"a": "true"}, config="names: {forbidden: [Kowalski]}", files={INBOX: long, TAKEN: long})
    long_inputs = []

    def note_long_inputs(owner, name):
        original = getattr(owner, name)

        def noting(*args, **options):
            if any(isinstance(arg, str | bytes) and len(arg) > len(long) / 4 for arg in args):
                long_inputs.append(name)
            return original(*args, **options)

        monkeypatch.setattr(owner, name, noting)

    for owner, name in ((outline.Outline, "__init__"), (Forbidden, "scan"), (Objects, "write")):
        note_long_inputs(owner, name)
    assert author.say(team.ws, "One more").task
    assert team.read(INBOX) == f"{long}- One more\n" and long_inputs == ["write"]
