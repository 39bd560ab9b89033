"""`status` and `task show` spend most of their time on imports, so they load nothing that only a turn needs."""

import subprocess
import sys

import pytest

FOR_TURNS = {"pathspec", "platformdirs", "tempfile", "covey.protocol.turns.brief", "covey.protocol.turns.closing"}


@pytest.mark.parametrize("command", ["status", "show"])
def test_saying_why_a_task_waits_loads_nothing_for_turns(make_team, command):
    team = make_team({"a": {"runtime": "command", "command": "true", "writes": ["out/", "!out/kept/"]}})
    id = team.add()
    words = ["task", "show", id] if command == "show" else [command]
    argv = [sys.executable, "-X", "importtime", "-m", "covey", *words]
    done = subprocess.run(argv, cwd=team.root, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "No dispatcher" in done.stdout and "sqlite3" in imported
    assert not imported & FOR_TURNS
