"""What went wrong when a book team was run by hand. Each clone stands for a machine."""

import shutil

import pytest

from covey.operations import author
from covey.protocol.inbox.receipt import Receipt
from tests.support.attached import KRYTYK, hand_over, ja, orders, pull, verb
from tests.support.team import settle


def test_a_role_finishes_and_tells_nobody(make_team):
    laptop = make_team({"redaktor": "cat raporty/1.md", "krytyk": KRYTYK}, remote=True)
    session = laptop.clone("session")
    laptop.add("Read", role="krytyk")
    with laptop.dispatcher() as dispatcher:
        settle(dispatcher)
        hand_over(session, to="redaktor")
        laptop.clock.advance(seconds=15)
        settle(dispatcher)
    assert [(turn.role, turn.summary) for turn in laptop.turns()] == [
        ("krytyk", "The report"),
        ("redaktor", "A report."),
    ]


@pytest.mark.heavy
def test_two_dispatchers_run_at_once(make_team, tmp_path):
    laptop = make_team({"redaktor": f'echo "$COVEY_TASK" >> {tmp_path}/launches'}, remote=True)
    ids = [laptop.add(f"Chapter {number}") for number in range(3)]
    for child in [clone.start("dispatch", "--until-idle") for clone in (laptop.clone("cloud"), laptop)]:
        assert child.wait() == 0, child.stdout.read()
    assert (tmp_path / "launches").read_text().split() == ids
    assert [turn.state for turn in laptop.turns()] == ["done"] * 3


@pytest.mark.heavy
def test_work_goes_on_past_ten_hand_overs_with_no_message_delivered(make_team):
    laptop = make_team({"redaktor": "true", "krytyk": KRYTYK | {"signal": "exit 1"}}, remote=True)
    session = laptop.clone("session")
    laptop.add("Read", role="krytyk")
    for round in range(6):
        laptop.dispatch()
        hand_over(session, f"Round {round}\n", to="redaktor")
        laptop.add("Read", role="krytyk")
    laptop.dispatch()
    assert [turn.role for turn in laptop.turns() if turn.state == "done"] == ["krytyk", "redaktor"] * 6


def test_the_dispatcher_is_replaced_mid_turn(make_team):
    old = make_team({"krytyk": KRYTYK}, remote=True)
    old.add("Read")
    old.dispatch()
    session, new = old.clone("session"), old.clone("new")
    shutil.rmtree(old.root)
    hand_over(session)
    new.dispatch()
    assert "krytyk done: The report" in new.said and orders(new) == [("krytyk", "Read", "done")]


def test_the_next_roles_session_does_not_exist(make_team):
    laptop = make_team({"redaktor": "true", "krytyk": KRYTYK}, remote=True)
    laptop.add("Read chapter 3", role="krytyk")
    laptop.add("Write")
    with laptop.dispatcher() as dispatcher:
        settle(dispatcher)
        assert "już — krytyk: Read chapter 3" in laptop.read(laptop.turns()[0].path)
        for _ in range(3):
            laptop.clock.advance(hours=1)
            settle(dispatcher)
    assert sum("did not show up" in line for line in laptop.said) == 1
    assert orders(laptop) == [("krytyk", "Read chapter 3", "open"), ("redaktor", "Write", "done")]
    assert "Read chapter 3" in ja(laptop.clone("session"), "krytyk").brief


@pytest.mark.heavy
def test_a_finished_translation_cannot_get_lost_on_its_way(make_team):
    laptop = make_team({"zecer": KRYTYK, "tlumacz": KRYTYK | {"tag": "EN", "writes": ["en/**"]}}, remote=True)
    translator, typesetter = laptop.clone("translator"), laptop.clone("typesetter")
    ja(translator, "tlumacz", "Translate")
    translator.write("en/1.md", "Once upon a time\n")
    laptop.remote.rename(away := laptop.remote.with_name("away"))
    assert verb(translator, "done", next="zecer").code == 1
    away.rename(laptop.remote)
    assert laptop.holder() == "tlumacz"
    assert verb(translator, "done", summary="Chapter 1 in English", next="zecer").code == 0
    pull(laptop)
    assert {"en/1.md", "STAN.md"} <= set(laptop.git("show", "--name-only", "--format=").split())
    assert "Chapter 1 in English" in ja(typesetter, "zecer").brief
    assert typesetter.read("en/1.md") == "Once upon a time\n"


@pytest.mark.heavy
def test_instructions_arrive_mid_turn(make_team):
    laptop = make_team({"krytyk": KRYTYK}, remote=True)
    session, web = laptop.clone("session"), laptop.clone("web")
    turn = ja(session, "krytyk", "Read").turn
    author.say(laptop.ws, "@krytyk Skip chapter 2")
    assert "Skip chapter 2" in verb(session, "note", text="Chapter 1 is read").text
    pull(web)
    web.append("SKRZYNKA.md", "- krytyk: And chapter 4\n")
    web.commit("Update SKRZYNKA.md", push=True)
    refused = verb(session, "done")
    assert refused.code == 4 and "And chapter 4" in refused.text and laptop.holder() == "krytyk"
    assert verb(session, "done").code == 0
    assert [(entry.state, entry.turn) for entry in laptop.records(Receipt)] == [("read", turn.id)] * 2
