"""Work that lands only with the author's yes."""

from itertools import product

import pytest

from covey.actor import Actor
from covey.errors import BadInput, NotYourTurn
from covey.operations import author, log, tasks
from covey.protocol.tasks.task import Task
from tests.support.model_server import ModelServer, call
from tests.support.team import role_file
from tests.support.waiting import ATTACHED, act, api_role, begin, needs, parked

WRITER = {"command": "mkdir -p out; echo draft >> out/x", "approval": True}


def landed(team, path="out/x"):
    team.ws.refresh()
    with team.ws.read() as snapshot:
        return snapshot.read(path)


def proposed(make_team, others=None, **more):
    team = make_team({"a": WRITER} | (others or {}), **more)
    id = team.add()
    team.dispatch()
    assert (team.task(id).state, team.task(id).wait, landed(team)) == ("blocked", "approval", None)
    return team, id


def test_the_exact_diff_is_read_and_approved_in_another_clone(make_team):
    script = (
        "rm out/old; printf 'a\\r\\n\\0' > out/x; echo true > 'out/żółw 1'; chmod +x out/ż*; covey done Tidy --next b"
    )
    team = make_team({"a": script, "b": "true"}, files={"out/old": "old\n"}, remote=True)
    id = team.add(approval=True)
    team.dispatch()
    other = team.clone("other")
    turn = other.task(id).turn
    assert needs(other)[0].kind == "approval" and landed(other) is None and landed(other, "out/old")
    assert "-old" in log.detail(other.ws, turn).diff
    assert "has landed" in other.covey("approve", turn).stderr
    assert (landed(team), landed(team, "out/old"), team.task(id).state) == (b"a\r\n\0", None, "done")
    assert other.git("ls-tree", "main", "out/żółw 1").startswith("100755")
    assert (other.subjects()[-1], other.holder(), other.git("status", "--porcelain")) == ("[A] Tidy", "b", "")
    assert "shelf" not in other.git("ls-files")


def test_an_approval_of_an_earlier_diff_does_not_count(make_team):
    team, id = proposed(make_team)
    first = team.task(id).turn
    author.answer(team.ws, id, "Yes, but longer")
    team.dispatch()
    with pytest.raises(BadInput, match="has changed since"):
        author.approve(team.ws, first)
    assert landed(team) is None
    author.answer(team.ws, id, "Yes!")
    assert landed(team) == b"draft\ndraft\n"


def test_a_line_in_the_inbox_approves(make_team):
    team, id = proposed(make_team)
    team.append("SKRZYNKA.md", f"- {id[:4]}: Tak.\n")
    team.dispatch()
    assert (landed(team), team.task(id).state, len(team.turns())) == (b"draft\n", "done", 1)


def test_an_approval_by_inbox_spares_an_uncommitted_file_and_stops_nothing(make_team):
    team, id = proposed(make_team, {"b": "true"})
    team.write("out/x", "mine\n")
    other = team.add(role="b")
    team.append("SKRZYNKA.md", f"- {id}: yes\n")
    team.dispatch()
    assert (team.read("out/x"), team.task(other).state) == ("mine\n", "done")
    assert [need.kind for need in needs(team)] == ["approval", "notice"] and "out/x" in needs(team)[1].text


def test_a_diff_that_no_longer_fits_goes_back_and_needs_a_new_approval(make_team):
    steps = call("write_file", path="out/x", content="A\n"), call("ask", question="Good?", approval=True)
    with ModelServer(*steps, call("write_file", path="out/x", content="B\n"), call("done", summary="Fitted")) as server:
        team = make_team({"a": api_role(server)})
        id = team.add()
        team.dispatch()
        team.write("out/x", "mine\n")
        team.commit("My own")
        assert author.approve(team.ws, id).state == "open"
        team.dispatch()
    assert (team.task(id).wait, landed(team)) == ("approval", b"mine\n")


def test_a_role_that_asks_before_it_acts_goes_on_with_the_yes(make_team):
    team = make_team({"a": ATTACHED})
    id = parked(team, verb="ask", question="May I refund it?", approval=True)
    author.approve(team.ws, id)
    assert "autor: Approved: May I refund it?" in begin(team)


def test_a_blocked_turn_lands_nothing_and_its_work_is_proposed_later(make_team):
    script = "test -f out/x && exit; mkdir out; echo half > out/x; covey block k"
    team = make_team({"a": WRITER | {"command": script}})
    id = team.add()
    team.dispatch()
    assert (team.task(id).wait, landed(team)) == ("k", None)
    author.event(team.ws, "k")
    team.dispatch()
    assert landed(team) is None
    author.approve(team.ws, id)
    assert landed(team) == b"half\n"


def test_an_attached_role_s_work_waits_through_a_block_and_lands_whole(make_team):
    team = make_team({"a": ATTACHED | {"approval": True}})
    id = team.add()
    begin(team)
    team.write("out/x", "first\n")
    act(team, "block", key="k")
    author.event(team.ws, "k")
    begin(team)
    team.write("out/y", "second\n")
    act(team, "done", summary="Both")
    assert (landed(team), landed(team, "out/y")) == (None, None)
    author.approve(team.ws, id)
    assert (landed(team), landed(team, "out/y"), team.git("status", "--porcelain")) == (b"first\n", b"second\n", "")


def test_an_attached_role_s_own_commit_does_not_finish_a_task_that_needs_approval(make_team):
    team = make_team({"a": ATTACHED | {"approval": True}})
    id = team.add()
    begin(team)
    team.write("out/y", "committed\n")
    team.commit("[A] A part")
    team.write("out/x", "the rest\n")
    act(team, "done", summary="Both")
    assert (team.task(id).state, team.task(id).wait, landed(team)) == ("blocked", "approval", None)


def test_an_event_during_the_wait_approves_nothing_and_is_not_lost(make_team):
    team = make_team({"a": WRITER})
    author.event(team.ws, "k", "Help", role="a")
    team.dispatch()
    for key in ("k", "approval"):
        author.event(team.ws, key, "yes", role="a")
    (task,) = team.records(Task)
    assert (task.state, landed(team)) == ("blocked", None)
    author.approve(team.ws, task.id)
    team.dispatch()
    assert team.records(Task)[1].follows == task.id and "> yes" in team.turns()[1].order


def test_no_role_approves_by_command_verb_inbox_or_task_file(make_team):
    team, id = proposed(make_team)
    script = f"""covey approve {id}; echo "exit $?"; covey say "{id}: yes"; echo "- {id}: ok" >> SKRZYNKA.md
        sed -i.bak 's/^state: blocked/state: done/; /^approval:/d' tasks/*/{id}*.md; rm tasks/*/*.bak"""
    team.write("roles/b.md", role_file({"command": script, "writes": ["SKRZYNKA.md", "tasks/**"]}))
    team.add(role="b")
    team.dispatch()
    task, turn = team.task(id), team.turns()[1]
    assert turn.state == "done" and "exit 3" in turn.report and task.path in turn.report
    assert (task.state, task.wait, landed(team)) == ("blocked", "approval", None)
    assert "b: yes" in task.log and "b: ok" in task.log


def test_a_role_s_environment_is_never_the_author_s(make_team, monkeypatch):
    team, id = proposed(make_team)
    attempts = [(author.approve, id), (author.answer, id, "yes"), (author.say, f"{id}: yes")]
    for variable, (operation, *arguments) in product(("COVEY_ROLE", "COVEY_CHANNEL"), attempts):
        with monkeypatch.context() as patch, pytest.raises(NotYourTurn):
            patch.setattr(team.ws, "actor", Actor.from_environment({variable: "b"}))
            operation(team.ws, *arguments)
    assert landed(team) is None


def test_a_role_s_entry_in_approved_work_approves_nothing_else(make_team):
    team, id = proposed(make_team)
    team.write("roles/b.md", role_file({"command": f"echo '- {id}: yes' >> SKRZYNKA.md", "writes": ["SKRZYNKA.md"]}))
    other = team.add(role="b", approval=True)
    team.dispatch()
    author.approve(team.ws, other)
    assert f"{id}: yes" in team.read("SKRZYNKA.md") and landed(team) is None


def test_a_retry_is_no_way_around_an_approval_that_was_asked_for(make_team):
    team = make_team({"a": "test -f out/x && exit; mkdir out; touch out/x; covey ask Good? --approval"})
    id = team.add()
    team.dispatch()
    tasks.retry(team.ws, id)
    team.dispatch()
    assert (team.task(id).state, team.task(id).wait, landed(team)) == ("blocked", "approval", None)
