"""Every change is traced to its turn, however the turn was taken."""

import pytest

from covey.engine.history import turn_work
from covey.operations import author, log
from tests.support.attached import ja, verb
from tests.support.ways import REPORT, WAYS, WITH_VERBS, WithGit, writing


def listed(team):
    return [(change.origin.id, change.origin.who) for change in log.find(team.ws, REPORT, team.root).changes]


@pytest.mark.heavy
@pytest.mark.parametrize("way", WAYS)
def test_a_file_names_its_turns_and_the_authors_commits(make_team, tmp_path, way):
    role = way(make_team, tmp_path)
    team = role.team
    team.add("First")
    first = role.take(writing("One\n"))
    team.write(REPORT, "Two\n")
    team.commit("[WIP] By hand")
    by_hand = team.head()[:10]
    team.add("Second")
    second = role.take(writing("TODO\n"), writing("Three\n"))
    assert listed(team) == [(second.id, "worker"), (by_hand, "autor"), (first.id, "worker")]
    assert log.detail(team.ws, second.id).differences[0].text.endswith("[-Two-] {+Three+}")


@pytest.mark.parametrize("way", WITH_VERBS)
def test_approved_work_belongs_to_the_turn_that_proposed_it(make_team, tmp_path, way):
    role = way(make_team, tmp_path)
    task = role.team.add()
    turn = role.take(writing("One\n", "ask", approval=True))
    author.approve(role.team.ws, task)
    (change,) = log.find(role.team.ws, REPORT, role.team.root).changes
    assert (change.origin.id, change.origin.is_approved) == (turn.id, True)
    assert [edit.path for edit in turn_work.edits(role.team.ws, turn, role.team.head())] == [REPORT]


def test_a_role_does_not_see_work_that_was_taken_off_the_branch(make_team, tmp_path):
    role = WithGit(make_team, tmp_path, files={REPORT: "Start\n"})
    team = role.team
    team.add()
    refused = role.take(writing("TODO\n"))
    team.add("Look back")
    ja(team, "worker")
    assert [who for _, who in listed(team)] == ["dyspozytor", "worker", "autor"]
    assert len(verb(team, "history", path=REPORT).text.splitlines()) == 1
    for id in (refused.id, *team.git("log", "--format=%H", "-2", "--", REPORT).split()):
        for name, argument in (("diff", "turn"), ("diff", "since"), ("history", "before")):
            assert "TODO" not in verb(team, name, path=REPORT, **{argument: id}).text


def test_approvals_that_land_in_one_commit_keep_their_own_turns(make_team):
    roles = {name: {"command": f"mkdir -p out; echo {name} > out/{name}.md", "approval": True} for name in "ab"}
    team = make_team({name: role | {"sandbox": False} for name, role in roles.items()})
    tasks = [team.add(role=name) for name in roles]
    team.dispatch()
    team.append("SKRZYNKA.md", "".join(f"- {task}: tak\n" for task in tasks))
    team.commit("Yes to both")
    team.dispatch()
    changes = [log.find(team.ws, f"out/{name}.md", team.root).changes[0] for name in roles]
    assert changes[0].origin.commit == changes[1].origin.commit
    assert [change.origin.turn for change in changes] == team.turns()
    assert {change.origin.who for change in log.find(team.ws, "out", team.root).changes} == {"a", "b"}
    for turn in team.turns():
        assert [each.edit.path for each in log.detail(team.ws, turn.id).differences] == [f"out/{turn.role}.md"]
