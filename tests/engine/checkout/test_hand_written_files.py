import pytest

from covey.errors import BadFile
from covey.operations import tasks


def test_a_task_keeps_its_comments_and_unknown_keys_and_a_broken_one_spoils_nothing(make_team):
    typed = ["# mine", "id: k3f9x2", "title: Fix: bug #12", "customer: {name: A}  # who", "role: @worker"]
    files = {"tasks/a.md": "\r\n".join(["---", *typed, "---", "Do it.", ""]), "tasks/b.md": "---\nafter: [a\n---\n"}
    team = make_team({"worker": "[ -d . ] && ls *.md"}, files=files)
    assert [row.title for row in tasks.listed(team.ws, "", "")] == ["Fix: bug #12"]
    team.dispatch()
    after = team.read("tasks/a.md")
    assert after.split("\r\n")[1:6] == typed and "\r\nstate: done\r\n" in after
    assert after.count("\n") == after.count("\r\n")
    assert "tasks/b.md:2: broken YAML" in team.covey("status").stdout


def test_a_saved_line_of_text_is_a_task(make_team):
    team = make_team({"worker": "true"})
    team.write("tasks/idea.md", "Read chapter 3: the flood")
    team.dispatch()
    assert [(turn.title, turn.state) for turn in team.turns()] == [("Read chapter 3: the flood", "done")]


def test_a_role_saved_on_windows_runs_and_an_unreadable_one_does_not(make_team):
    saved = "\ufeff---\r\nruntime: command\r\ncommand: echo hi > a.md\r\nwrites: *.md\r\n---\r\nWork.\r\n"
    broken = "---\nruntime: command\ncommand: touch b.md\nwrites: b.md\naproval: true\n---\n"
    team = make_team({}, files={"roles/good.md": saved, "roles/bad.md": broken})
    good, bad = team.add(role="good"), team.add(role="bad")
    team.dispatch()
    assert (team.task(good).state, team.task(bad).state) == ("done", "open")
    assert (team.read("a.md"), team.read("roles/good.md")) == ("hi\n", saved)
    with team.ws.read() as snapshot, pytest.raises(BadFile, match=r"roles/bad\.md:5: aproval"):
        snapshot.team.role("bad")
