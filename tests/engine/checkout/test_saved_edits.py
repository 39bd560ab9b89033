"""The author's saved edits of the protocol's files."""

import os

import pytest

from covey.operations import tasks
from covey.protocol.tasks.task import Task
from tests.support.attached import KRYTYK, hand_over, ja, notices, orders, save, set_line
from tests.support.team import role_file, settle

ROLES = {"redaktor": "true", "krytyk": KRYTYK}
both_ways = pytest.mark.parametrize("remote", [False, True], ids=["local", "remote"])


@pytest.mark.heavy
@both_ways
def test_a_stale_state_file_brings_its_prose_and_never_its_line(make_team, remote):
    team = make_team(ROLES, remote=remote)
    before_any_move = team.read("STAN.md")
    ja(team, "krytyk", "Read")
    mid_turn = team.read("STAN.md")
    hand_over(team, to="autor", push=remote)
    team.dispatch()
    for buffer in (mid_turn, before_any_move):
        save(team, "STAN.md", buffer + "More prose.\n")
        assert team.holder() == "autor"
        assert team.git("show", "main:STAN.md").endswith("More prose.")
    assert all("outdated version" in text for text in notices(team)) and notices(team)
    set_line(team, "dyspozytor")
    team.ws.catch_up()
    assert (team.holder(), team.git("status", "--porcelain")) == ("dyspozytor", "")


def test_a_hand_over_typed_once_is_not_repeated_by_its_buffer(make_team):
    team = make_team(ROLES)
    for prose in ("", "More prose.\n"):
        team.write("STAN.md", f"Klawiatura: redaktor\n{prose}")
        team.dispatch()
    assert len(team.turns()) == 1


@both_ways
def test_a_stale_task_file_brings_its_text_and_never_its_state(make_team, remote):
    team = make_team(ROLES, remote=remote)
    task = team.task(team.add("Write", body="Chapter 3"))
    buffer = team.read(task.path)
    team.dispatch()
    save(team, task.path, buffer.replace("Chapter 3", "Chapter 4"))
    team.dispatch()
    after = team.task(task.id)
    assert (after.state, after.body, len(team.turns())) == ("done", "Chapter 4", 1)
    assert "in_progress → done" in after.log and team.git("status", "--porcelain") == ""


def test_a_hand_written_task_runs_once_however_often_it_is_saved(make_team):
    team = make_team(ROLES)
    for text in ("# Write\n", "# Write\n\nChapter 3\n"):
        team.write("tasks/mine.md", text)
        team.dispatch()
    assert (orders(team), len(team.turns())) == ([("redaktor", "Write", "done")], 1)
    assert "[autor] tasks/mine.md" in team.subjects()


def test_a_stale_task_file_does_not_undo_a_change_of_role(make_team):
    team = make_team(ROLES)
    save(team, "tasks/mine.md", "# Write\n")
    tasks.edit(team.ws, team.records(Task)[0].id, role="krytyk")
    save(team, "tasks/mine.md", "# Write\n\nChapter 3\n")
    assert orders(team) == [("krytyk", "Write", "open")]


def test_a_state_typed_by_hand_follows_the_legal_moves(make_team):
    team = make_team(ROLES)
    task = team.task(team.add())
    current = team.read(task.path)
    save(team, task.path, current.replace("state: open", "state: in progress"))
    assert team.task(task.id).state == "open" and "cannot be made" in team.said[-1]
    save(team, task.path, current.replace("state: open", "state: Cancelled"))
    assert team.task(task.id).state == "cancelled"


def test_what_is_unfit_is_left_alone_and_named(make_team):
    team = make_team(ROLES, files={"HEARTBEAT.md": "\n"})
    unfit = {
        "roles/broken.md": b"---\nruntime: [\n---\n",
        "tasks/secret.md": b"# Use sk-ant-api03-" + b"aB3x" * 24 + b"\n",
        "tasks/latin.md": b"# Za\xbf\xf3\xb3\xe6\n",
        "memory/krytyk/clash.md": b"<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n",
        "tasks/staged.md": b"# Staged\n",
    }
    for path, data in (unfit | {"tasks/.mine.md.swp": b"x", "rozdzialy/1.md": b"Draft\n"}).items():
        team.write(path, data)
    team.git("add", "tasks/staged.md")
    (team.root / "HEARTBEAT.md").unlink()
    before = team.head(), team.git("status", "--porcelain")
    team.ws.catch_up()
    assert (team.head(), team.git("status", "--porcelain")) == before
    assert set(team.ws.pickup.left_alone) == {*unfit, "HEARTBEAT.md"}
    assert all(path in text and "aB3x" not in text for path, text in team.ws.pickup.left_alone.items())


def test_an_edit_waits_for_an_attached_turn_and_governs_the_next(make_team):
    team = make_team(ROLES, remote=True)
    session = team.clone("session")
    ja(team, "krytyk", "Read")
    team.write("roles/redaktor.md", role_file("echo The new way"))
    os.utime(team.root / "roles/redaktor.md", (0, 0))
    with team.dispatcher(until_idle=True) as dispatcher:
        settle(dispatcher)
        assert team.git("status", "--porcelain") == "M roles/redaktor.md"
        hand_over(session, to="redaktor")
        team.ws.refresh()
        settle(dispatcher)
    assert team.turns()[-1].summary == "The new way"
