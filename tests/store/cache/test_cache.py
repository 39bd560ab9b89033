"""The cache gives the same answers as the files, whatever git does to the branch."""

import shutil

from covey.operations import ja, tasks
from covey.protocol.tasks.task import Task
from covey.store.cache.database import NAME
from tests.support.team import git


def agree(team):
    paths = team.git("ls-tree", "-r", "--name-only", "main", "tasks").splitlines()
    files = [Task.parse(path, (team.git("show", f"main:{path}") + "\n").encode()) for path in paths]
    assert sorted(team.records(Task), key=lambda task: task.path) == files
    assert {row.id for row in tasks.listed(team.ws)} == {task.id for task in files if task.state == "open"}
    for word in ("alpha", "beta", "gamma"):
        assert {task.id for task in tasks.search(team.ws, word)} == {task.id for task in files if word in task.title}
    return len(files)


def test_after_pulls_resets_switches_and_its_own_deletion(make_team):
    team = make_team({"a": "true"})
    first = team.add("alpha")
    start = team.head()
    git(team.root.parent, "clone", "-q", team.root, "other")
    tasks.edit(team.ws, first, title="beta")
    tasks.cancel(team.ws, team.add("alpha two"))
    assert agree(team) == 2

    other = team.root.parent / "other"
    (other / "tasks/by-hand.md").write_text("# gamma\n")
    git(other, "add", "-A")
    git(other, "commit", "-qm", "By hand")
    team.git("pull", "-q", "--rebase", other, "main")
    assert agree(team) == 3

    team.git("mv", "tasks/by-hand.md", "tasks/moved.md")
    team.commit("Move")
    team.git("pack-refs", "--all")
    assert agree(team) == 3

    team.git("switch", "-qc", "side", start)
    team.write("tasks/side.md", "# gamma aside\n")
    team.commit("Aside")
    team.add("beta from the side")
    assert agree(team) == 4
    team.git("switch", "-q", "main")

    team.git("reset", "-q", "--hard", start)
    team.git("reflog", "expire", "--expire=now", "--all")
    team.git("gc", "-q", "--prune=now")
    assert agree(team) == 1

    shutil.rmtree(team.root / ".git/covey")
    team.add("gamma again")
    assert agree(team) == 2


def test_a_command_leaves_no_log_for_the_next_one_to_replay(make_team):
    team = make_team({"a": "true"})
    team.covey("task", "add", "One")
    assert [path.name for path in (team.root / ".git/covey").glob("index-*.sqlite*")] == [NAME]


def test_two_files_with_one_id_are_named_until_one_goes(make_team):
    twin = "---\nid: t1\ntitle: Twin\n---\n"
    team = make_team({"a": "true"}, files={"tasks/a.md": twin, "tasks/b.md": twin})
    with team.ws.read() as snapshot:
        assert "tasks/a.md and tasks/b.md have the same id" in snapshot.problems()[0]
    team.git("rm", "-q", "tasks/a.md")
    team.commit("One is enough")
    with team.ws.read() as snapshot:
        assert snapshot.problems() == []


def test_in_a_very_long_history_an_edit_waits_for_what_starts_turns(make_team):
    team = make_team({"a": "true"}, files={"tasks/old.md": "---\ntitle: Old\nstate: done\nseq: 20001\n---\n"})
    team.write("tasks/new.md", "# By hand\n")
    team.add("Quick", priority=9)
    assert [row.title for row in tasks.listed(team.ws)] == ["Quick"]
    assert ja.go(team.ws).turn.title == "By hand"
