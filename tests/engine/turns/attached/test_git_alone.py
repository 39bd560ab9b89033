"""An attached role that has nothing but git."""

import pytest

from covey.operations import author
from covey.protocol.inbox.receipt import Receipt
from tests.support.attached import KRYTYK, NO_TODO, hand_over, ja, notices, orders, pull, set_line
from tests.support.team import until

pytestmark = pytest.mark.slow


@pytest.fixture
def begun(make_team):
    def begin(**settings):
        team = make_team({"redaktor": "true", "krytyk": KRYTYK | settings}, files=NO_TODO, remote=True)
        team.add("Read", role="krytyk")
        team.dispatch()
        return team, team.clone("session")

    return begin


def results(team):
    return [turn.state for turn in team.turns()]


def push_branch(session, name="cloud/one"):
    session.git("push", "-q", "origin", f"HEAD:refs/heads/{name}")


@pytest.mark.heavy
@pytest.mark.parametrize("role_is_first_parent", [True, False])
def test_a_turn_owns_its_tagged_commits_through_a_merge(begun, role_is_first_parent):
    team, session = begun()
    hand_over(session, push=False)
    team.write("rozdzialy/1.md", "TODO, and the author's\n")
    team.commit("A chapter", push=role_is_first_parent)
    if role_is_first_parent:
        pull(session)
    session.git("push", "-q")
    if not role_is_first_parent:
        pull(team)
        team.git("push", "-q")
    team.dispatch()
    (turn,) = team.turns()
    assert (turn.state, turn.summary, turn.changed) == ("done", "The report", 1) and not notices(team)


@pytest.mark.heavy
def test_findings_send_the_keyboard_back_twice_and_then_the_task_fails(begun):
    team, session = begun(signal="echo >> ../signals")
    for attempt in range(3):
        assert (team.holder(), team.turns()[0].order.count("raporty/1.md:TODO")) == ("krytyk", attempt)
        hand_over(session, f"TODO {attempt}\n", to="redaktor")
        team.dispatch()
    assert (team.holder(), orders(team)) == ("dyspozytor", [("krytyk", "Read", "failed")])
    assert "The role committed these files itself" in team.turns()[0].report
    until(lambda: team.read("../signals") == "\n" * 3)


def test_a_role_cannot_widen_its_own_rights_and_may_repair(begun):
    team, session = begun()
    rules = session.read("roles/krytyk.md")
    session.write("roles/krytyk.md", rules.replace("raporty/**", "roles/**"))
    hand_over(session)
    team.dispatch()
    assert team.turns()[0].refusals == ("permissions",)
    session.write("roles/krytyk.md", rules)
    session.commit("[KR] Put it back")
    hand_over(session)
    team.dispatch()
    assert results(team) == ["done"]


def test_ticking_the_task_off_by_hand_does_not_skip_the_checks(begun):
    team, session = begun()
    path = team.task(team.turns()[0].task).path
    for text, state in [("TODO\n", "in_progress"), ("Fine\n", "done")]:
        pull(session)
        session.write(path, session.read(path).replace("state: in_progress", "state: done"))
        hand_over(session, text)
        team.dispatch()
        assert orders(team) == [("krytyk", "Read", state)]


def test_a_secret_in_its_memory_is_found_and_not_repeated(begun):
    team, session = begun()
    session.write("memory/krytyk/keys.md", "sk-ant-api03-" + "aB3x" * 24 + "\n")
    hand_over(session)
    team.dispatch()
    assert team.turns()[0].refusals == ("secrets",) and "aB3x" not in team.turns()[0].body


def test_an_unread_entry_sends_the_keyboard_back_at_no_cost_in_repairs(begun):
    team, session = begun()
    author.say(team.ws, "@krytyk And chapter 4")
    hand_over(session)
    team.dispatch()
    (turn,) = team.turns()
    assert (team.holder(), turn.repairs, "And chapter 4" in turn.order) == ("krytyk", 0, True)
    hand_over(session, "Both.\n")
    team.dispatch()
    assert (results(team), team.records(Receipt)[0].state) == (["done"], "read")


def test_a_role_that_needs_approval_still_waits_for_it(begun):
    team, session = begun(approval=True)
    hand_over(session)
    team.dispatch()
    assert (results(team), orders(team)[0][2]) == (["proposed"], "blocked")
    assert author.approve(team.ws, team.turns()[0].id).state == "done"


def test_the_author_taking_the_keyboard_does_not_finish_half_done_work(begun):
    team, session = begun()
    session.write("raporty/1.md", "Half\n")
    session.commit("[KR] Half of it", push=True)
    hand_over(team, "Half\n", subject="[autor] Stop")
    team.dispatch()
    assert (results(team), orders(team)[0][2]) == (["stopped"], "blocked")


def test_a_late_commit_blocks_the_task_and_one_out_of_turn_is_flagged_once(begun):
    team, session = begun()
    team.clock.advance(hours=1)
    team.dispatch()
    hand_over(session)
    team.dispatch()
    team.dispatch()
    assert (results(team), orders(team)[0][2]) == (["absent"], "blocked")
    assert len(notices(team)) == 1 and "out of turn" in notices(team)[0]


@pytest.mark.heavy
def test_a_hand_over_on_the_roles_branch_lands_once(begun):
    team, session = begun(branch="cloud/*", sandbox=False)
    cloud = team.clone("cloud")
    session.write("raporty/1.md", "Half\n")
    session.commit("Half of it")
    push_branch(session)
    team.dispatch()
    assert results(team) == ["open"]
    session.append("SKRZYNKA.md", "- @autor It is good\n")
    session.write("memory/krytyk/style.md", "Short sentences.\n")
    hand_over(session, to="autor", push=False)
    push_branch(session, "elsewhere")
    team.dispatch()
    assert results(team) == ["open"]
    push_branch(session)
    for child in [clone.start("dispatch", "--until-idle") for clone in (team, cloud)]:
        assert child.wait() == 0, child.stdout.read()
    assert (results(team), team.holder()) == (["done"], "autor")
    assert team.subjects().count("[KR] The report") == 1
    assert (team.read("raporty/1.md"), team.read("memory/krytyk/style.md")) == ("A report.\n", "Short sentences.\n")
    assert [entry.by for entry in team.records(Receipt)] == ["krytyk"]
    author.release(team.ws)
    team.add("Read on", role="krytyk")
    team.dispatch()
    assert results(team) == ["done", "open"]


@pytest.mark.heavy
def test_a_branch_lands_only_when_it_passes_and_has_read_the_inbox(begun):
    team, session = begun(branch="cloud/*", sandbox=False)
    hand_over(session, "TODO\n", push=False)
    push_branch(session)
    author.say(team.ws, "@krytyk And chapter 4")
    team.dispatch()
    team.dispatch()
    assert team.turns()[0].repairs == 1 and not (team.root / "raporty").exists()
    hand_over(session, "Fine\n", push=False)
    push_branch(session)
    team.dispatch()
    assert results(team) == ["open"]
    pull(session)
    push_branch(session)
    team.dispatch()
    assert (results(team), team.read("raporty/1.md"), team.records(Receipt)[0].state) == (["done"], "Fine\n", "read")


def test_a_branch_pushed_while_no_dispatcher_ran_is_not_late(begun):
    team, session = begun(branch="cloud/*", sandbox=False)
    hand_over(session, push=False)
    push_branch(session)
    team.clock.advance(hours=1)
    team.dispatch()
    assert results(team) == ["done"]


def test_a_late_branch_blocks_the_task(begun):
    team, session = begun(branch="cloud/*", sandbox=False)
    team.clock.advance(hours=1)
    team.dispatch()
    hand_over(session, push=False)
    push_branch(session)
    team.dispatch()
    assert "cloud/one" in team.task(team.turns()[0].task).reason and not (team.root / "raporty").exists()


def test_without_a_remote_the_branch_is_a_local_one(make_team):
    team = make_team({"krytyk": KRYTYK | {"branch": "cloud/*"}})
    team.add("Read")
    team.dispatch()
    team.git("switch", "-qc", "cloud/one")
    team.write("raporty/1.md", "Fine\n")
    set_line(team, "dyspozytor")
    team.commit("The report")
    team.git("switch", "-q", "main")
    ja(team)
    assert (results(team), team.read("raporty/1.md")) == (["done"], "Fine\n")


@pytest.fixture
def handed(make_team):
    """The author has put the critic on the line, and no dispatcher runs."""
    roles = {"krytyk": KRYTYK, "korektor": KRYTYK | {"tag": "KO"}}
    team = make_team(roles, files=NO_TODO, remote=True)
    team.add("Read", role="krytyk")
    set_line(team, "krytyk")
    team.commit("Your turn", push=True)
    return team, team.clone("session")


def test_work_from_before_any_claim_is_checked_and_not_ordered_again(handed):
    team, session = handed
    hand_over(session, "TODO\n")
    author.say(team.ws, "@autor A command that is no dispatcher comes first")
    team.dispatch()
    assert (team.holder(), team.turns()[0].refusals) == ("krytyk", ("todo",))
    hand_over(session)
    team.dispatch()
    assert orders(team) == [("krytyk", "Read", "done")] and "out of turn" not in str(notices(team))


@pytest.mark.heavy
@pytest.mark.parametrize("pushed", [True, False])
def test_a_claim_made_while_the_role_works_covers_its_commits_and_merges(handed, pushed):
    team, session = handed
    session.write("raporty/0.md", "TODO\n")
    session.commit("[KR] Half of it", push=pushed)
    hand_over(session, push=False)
    team.dispatch()
    pull(session)
    session.git("push", "-q")
    team.dispatch()
    assert (team.holder(), team.turns()[0].refusals, notices(team)) == ("krytyk", ("todo",), [])


def test_roles_that_hand_on_with_no_dispatcher_each_get_their_turn(handed):
    team, session = handed
    team.dispatch()
    hand_over(session, to="korektor")
    hand_over(session, "Corrected\n", to="autor", subject="[KO] Commas")
    team.add("Filed later", role="korektor")
    team.dispatch()
    assert [(turn.state, turn.summary) for turn in team.turns()] == [("done", "The report"), ("done", "Commas")]
    assert (team.holder(), notices(team)) == ("autor", []) and ("korektor", "Filed later", "open") in orders(team)


def test_ja_alone_catches_up_with_unclaimed_turns(handed):
    team, session = handed
    hand_over(session, to="korektor")
    hand_over(session, "Corrected\n", subject="[KO] Commas")
    assert ja(team).turn is None
    assert (results(team), team.holder()) == (["done", "done"], "dyspozytor")


def test_work_behind_a_refused_hand_over_is_named_and_checked_after_the_repair(handed):
    team, session = handed
    hand_over(session, "TODO\n", to="korektor")
    session.write("raporty/2.md", "Corrected\n")
    hand_over(session, "TODO\n", subject="[KO] Commas")
    team.dispatch()
    assert team.holder() == "krytyk" and "not checked yet" in notices(team)[-1]
    hand_over(session)
    team.dispatch()
    assert [(turn.role, turn.state) for turn in team.turns()] == [("krytyk", "done"), ("korektor", "done")]
