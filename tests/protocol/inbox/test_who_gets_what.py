"""Every door delivers by the same rule and says who got what, and an answer is never assumed."""

import re
from pathlib import Path

import pytest

from covey.errors import BadInput
from covey.mcp.author_tools import SayTool
from covey.operations import author, chat, tasks, wording
from covey.operations.views import inbox_view
from covey.protocol.chat.message import GROUP
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.tasks.task import Task
from covey.protocol.words.statement import Statement
from tests.support.attached import ja, orders, save, verb
from tests.support.page import post, visitor
from tests.support.team import settle

INBOX = "SKRZYNKA.md"
ATTACHED = {"runtime": "attached"}
ROLES = {"redaktor": ATTACHED, "krytyk": ATTACHED, "tłumacz": ATTACHED}
TWO = "@krytyk oceń 3\n@tłumacz przełóż 2"


def by_commit(team):
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        team.write(INBOX, f"{TWO}\n")
        team.commit("Two orders")
        dispatcher.tick()
    return "\n".join(line for line in team.said if line.startswith(INBOX))


def by_file(team):
    team.write(INBOX, f"{TWO}\n")
    done = team.covey("dispatch", "--until-idle")
    return "\n".join(line for line in (done.stdout + done.stderr).splitlines() if INBOX in line)


def by_command(team):
    done = team.covey("say", TWO)
    return done.stdout + done.stderr


def by_page(team):
    with visitor(team) as client:
        return post(client, "/inbox", text=TWO)


DOORS = {
    "file": by_file,
    "git": by_commit,
    "say": by_command,
    "page": by_page,
    "mcp": lambda team: SayTool(TWO).run(team.ws),
    "group": lambda team: chat.send(team.ws, GROUP, TWO).remark,
    "chat": lambda team: chat.send(team.ws, "krytyk", TWO.removeprefix("@krytyk ")).remark,
}


@pytest.mark.heavy
@pytest.mark.parametrize("door", DOORS)
def test_lines_for_two_roles_go_to_each_and_the_door_says_so(make_team, door):
    team = make_team(ROLES)
    told = DOORS[door](team)
    assert [order[:2] for order in orders(team)] == [("krytyk", "oceń 3"), ("tłumacz", "przełóż 2")]
    assert all(word in told for word in ("krytyk", "oceń 3", "tłumacz", "przełóż 2"))


def test_mending_a_misspelt_line_repeats_no_other(make_team):
    team = make_team(ROLES)
    save(team, INBOX, "krytyk: oceń 3\ntłumcz: przełóż 2\n")
    ja(team, "krytyk")
    assert [entry.state for entry in team.records(Receipt)] == ["task", "flagged"]
    save(team, INBOX, "krytyk: oceń 3\ntłumacz: przełóż 2\n")
    assert [entry.state for entry in team.records(Receipt)] == ["task", "withdrawn", "task"]
    assert [role for role, _, _ in orders(team)] == ["krytyk", "tłumacz"]


def test_a_word_that_starts_a_tasks_own_id_is_no_answer(make_team):
    team = make_team(ROLES, files={"tasks/a.md": "---\nid: fact-check\nrole: krytyk\n---\n# Check\n"})
    assert author.say(team.ws, "Fact: Marta was born in 1951").to == "redaktor"
    assert author.say(team.ws, "fact-check: look at the dates").task == "fact-check"


@pytest.fixture
def asked(make_team):
    team = make_team(ROLES)
    id = team.add(role="krytyk")
    ja(team, "krytyk")
    assert verb(team, "ask", question="Which year?").code == 0
    return team, id


def test_an_order_after_a_question_is_not_its_answer_and_a_later_reply_still_is(asked):
    team, id = asked
    assert "Which year?" in chat.send(team.ws, "krytyk", "Read chapter 5").remark
    assert "Which year?" in chat.send(team.ws, "krytyk", "It was 1987").remark
    assert orders(team) == [("krytyk", "A task", "blocked"), ("krytyk", "Read chapter 5", "open")]
    chat.send(team.ws, "krytyk", "tak")
    assert [state for _, _, state in orders(team)] == ["open", "open"]
    assert "1987" in team.task(id).log and "chapter 5" not in team.task(id).log


@pytest.mark.heavy
def test_a_held_text_is_shown_with_buttons_and_goes_on_at_a_no(asked):
    team, _ = asked
    author.say(team.ws, "@krytyk Read chapter 5")
    with visitor(team) as client:
        _, no = re.findall(r'name="text" value="([^"]+)"', client.get("/").text)
        assert "became task" in post(client, "/inbox", text=no)
    assert orders(team) == [("krytyk", "A task", "blocked"), ("krytyk", "Read chapter 5", "open")]


def test_a_held_text_goes_on_by_itself_and_can_still_be_made_the_answer(asked):
    team, id = asked
    save(team, INBOX, "- @krytyk 1987\n")
    with team.dispatcher(roles=("redaktor",)) as dispatcher:
        while dispatcher.tick():
            assert len(orders(team)) == 1
        team.clock.advance(minutes=11)
        dispatcher.tick()
    assert orders(team)[1] == ("krytyk", "1987", "open")
    assert "“1987” is the answer" in wording.answered(author.answer(team.ws, id, ""))
    assert [state for _, _, state in orders(team)] == ["open", "cancelled"]


def test_a_held_text_that_is_typed_again_as_the_answer_opens_no_task(asked):
    team, id = asked
    author.say(team.ws, "@krytyk In 1987")
    author.answer(team.ws, id, "in 1987.")
    assert orders(team) == [("krytyk", "A task", "open")]


def test_the_lead_closes_a_question_with_the_authors_own_words_only(asked):
    team, id = asked
    assert f"`{id}:`" in author.say(team.ws, "It was 1987").remark
    assert "Which year?" in ja(team, "redaktor").brief
    assert verb(team, "say", text=f"{id}: x9x9x9x9").code == BadInput.code
    assert verb(team, "say", text=f"{id}: {team.records(Statement)[0].id}").code == 0
    assert verb(team, "done", summary="Passed on").code == 0
    assert team.task(id).state == "open" and "autor: It was 1987" in team.task(id).log


@pytest.mark.heavy
def test_words_for_a_running_command_are_not_promised_to_be_read(make_team):
    team = make_team({"skład": 'until [ -e "$HOME/go" ]; do sleep 0.02; done'})
    id = team.add()
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        told = wording.told(author.tell(team.ws, f"{id}: Use A5"))
        assert "only a later run" in inbox_view.noted(team.ws, tasks.note(team.ws, id, "And serifs"))
        (Path.home() / "go").touch()
        settle(dispatcher)
    assert "only if it calls `covey inbox`" in told and "new task" in told
    assert [task.title for task in team.records(Task)] == ["A task", "Use A5"]


@pytest.mark.heavy
def test_no_other_role_closes_it_and_a_roles_own_words_are_only_a_note(asked):
    team, id = asked
    author.say(team.ws, "@tłumacz It was 1987")
    assert "Which year?" not in ja(team, "tłumacz").brief
    verb(team, "say", text=f"{id}: {team.records(Statement)[0].id}")
    verb(team, "say", text=f"{id}: It was 1999")
    assert verb(team, "done", summary="Tried").code == 0
    assert team.task(id).state == "blocked" and "autor:" not in team.task(id).log
