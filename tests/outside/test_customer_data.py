import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from covey.operations import author, ja, tasks
from covey.protocol.tasks.task import Task
from tests.support.desk import DIRECT, act, answer, deliver, desk_team, history, later, mails, stages, states
from tests.support.helpdesk import TOKEN
from tests.support.team import Team

heavy = pytest.mark.heavy
DETAILS = "Emily Adams of 12 Quarry Lane, phone 0161 496 0123, IBAN DE89 3704 0044 0532 0130 00"
PLANTED = ("emily", "adams", "quarry", "496 0123", "3704 0044")


def leaks(team):
    text = history(team).lower()
    return [detail for detail in PLANTED if detail in text]


def opened(make_team, zammad, role=DIRECT):
    team = desk_team(make_team, zammad, role)
    deliver(team, zammad.delivery(zammad.open(f"It does not print. {DETAILS}", title="Help for Emily Adams")))
    return team


def test_nothing_that_a_role_or_the_author_writes_brings_the_details_into_git(make_team, zammad):
    team = opened(make_team, zammad)
    ja.go(team.ws, "support")
    act(team, "note", text=DETAILS)
    act(team, "remember", text=f"{DETAILS} had a loose cable")
    act(team, "delegate", title=DETAILS, body=DETAILS)
    act(team, "say", text=f"@autor {DETAILS}")
    act(team, "reply", text=DETAILS, internal=True)
    act(team, "reply", code=2, text="Dear [name]")
    act(team, "reply", text=DETAILS)
    act(team, "file_ticket", tags=["Emily Adams"])
    act(team, "block", code=2, key="mail:emily@example.com")
    act(team, "ask", question=f"Refund {DETAILS}?")
    later(team)
    task = next(task for task in team.records(Task) if task.key)
    tasks.note(team.ws, task.id, "Emily rang")
    author.answer(team.ws, task.id, f"Refund {DETAILS} with voucher 55512345")
    assert mails(zammad) == [DETAILS] and leaks(team) == []
    assert "had a loose cable" in history(team) and "voucher 55512345" in team.task(task.id).log
    assert "format: 2" in team.read("covey.yaml")


@heavy
@pytest.mark.parametrize("ending", ["", "; exit 1"])
def test_a_commands_output_is_masked(make_team, zammad, ending):
    team = opened(make_team, zammad, {"command": f"cat{ending}", "sandbox": False})
    team.dispatch()
    assert "It does not print. [name] of [address]" in history(team) and leaks(team) == []


@heavy
def test_a_file_with_the_details_is_refused(make_team, zammad):
    team = opened(make_team, zammad)
    ja.go(team.ws, "support")
    team.write("out/emily.md", "A loose cable, says the customer at Quarry Lane.\n")
    with pytest.raises(AssertionError, match=r"(?s)name holds a customer's name.*:1: holds a customer's address"):
        act(team, "done")
    assert leaks(team) == []


@heavy
def test_what_comes_during_the_turn_is_masked_too(make_team, zammad):
    team = opened(make_team, zammad)
    ja.go(team.ws, "support")
    zammad.mail(81, "It is for my husband Tobias Wren")
    deliver(team, zammad.delivery(81))
    assert "Tobias Wren" in act(team, "done", code=4)
    act(team, "done", summary="For Tobias Wren")
    assert team.turns()[0].summary == "For [name]"


@heavy
def test_the_next_ticket_has_nothing_of_the_last(make_team, zammad):
    team = opened(make_team, zammad)
    answer(team, "Buy a ribbon.", summary="The ribbon was worn")
    deliver(team, zammad.delivery(zammad.open("My invoice is wrong")))
    brief = ja.go(team.ws, "support").brief
    assert "My invoice" in brief and "ribbon" not in brief and "Quarry" not in brief


@heavy
def test_after_the_token_has_changed_the_role_writes_the_reply_again(make_team, zammad, monkeypatch):
    team = opened(make_team, zammad)
    answer(team, "First")
    monkeypatch.setattr("tests.support.helpdesk.TOKEN", "another-invented-token")
    os.environ["DESK_TOKEN"] = "another-invented-token"
    later(team)
    assert (stages(team), states(team)) == (["cancelled"], ["done", "open"])
    assert "sealed with another token" in answer(team, "Second")
    later(team)
    assert mails(zammad) == ["Second"]


@heavy
@pytest.mark.parametrize(("folder", "text"), [("desk-0.1.0", "Plug it in."), ("desk-sealed", "Plug it in, Emily.")])
def test_an_outbox_of_each_format_goes_out(tmp_path, zammad, folder, text):
    """The first was written by covey 0.1.0. Neither is ever edited."""
    os.environ["DESK_TOKEN"] = TOKEN
    with ExitStack() as stack:
        team = Team(shutil.copytree(Path(__file__).parents[1] / "formats" / folder, tmp_path / "work"), stack)
        team.write("covey.yaml", team.read("covey.yaml").replace("http://127.0.0.1:1", zammad.url))
        team.git("init", "-qb", "main", "--template=")
        team.commit("Start")
        zammad.open("It does not print")
        zammad.articles[-1]["created_at"] = "2027-01-02T15:00:00.000Z"  # before the fixture's reply was written
        later(team)
        assert mails(zammad) == [text] and set(stages(team)) == {"sent"} and states(team) == ["done"]
