"""Seeing the git commands that run on this machine."""

import subprocess
from math import inf

from covey.store.git import running
from tests.support.team import until


def test_a_process_is_seen_as_soon_as_it_turns_into_git(monkeypatch):
    table = running._Table()
    table.commands()
    monkeypatch.setattr(running, "_REMEMBERED_SECONDS", inf)
    with subprocess.Popen(["sh", "-c", "read go; exec git stripspace"], stdin=subprocess.PIPE, bufsize=0) as child:
        assert child.pid not in [command.pid for command in table.commands()]
        child.stdin.write(b"\n")
        until(lambda: running.RunningGit(child.pid, "stripspace", []) in table.commands(), 10)
