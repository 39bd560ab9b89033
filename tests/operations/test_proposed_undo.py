"""The lead proposes an undo that the author dictated, and nothing changes before the author's yes."""

import pytest

from covey.errors import Obstructed
from covey.operations import author, log, status, tasks
from covey.operations.outcomes import AnswerEffect
from covey.operations.undo import undo
from covey.protocol.turns import shelf
from tests.support.attached import KRYTYK, ja, verb
from tests.support.undoing import CHAPTER, ONE, edit, turn, writers

pytestmark = pytest.mark.slow

LEAD = {"runtime": "attached", "tag": "RED", "writes": ["kanon/**"]}


@pytest.fixture
def team(make_team):
    team = writers(make_team, {"redaktor": LEAD, "krytyk": KRYTYK})
    turn(team, edit("1863", "1864"))
    return team


def propose(team, **arguments):
    ja(team, "redaktor", "Undo last night's change to chapter 1")
    for _ in range(2):  # a repeated run asks again
        reply = verb(team, "undo", **(arguments or {"turn": team.turns()[0].id}))
        assert reply.code == 0, reply.text
    team.write("kanon/fakty.md", "It was 1863.\n")
    assert verb(team, "done", summary="Proposed it").code == 0
    (proposal,) = [turn for turn in team.turns() if turn.is_undo]
    return proposal


def test_the_author_sees_the_diff_and_it_lands_on_a_yes(team):
    proposal = propose(team)
    assert "1864" in team.read(ONE) and team.git("show", "main:kanon/fakty.md")
    (need,) = status.status(team.ws).needs
    assert f"covey approve {proposal.id}" in str(need)
    shown = log.detail(team.ws, proposal.id)
    assert not shown.landed and "1863" in shown.diff
    assert author.approve(team.ws, proposal.id).effect is AnswerEffect.APPROVED
    assert team.read(ONE) == CHAPTER and team.task(proposal.task).state == "done"
    assert not any("checks run again" in said for said in team.said)
    undo(team.ws, proposal.id)
    assert "1864" in team.read(ONE)


def test_a_dictated_yes_lands_it_beside_later_work(team):
    proposal = propose(team)
    turn(team, edit("village", "town"))
    author.say(team.ws, f"@{proposal.task} tak")
    team.dispatch()
    assert team.read(ONE) == CHAPTER.replace("village", "town")


@pytest.mark.heavy
def test_a_managed_lead_proposes_files_as_of_a_moment(make_team):
    team = writers(make_team, {"redaktor": {"command": f"covey undo --since 1h {ONE}", "writes": [], "sandbox": False}})
    team.clock.advance(hours=2)
    turn(team, edit("1863", "1864"))
    team.add(role="redaktor")
    team.dispatch()
    assert "1864" in team.read(ONE)
    author.approve(team.ws, team.turns()[-1].id)
    assert team.read(ONE) == CHAPTER


def test_work_that_overlaps_by_then_is_named(team):
    proposal = propose(team)
    later = turn(team, edit("May", "June"))
    assert author.approve(team.ws, proposal.id).effect is AnswerEffect.OUTDATED
    assert "June 1864" in team.read(ONE) and later.id in team.task(proposal.task).log


def test_a_name_that_is_forbidden_by_then_stays_out(make_team):
    team = writers(make_team, {"redaktor": LEAD}, files={ONE: "It was Wywiałkowicz.\n"})
    turn(team, edit("Wywiałkowicz", "somebody"))
    proposal = propose(team)
    team.append("covey.yaml", "names:\n  forbidden: [Wywiałkowicz]\n")
    team.commit("Forbid a name")
    assert author.approve(team.ws, proposal.id).effect is AnswerEffect.OUTDATED
    assert team.read(ONE) == "It was somebody.\n"


@pytest.mark.heavy
def test_uncommitted_edits_hold_it_up(team):
    proposal = propose(team)
    team.append(ONE, "Unsaved thoughts.\n")
    with pytest.raises(Obstructed):
        author.approve(team.ws, proposal.id)
    team.git("checkout", ONE)
    author.approve(team.ws, proposal.id)
    assert team.read(ONE) == CHAPTER


@pytest.mark.parametrize("decline", [lambda ws, id: author.answer(ws, id, "No, leave it"), tasks.retry])
@pytest.mark.heavy
def test_after_a_no_the_lead_goes_on_without_it(team, decline):
    proposal = propose(team)
    decline(team.ws, proposal.task)
    with team.ws.read() as snapshot:
        assert shelf.load(snapshot, proposal.task) == ()
    ja(team, "redaktor")
    assert verb(team, "done", summary="Left as it is").code == 0
    assert "1864" in team.read(ONE) and team.task(proposal.task).state == "done"


@pytest.mark.heavy
def test_only_the_lead_has_the_verb(team):
    ja(team, "krytyk", "Read it")
    assert "not something that krytyk can do" in verb(team, "undo", turn=team.turns()[0].id).text
    assert "not something" in team.covey("undo", team.turns()[0].id, "--as", "krytyk", code=2).stderr
    assert "1864" in team.read(ONE)
