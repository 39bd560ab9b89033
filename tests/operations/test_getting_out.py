"""Retrying, cancelling and sending back do the same at every door."""

import pytest

from covey.mcp import author_tools
from covey.operations import author, board, chains, tasks
from covey.operations.status import status
from covey.protocol.tasks.event import Effect, Event
from tests.support.page import post, visitor
from tests.support.remedies import follow, run, stall, task_file


def on_page(team, path, **fields):
    with visitor(team) as client:
        return post(client, path, **fields)


def by_editor(team, id, state):
    task = team.task(id)
    team.write(task.path, team.read(task.path).replace(f"state: {task.state}", f"state: {state}"))


def saved(team, id, state):
    by_editor(team, id, state)
    team.ws.catch_up(thorough=True)


def committed(team, id, state):
    by_editor(team, id, state)
    team.commit("By hand")
    team.ws.transact(lambda draft: None)


RETRIES = {
    "command": lambda team, id: run(team, "task", "retry", id),
    "remedy": lambda team, id: follow(team, stall(team, id).remedy),
    "board": lambda team, id: board.move(team.ws, id, "To do"),
    "page": lambda team, id: on_page(team, f"/tasks/{id}/retry"),
    "editor": lambda team, id: saved(team, id, "open"),
    "git": lambda team, id: committed(team, id, "open"),
}


@pytest.mark.heavy
@pytest.mark.parametrize("retry", RETRIES.values(), ids=RETRIES)
def test_retrying_a_step_resumes_its_chain(make_team, tmp_path, retry):
    team = make_team({"a": f"test -e {tmp_path}/mended", "b": "true"})
    chain = chains.start(team.ws, "a,b", "Print it").chain
    team.dispatch()
    assert chains.show(team.ws, chain.id).state == "stopped"
    (tmp_path / "mended").touch()
    retry(team, chain.task)
    team.dispatch()
    assert chains.show(team.ws, chain.id).state == "finished" and status(team.ws).needs == []
    assert [turn.role for turn in team.turns()] == ["a", "a", "b"]


def family(state):
    return (
        task_file("root", state=state, wait="mail:1", key="github:o/r#1")
        | task_file("kid1", parent="root", state="done")
        | task_file("kid2", parent="root", state="failed")
        | task_file("deep", parent="kid1")
        | task_file("last", parent="deep", state="blocked", wait="autor")
        | task_file("else")
    )


def close_issue(team):
    author.receive(team.ws, [Event(id="e1", key="github:o/r#1", effect=Effect.CANCEL)])


CANCELS = {
    "command": ("blocked", lambda team: tasks.cancel(team.ws, "root")),
    "command, when done": ("done", lambda team: tasks.cancel(team.ws, "root")),
    "board": ("blocked", lambda team: board.move(team.ws, "root", "Cancelled")),
    "editor": ("blocked", lambda team: saved(team, "root", "cancelled")),
    "git": ("blocked", lambda team: committed(team, "root", "cancelled")),
    "closed issue": ("blocked", close_issue),
    "closed issue, when done": ("done", close_issue),
    "closed issue, when failed": ("failed", close_issue),
}


@pytest.mark.parametrize(("state", "cancel"), CANCELS.values(), ids=CANCELS)
def test_cancelling_a_task_cancels_what_it_delegated(make_team, state, cancel):
    team = make_team({"a": "true"}, files=family(state))
    team.add()
    cancel(team)
    assert team.task("root").state == ("done" if state == "done" else "cancelled")
    assert [team.task(id).state for id in ("kid2", "deep", "last")] == ["cancelled"] * 3
    assert [team.task(id).state for id in ("kid1", "else")] == ["done", "open"]


def test_delegated_work_that_is_retried_alone_stays_open(make_team):
    team = make_team({"a": "true"}, files=family("blocked"))
    assert "deep" in on_page(team, "/tasks/root/cancel")
    tasks.retry(team.ws, "deep")
    team.write("notes.md", "Mine\n")
    team.commit("Something else")
    team.dispatch()
    assert team.task("deep").state == "done"


SENDINGS = {
    "page": lambda team, task: on_page(team, f"/turns/{task.turn}/answer", text="ok"),
    "command": lambda team, task: run(team, "answer", task.id, "yes", "--send-back"),
    "mcp": lambda team, task: author_tools.AnswerTool(task.id, "tak").run(team.ws),
    "retry": lambda team, task: tasks.retry(team.ws, task.id),
}


@pytest.mark.parametrize("send_back", SENDINGS.values(), ids=SENDINGS)
def test_only_an_approval_lands_work(make_team, send_back):
    team = make_team({"a": "mkdir -p out; echo x > out/x"})
    id = team.add(approval=True)
    team.dispatch()
    send_back(team, team.task(id))
    assert team.task(id).state == "open"
    team.dispatch()
    assert team.task(id).wait == "approval" and not (team.root / "out").exists()
    assert "has landed" in run(team, "answer", id, "yes")[1] and team.read("out/x") == "x\n"
