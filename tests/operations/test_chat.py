import os

import pytest

from covey.actor import Actor
from covey.errors import BadInput, NotYourTurn, Refused
from covey.operations import author, board, chat, tasks
from covey.protocol.chat.message import GROUP
from covey.protocol.tasks.task import State, Task
from tests.support.chat import ANSWERS, kinds, messages

pytestmark = pytest.mark.slow


def test_without_triage_a_message_is_a_task_whose_result_comes_back(make_team):
    team = make_team({"piszący": ANSWERS})
    chat.send(team.ws, "PISZACY", "Count chapter 3")
    assert [task.needs_dispatcher for task in chat.read(team.ws, "piszący").underway] == [True]
    team.dispatch()
    said, result = messages(team, "piszący")
    assert (said.body, result.body, result.turn) == (
        "Count chapter 3",
        "Chapter 3 has 4,100 words.",
        team.turns()[0].id,
    )
    assert team.read(result.path).endswith("words.\n") and result.path.startswith("Czat/")
    assert [heading.last for heading in chat.conversations(team.ws)] == [None, result]


@pytest.mark.parametrize(
    ("role", "kind", "words"),
    [
        ("echo No such chapter; exit 1", "failure", "No such chapter"),
        ("covey block print:1", "wait", "waits for print:1"),
        ({"command": "mkdir out; touch out/a", "approval": True}, "approval", "covey approve"),
    ],
)
def test_how_a_task_stops_shows_in_its_conversation(make_team, role, kind, words):
    team = make_team({"writer": role})
    chat.send(team.ws, "writer", "Count chapter 3")
    team.dispatch()
    last = messages(team)[-1]
    assert last.kind == kind and words in f"{last.body} {last.remark}"


@pytest.mark.parametrize("answer", [["{}: 1987"], ["It was 1987", "yes"]])
def test_a_question_is_answered_in_the_conversation(make_team, answer):
    team = make_team({"writer": "grep -q 1987 || covey ask 'Which year?'"})
    chat.send(team.ws, "writer", "Date the letter")
    team.dispatch()
    question = messages(team)[-1]
    assert "Which year?" in question.body
    for text in answer:
        chat.send(team.ws, "writer", text.format(question.task))
    team.dispatch()
    assert kinds(team) == ["said", "question", *["said"] * len(answer), "result"] and len(team.records(Task)) == 1


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda team, id: author.approve(team.ws, id), "is done"),
        (lambda team, id: author.say(team.ws, f"{id}: yes"), "is done"),
        (lambda team, id: chat.send(team.ws, "writer", f"{id}: yes"), "is done"),
        (lambda team, id: tasks.cancel(team.ws, id), "was cancelled"),
        (lambda team, id: board.move(team.ws, id, "Cancelled"), "was cancelled"),
    ],
)
def test_a_conversation_hears_once_of_an_end_between_turns(make_team, act, words):
    team = make_team({"writer": {"command": "mkdir out; touch out/a", "approval": True}})
    chat.send(team.ws, "writer", "Count chapter 3")
    team.dispatch()
    act(team, messages(team)[-1].task)
    *earlier, last = (message.remark for message in messages(team))
    assert words in last and not any(words in remark for remark in earlier)


def test_a_yes_that_names_no_task_approves_nothing(make_team):
    team = make_team({"writer": {"command": "mkdir out; touch out/a", "approval": True}})
    chat.send(team.ws, "writer", "Count chapter 3")
    team.dispatch()
    chat.send(team.ws, "writer", "yes")
    assert [task.state for task in team.records(Task)] == [State.BLOCKED, State.OPEN]


def test_a_message_that_a_running_turn_reads_gets_that_turns_result(make_team):
    team = make_team({"writer": {"runtime": "attached"}})
    team.add()
    team.covey("ja", "writer")
    chat.send(team.ws, "writer", "Call her Anna")
    assert "Call her Anna" in team.covey("inbox", "--as", "writer").stdout
    team.covey("done", "She is Anna now", "--as", "writer")
    assert [message.body for message in messages(team)] == ["Call her Anna", "She is Anna now"]


def test_in_the_group_only_people_make_roles_talk(make_team):
    team = make_team({"writer": "echo '@critic over to you'", "critic": "echo '@writer no, you'", "editor": "true"})
    assert "No role is addressed" in chat.send(team.ws, GROUP, "Good morning").remark
    with pytest.raises(BadInput, match="Did you mean `critic`"):
        chat.send(team.ws, GROUP, "@critc hello")
    chat.send(team.ws, GROUP, "Ask @writer and @critic to count it, and do not tell @editor")
    team.dispatch()
    assert [message.by for message in messages(team, GROUP)] == ["autor", "autor", "writer", "critic"]
    assert len(team.turns()) == 2 and not messages(team)


def test_a_wait_that_no_turn_caused_is_explained(make_team):
    team = make_team({"writer": ANSWERS})
    author.pause(team.ws)
    chat.send(team.ws, "writer", "Count")
    [task] = chat.read(team.ws, "writer").underway
    assert "paused" in task.text and not task.needs_dispatcher


def test_what_cannot_be_sent_changes_nothing(make_team):
    os.environ["HOUSE_KEY"] = "invented-key-0123456789abcdef"
    team = make_team({"writer": ANSWERS}, "secrets: [HOUSE_KEY]\n")
    head = team.head()
    for problem, to, text in (
        (BadInput, "writer", " \n"),
        (BadInput, "nobody", "Hello"),
        (Refused, "writer", os.environ["HOUSE_KEY"]),
    ):
        with pytest.raises(problem):
            chat.send(team.ws, to, text)
    team.ws.actor = Actor("writer")
    with pytest.raises(NotYourTurn):
        chat.send(team.ws, "writer", "Hello")
    assert team.head() == head


def test_a_message_waits_while_the_remote_is_away(make_team):
    team = make_team({"writer": ANSWERS}, remote=True)
    team.ws.refresh()
    away = team.remote.rename(team.remote.with_name("away"))
    chat.send(team.ws, "writer", "Count")
    away.rename(team.remote)
    team.dispatch()
    assert kinds(team) == ["said", "result"] and [task.state for task in team.records(Task)] == [State.DONE]
