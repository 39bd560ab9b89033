"""What a role pushed with git alone does not stay on the branch if it fails the checks."""

import re
import shlex

import pytest

from covey.operations import author, tasks
from covey.protocol.alerts import attention
from tests.support.attached import KRYTYK, NO_TODO, hand_over, ja, notices, pull, verb

REPORT = "raporty/1.md"


@pytest.fixture
def team(make_team):
    team = make_team({"krytyk": KRYTYK | {"sandbox": False}}, files=NO_TODO | {REPORT: "One\nTwo\n"})
    team.add("Read")
    team.dispatch()
    return team


def commit(team, text, subject="[KR] Some of it"):
    team.write(REPORT, text)
    team.commit(subject)


def status(team):
    with team.ws.look() as snapshot:
        return "\n".join(map(str, attention.needs(snapshot)))


@pytest.mark.heavy
def test_it_is_named_until_it_is_taken_off_and_a_retry_can_go_on_from_it(make_team):
    team = make_team({"krytyk": KRYTYK | {"sandbox": False}}, files=NO_TODO, remote=True)
    id = team.add("Read")
    team.dispatch()
    session = team.clone("session")
    for attempt in range(3):
        assert (f"on the branch: {REPORT}" in status(team)) == (attempt > 0)
        hand_over(session, f"TODO {attempt}\n")
        team.dispatch()
    pull(session)
    assert not (session.root / REPORT).exists() and "on the branch" not in status(team)
    assert "[KR] The report" in team.subjects()  # history only grows
    tasks.retry(team.ws, id)
    session.git(*shlex.split(re.search(r"`git (restore .*?)`", team.task(id).log)[1]))
    assert session.read(REPORT) == "TODO 2\n"
    ja(team, "krytyk")
    assert team.read(REPORT) == "TODO 2\n"


@pytest.mark.heavy
@pytest.mark.parametrize("how", ["release", "cancel", "timeout", "fail", "ask"])
def test_it_comes_off_however_the_turn_ends_and_others_changes_stay(team, how):
    id = team.turns()[0].task
    ja(team, "krytyk")
    commit(team, "One\nTwo\nTODO\n")
    commit(team, "Zero\nOne\nTwo\nTODO\nThree\n", "The author's own lines")
    commit(team, "Zero\nOne, TODO\nTwo\nTODO\nThree\n")
    if how == "release":
        author.pause(team.ws)
        author.release(team.ws)
        assert "on the branch and has not been checked" in status(team)
    elif how == "cancel":
        tasks.cancel(team.ws, id)
    elif how == "timeout":
        team.dispatch()
        team.clock.advance(hours=2)
    else:
        assert verb(team, how, **{"reason" if how == "fail" else "question": "Why?"}).code == 0
    team.dispatch()
    assert (team.read(REPORT), notices(team)) == ("Zero\nOne\nTwo\nThree\n", [])
    assert "One, TODO" in team.git("show", f"{team.task(id).kept}:{REPORT}") and "on the branch" not in status(team)


def test_work_that_passes_stays_when_its_turn_is_taken_back(team):
    commit(team, "One\nTwo\nThree\n")
    tasks.cancel(team.ws, team.turns()[0].task)
    team.dispatch()
    assert team.read(REPORT) == "One\nTwo\nThree\n" and "on the branch" not in status(team)


def test_a_late_commit_is_checked_too(team):
    team.clock.advance(hours=2)
    team.dispatch()
    commit(team, "TODO\n")
    team.dispatch()
    assert team.read(REPORT) == "One\nTwo\n"


def test_a_line_that_the_author_has_rewritten_stays_and_is_named(team):
    commit(team, "One\nTwo\nTODO first\nTODO second\n")
    commit(team, "One\nTwo\nTODO first\nTODO second, says the author\n", "Mine")
    tasks.cancel(team.ws, team.turns()[0].task)
    team.dispatch()
    assert team.read(REPORT) == "One\nTwo\nTODO second, says the author\n" and REPORT in notices(team)[0]


def test_the_authors_uncommitted_edit_only_delays_it(team):
    commit(team, "One\nTwo\nTODO\n")
    team.write(REPORT, "Zero\nOne\nTwo\nTODO\n")
    tasks.cancel(team.ws, team.turns()[0].task)
    team.dispatch()
    team.dispatch()
    assert team.read(REPORT) == "Zero\nOne\nTwo\nTODO\n" and f"on the branch: {REPORT}" in status(team)
    assert sum("cannot be taken off" in line for line in team.said) == 1
    team.commit("Mine")
    team.dispatch()
    assert team.read(REPORT) == "Zero\nOne\nTwo\n"
