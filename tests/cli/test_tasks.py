"""The backlog's commands, `covey ja`, and what bad input gets."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from covey.engine.workspace import Workspace
from covey.operations import chains, tasks
from covey.operations.status import status
from covey.protocol.tasks import backlog


def test_a_task_from_adding_to_cancelling_and_back(make_team):
    team = make_team({"krytyk": "true"})
    title = 'Żółć: "yes" #1 [draft]'
    id = team.covey("task", "add", title, "--body", "-", stdin="---\nstate: done\n---\nRead it.\n").stdout.removesuffix(
        "\n"
    )
    assert json.loads(team.covey("task", "list", "--json").stdout) == [
        {"id": id, "title": title, "role": "krytyk", "state": "open"}
    ]
    assert id in team.covey("task", "search", 'zolc "rea').stdout
    team.covey("task", "edit", id[:4], "--priority", 1)
    team.covey("task", "cancel", id[:4].upper())
    assert not tasks.listed(team.ws) and tasks.listed(team.ws, "All") == tasks.listed(team.ws, "cancelled") != []
    team.covey("task", "retry", id)
    shown = json.loads(team.covey("-C", team.root / "roles", "task", "show", id, "--json", cwd="/").stdout)
    assert (shown["state"], shown["priority"], shown["body"]) == ("open", 1, "---\nstate: done\n---\nRead it.")
    assert team.git("status", "--porcelain") == ""


@pytest.mark.heavy
def test_20_notes_at_once_are_20_notes(make_team):
    team = make_team({"a": "true"})
    id = team.add()

    def note(number):
        with Workspace(team.root) as workspace:
            tasks.note(workspace, id, f"note {number}")

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(note, range(20)))
    assert sorted(int(line.split()[-1]) for line in backlog.notes(team.task(id))) == list(range(20))


def test_ja_runs_one_turn_and_refuses_out_of_turn(make_team):
    team = make_team({"a": "mkdir -p out; cat > out/brief; echo Did it", "person": {"runtime": "attached"}})
    older = team.add("Older", priority=1)
    assert "Did it" in team.covey("ja", "A", "Read chapter 3").stdout
    assert "Read chapter 3" in team.read("out/brief") and team.task(older).state == "open"
    team.covey("done", "Not mine", code=3)
    team.covey("ja", "person", "Think")
    assert "person has the keyboard" in team.covey("ja", "a", "Queued", code=3).stderr
    team.covey("done", "--as", "a", code=3)
    assert "Klawiatura: person since" in team.covey("status").stdout
    team.covey("release")
    assert [row.title for row in tasks.listed(team.ws, role="a")] == ["Queued", "Older"]


def test_bare_ja_takes_whoever_is_next_and_is_free_when_nobody_is(make_team):
    team = make_team({"a": "true", "b": "true"})
    head = team.head()
    team.covey("ja")
    assert team.head() == head
    team.add(), team.add(role="b", priority=1)
    team.covey("ja")
    assert [turn.role for turn in team.turns()] == ["b"]


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("files", "command", "said"),
    [
        ({}, ["task", "add", "x", "--role", "krytk"], "Did you mean `krytyk`?"),
        ({}, ["task", "add", "x", "--priority", "10"], "1 (first) to 9"),
        ({}, ["task", "add", "x", "--after", "nope"], "no task `nope`"),
        ({}, ["task", "list", "--state", "odd"], "not one of open"),
        ({}, ["dispatch", "--until", "25:00"], "time of day"),
        ({"tasks/t.md": "---\nid: t1\ntitle: T\nstate: done\n---\n"}, ["task", "cancel", "t1"], "tasks/t.md) is done"),
        ({"covey.yaml": "format: 1\nlead: [krytyk\n"}, ["task", "add", "x"], "covey.yaml:2: broken YAML"),
        ({"covey.yaml": "format: 3\nlead: {}\n"}, ["dispatch"], "covey.yaml:1: format 3 is newer"),
        (
            {"roles/krytyk.md": "---\nruntime: command\ncommand: x\ntimeout: soon\n---\n"},
            ["ja", "krytyk", "x"],
            "roles/krytyk.md:4",
        ),
        ({"STAN.md": "Klawiatura: autor\nKlawiatura: krytyk\n"}, ["dispatch", "--until-idle"], "STAN.md:2"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(make_team, files, command, said):
    team = make_team({"krytyk": "true"}, files=files)
    head, done = team.head(), team.covey(*command, code=2)
    assert said in done.stderr and done.stderr.count("\n") == 1
    assert (team.head(), team.git("status", "--porcelain")) == (head, "")


def test_a_folder_that_is_no_repository_and_a_git_that_is_too_old(make_team, tmp_path):
    team = make_team({"a": "true"})
    assert "not in a git repository" in team.covey("status", cwd=tmp_path, code=2).stderr
    team.covey("status")
    team.write("../old/git", "#!/bin/sh\necho git version 2.30.1\n")
    assert (
        "too old" in team.covey("status", code=2, env={"PATH": f"{team.root.parent}/old:{os.environ['PATH']}"}).stderr
    )


def test_a_read_from_the_index_imports_neither_gitpython_nor_an_sdk(make_team):
    team = make_team({"a": "true"})
    id = team.add()
    for command in (["task", "list"], ["task", "show", id], ["task", "search", "task"], ["status"]):
        argv = [sys.executable, "-X", "importtime", "-m", "covey", *command]
        lines = subprocess.run(argv, cwd=team.root, capture_output=True, text=True, check=True).stderr.splitlines()
        imported = {line.split("|")[-1].strip() for line in lines}
        assert "sqlite3" in imported and not imported & {"git", "anthropic", "openai", "mcp", "rich"}


def test_status_names_a_saved_heartbeat_that_cannot_be_used(make_team):
    team = make_team({"worker": "true"})
    team.write("HEARTBEAT.md", "- every: 5 title: Mail\n")
    assert "HEARTBEAT.md:1" in str(status(team.ws).needs)


def test_a_note_outside_a_turn_points_at_its_option(make_team):
    assert "--task ID" in make_team({"worker": "true"}).covey("note", "Hello", code=3).stderr


def test_a_failed_step_is_told_once_and_points_at_its_chain(make_team):
    team = make_team({"worker": "echo Out of ink; exit 1"})
    chains.start(team.ws, "worker", "Print it")
    team.dispatch()
    said = str(status(team.ws).needs)
    assert said.count("Out of ink") == 1 and "chain --resume" in said and "task retry" not in said
