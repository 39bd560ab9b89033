"""The command line and the page say what happened, and both say the same."""

import pytest

from covey.operations import author, tasks, wording
from tests.support.page import post, visitor
from tests.support.remedies import run
from tests.support.waiting import ATTACHED, act, begin

pytestmark = pytest.mark.slow

WRITER = {"command": "mkdir -p out; echo draft >> out/x", "approval": True}


@pytest.fixture(params=["command line", "page"])
def door(request):
    """Gives one order, as words on the command line or as a form, and returns what is said."""

    def give(team, line, path, **form):
        if request.param == "page":
            with visitor(team) as client:
                return post(client, path, **form)
        code, said = run(team, *line.split())
        assert code == 0, said
        return said.strip()

    give.is_page = request.param == "page"
    return give


def proposed(make_team):
    team = make_team({"a": WRITER})
    id = team.add()
    team.dispatch()
    return team, id, team.task(id).turn


def test_pausing_waking_resuming_and_releasing(make_team, door):
    team = make_team({"a": "true", "b": "true"})
    assert door(team, "resume", "/resume") == "Nothing was paused or stopped."
    assert door(team, "release", "/release") == "There was nothing to take back."
    until = "" if door.is_page else " until `covey resume`"
    assert door(team, "pause", "/pause") == f"The team is paused{until}."
    head = team.head()
    assert (door(team, "pause", "/pause"), team.head()) == ("The team was paused already.", head)
    said = door(team, "wake a", "/wake", role="a")
    assert "a cannot start" in said and "The team is paused." in said
    assert door(team, "resume A", "/resume", role="A") == "a can go on. The other roles stay paused."
    assert door(team, "resume a", "/resume", role="a") == "a was not paused or stopped."
    assert "a goes next" in door(team, "wake a", "/wake", role="a")


def test_approved_work_that_no_longer_fits_is_not_called_landed(make_team, door):
    team, id, turn = proposed(make_team)
    team.write("out/x", "mine\n")
    team.commit("My own")
    said = door(team, f"answer {id} yes", f"/turns/{turn}/approve")
    assert said.startswith("The work has not landed") and "goes back to a" in said


def test_work_that_is_sent_back_is_not_called_approved(make_team, door):
    team, id, turn = proposed(make_team)
    said = door(team, f"answer {id} Shorter", f"/turns/{turn}/answer", text="Shorter")
    assert said == f"Not approved. Task {id} goes back to a with your answer."


def test_a_yes_to_a_role_that_asked_first_is_not_called_a_return(make_team, door):
    team = make_team({"a": ATTACHED})
    id = team.add()
    begin(team)
    act(team, "ask", question="May I?", approval=True)
    said = door(team, f"approve {id}", f"/turns/{team.task(id).turn}/approve")
    assert said == f"Approved. a goes on with task {id}."


def test_what_waits_for_the_remote_is_not_called_delivered(make_team, door):
    team = make_team({"a": "true"}, remote=True)
    team.ws.refresh()
    team.remote.rename(team.remote.with_name("away"))
    assert "The entry is not in the inbox yet." in door(team, "say Hello", "/inbox", text="Hello")
    assert wording.event_stored(author.event(team.ws, "k:1")) == "The event has not reached the team yet."


def test_a_pause_names_the_turn_that_goes_on_or_is_stopped(make_team):
    team = make_team({"a": ATTACHED})
    team.add()
    begin(team)
    assert wording.paused(author.pause(team.ws, "a")).endswith("The running turn of a finishes.")
    assert wording.paused(author.pause(team.ws, "a", now=True)) == "a was paused already. The turn of a is stopped."


def test_editing_cancelling_retrying_and_moving(make_team, door):
    team = make_team({"a": "true"})
    id = team.add()
    assert wording.edited(tasks.edit(team.ws, id, priority=5)) == f"Task {id} was like that already."
    assert door(team, f"task cancel {id}", f"/tasks/{id}/cancel") == f"Task {id} is cancelled."
    assert door(team, f"task retry {id}", f"/tasks/{id}/retry") == f"Task {id} is open again."
    said = door(team, f"move cancelled --task {id}", f"/tasks/{id}/move", column="cancelled")
    assert said == f"Task {id} is cancelled and stands in Cancelled."
