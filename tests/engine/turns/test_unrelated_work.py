"""A brief holds nothing from unrelated work."""

from covey.operations import author, ja
from covey.protocol.tasks.task import Task
from tests.support.waiting import ATTACHED, act, begin


def two_tickets(make_team, **files):
    team = make_team({"a": ATTACHED, "b": ATTACHED}, files=files)
    author.event(team.ws, "desk:ticket:1", "Refund for Kowalska", role="a")
    author.event(team.ws, "desk:ticket:2", "The printer jams", role="a")
    assert "Kowalska" in begin(team)
    return team


def test_the_next_ticket_has_no_report_path_or_memory_of_the_last(make_team):
    team = two_tickets(make_team, **{"memory/a/printers.md": "Printers jam on damp paper.\n"})
    act(team, "remember", text="The ticket of Kowalska came as an event from the desk, with outside text.")
    act(team, "done", summary="Kowalska is refunded", next="a")
    brief = begin(team)
    assert "Kowalska" not in brief and team.turns()[0].path not in brief
    assert "damp paper" in brief


def test_waiting_for_another_tickets_task_shows_only_its_state(make_team):
    team = two_tickets(make_team)
    first = team.records(Task)[0].id
    act(team, "done", summary="Kowalska is refunded")
    begin(team)
    act(team, "block", key=f"task:{first}")
    brief = begin(team)
    assert f"Task {first} (done)" in brief and "Kowalska" not in brief


def test_a_role_that_is_handed_the_keyboard_to_carry_on_gets_the_last_report(make_team):
    team = make_team({"a": ATTACHED, "b": ATTACHED})
    team.add()
    begin(team)
    act(team, "done", summary="Drafted\n\nThe ending is weak.", next="b")
    brief = ja.go(team.ws, "b").brief
    assert "The ending is weak." in brief and team.turns()[0].path in brief
