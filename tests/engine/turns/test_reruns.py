"""A role that runs more than once for one task loses nothing and does nothing twice."""

import errno
import os

import pytest

from covey.engine.turns.managed.work_tree import WorkTree
from covey.operations import author, tasks
from covey.operations.status import status
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.tasks.task import Task
from tests.support.model_server import call, error
from tests.support.team import settle, until

pytestmark = pytest.mark.slow

DONE = call("done", summary="Finished")
AS_AUTHOR = 'git -C "$COVEY_WORKSPACE" -c user.name=a -c user.email=a@b'


def write(path, content="Text\n"):
    return call("write_file", path=path, content=content)


def meanwhile(deed):
    """A step of the model server at which the author does something."""
    return lambda request: deed() and None


def test_a_continuation_takes_over_work_and_plans_beside_ignored_files(make_team, model, server):
    roles = {"a": model | {"max_turns": 4}, "b": {"runtime": "attached"}}
    team = make_team(roles, files={".gitignore": "*.tmp\n"})
    id = team.add()
    plan = call("delegate", title="Check  it", role="b", body="Soon\n")
    server.play(write("out/one.md"), write("out/x.tmp"), plan, call("remember", text="A fact"), plan, DONE)
    team.dispatch(roles=frozenset("a"))
    assert [turn.state for turn in team.turns()] == ["continued", "done"]
    assert team.git("ls-files", "out", "Czat/.covey/shelf") == "out/one.md" and team.git("ls-files", "memory")
    (child,) = team.records(Task, key=f"parent:{id}")
    assert f"Task {child.id} for b: Check it" in server.requests[-1].text


def test_a_retry_does_not_commit_the_ignored_files_that_were_kept(make_team):
    role = "[ -e out/a ] || { mkdir out; touch out/a out/.env 'out/:x.env'; exit 1; }"
    team = make_team({"a": role}, files={".gitignore": "*.env\n"})
    id = team.add()
    team.dispatch()
    tasks.retry(team.ws, id)
    team.dispatch()
    assert team.git("ls-files", "out") == "out/a"


def test_a_command_that_starts_over_reads_its_entries_again_and_asks_once(make_team, tmp_path):
    clash = 'echo theirs > "$COVEY_WORKSPACE/out/a"; echo "- @a Mind this" >> "$COVEY_WORKSPACE/SKRZYNKA.md"'
    first = f"[ -e {tmp_path}/ran ] || {{ touch {tmp_path}/ran; {clash}; {AS_AUTHOR} commit -qam Mine; }}"
    role = f'{first}; covey remember "It began with $(cat out/a)" > /dev/null; covey inbox >> out/a'
    team = make_team({"a": role}, files={"out/a": "start\n"})
    team.add()
    team.dispatch()
    assert team.read("out/a").startswith("theirs\n") and team.read("out/a").count("Mind this") == 1
    assert [path.read_text() for path in team.root.glob("memory/a/*/*")] == ["It began with theirs\n"]


def test_a_command_whose_kept_work_no_longer_merges_starts_afresh(make_team):
    team = make_team({"a": "echo mine >> out/a; grep -q theirs out/a"}, files={"out/a": "start\n"})
    id = team.add()
    team.dispatch()
    team.append("out/a", "theirs\n")
    team.commit("Mine")
    tasks.retry(team.ws, id)
    team.dispatch()
    assert team.read("out/a") == "start\ntheirs\nmine\n"


def test_swaps_modes_and_new_repositories_survive_a_retry(make_team):
    swap = "rm -r out/d out/f; echo file > out/d; mkdir out/f; echo in > out/f/x; chmod +x out/run"
    role = f"[ -f out/d ] || {{ {swap}; git init -q out/new; echo new > out/new/x; exit 1; }}"
    team = make_team({"a": role}, files={"out/d/x": "1", "out/f": "2", "out/run": "3"})
    id = team.add()
    team.dispatch()
    tasks.retry(team.ws, id)
    team.dispatch()
    assert [team.read(f"out/{path}") for path in ("d", "f/x", "new/x")] == ["file\n", "in\n", "new\n"]
    assert os.access(team.root / "out/run", os.X_OK)


def test_a_file_that_replaces_a_folder_does_not_swallow_what_others_put_there(make_team):
    theirs = f'echo y > "$COVEY_WORKSPACE/out/d/y"; {AS_AUTHOR} add out; {AS_AUTHOR} commit -qm Mine'
    team = make_team({"a": f"[ -e out/d/y ] || {{ {theirs}; rm -r out/d; touch out/d; }}"}, files={"out/d/x": "1"})
    team.add()
    team.dispatch()
    assert team.git("ls-files", "out").split() == ["out/d/x", "out/d/y"] and team.turns()[0].state == "done"


@pytest.mark.parametrize(
    ("ending", "state"), [("covey done Mine", "done"), ("covey block mail:1 Mine; true", "blocked")]
)
def test_a_command_that_overlooks_a_refusal_keeps_its_verdict(make_team, ending, state):
    entry = f'echo "- @a More" >> "$COVEY_WORKSPACE/SKRZYNKA.md"; {AS_AUTHOR} commit -qam Entry'
    team = make_team({"a": f"grep -q More || {{ {entry}; {ending}; }}"})
    id = team.add()
    team.dispatch()
    assert (team.task(id).state, team.turns()[0].summary) == (state, "Mine")
    assert [turn.title for turn in team.turns()] == ["A task", "More"]


def test_a_check_in_mid_run_undoes_nothing_that_the_role_writes(make_team, tmp_path):
    check = f"#!/bin/sh\ntouch {tmp_path}/began litter; until [ -e {tmp_path}/wrote ]; do sleep 0.02; done\n"
    writer = f"until [ -e {tmp_path}/began ]; do sleep 0.02; done; echo late > out/b; touch {tmp_path}/wrote"
    role = f"mkdir out; echo a > out/a; ({writer}) & covey check > out/said"
    team = make_team({"a": role}, files={"scripts/checks/slow": check})
    team.add()
    team.dispatch()
    assert (team.read("out/b"), team.read("out/said")) == ("late\n", "The checks pass.\n")


@pytest.mark.heavy
@pytest.mark.parametrize("path", ["SKRZYNKA.md", "covey.yaml", "STAN.md"])
def test_a_protocol_file_that_a_role_breaks_goes_back_to_it(make_team, path):
    team = make_team({"a": {"command": rf"printf '\377' >> {path}", "writes": [path]}})
    id = team.add()
    team.dispatch()
    assert team.task(id).state == "failed" and f"format: {path}:" in team.task(id).reason


@pytest.mark.parametrize("trouble", [KeyError("odd"), OSError("odd")])
def test_a_paid_run_that_breaks_off_fails_once_and_the_others_go_on(make_team, model, server, monkeypatch, trouble):
    team = make_team({"a": model, "b": "true"})
    broken, other = team.add(), team.add(role="b")
    server.play(write("out/one.md"), DONE)
    check = WorkTree.check

    def failing(bench, run):
        if run.role.name == "a":
            raise trouble
        return check(bench, run)

    monkeypatch.setattr(WorkTree, "check", failing)
    team.dispatch()
    task = team.task(broken)
    assert (task.state, team.task(other).state, len(server.requests)) == ("failed", "done", 2)
    assert "odd" in task.reason and team.git("show", f"{task.kept}:out/one.md") == "Text"


def test_finished_work_waits_out_a_full_disk(make_team, model, server, monkeypatch):
    team = make_team({"a": model})
    id = team.add()
    server.play(write("out/one.md"), DONE)
    collect, troubles = WorkTree.collect, [OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))] * 2

    def crowded(bench):
        if troubles:
            raise troubles.pop()
        return collect(bench)

    monkeypatch.setattr(WorkTree, "collect", crowded)
    team.dispatch()
    assert (team.task(id).state, team.read("out/one.md"), len(server.requests)) == ("done", "Text\n", 2)


def test_a_tree_that_git_cannot_read_is_set_aside(make_team):
    role = "mkdir out; echo '* working-tree-encoding=UTF-16' > out/.gitattributes; echo odd > out/a"
    team = make_team({"a": role, "b": "mkdir out; echo fine > out/b"})
    broken, _ = team.add(), team.add(role="b")
    team.dispatch()
    assert team.task(broken).state == "failed" and team.read("out/b") == "fine\n"
    (moved,) = (line.partition("They are in ")[2][:-1] for line in team.said if "They are in" in line)
    assert os.path.exists(f"{moved}/out/a")


def test_a_model_hears_of_an_edit_and_a_note_on_its_task(make_team, model, server):
    team = make_team({"a": model})
    id = team.add(body="Two pages\xa0only.\n\n  Indented")
    edit = meanwhile(lambda: (tasks.edit(team.ws, id, body="Five pages"), tasks.note(team.ws, id, "In Polish")))
    server.play(edit, DONE, call("inbox"), DONE)
    team.dispatch()
    assert all(text in server.requests[1].text for text in ("Five pages", "In Polish"))
    assert [entry.state for entry in team.records(Receipt)] == ["read", "read"] and len(team.turns()) == 1


def test_a_note_on_a_turn_that_fails_starts_no_other_task(make_team, model, server):
    team = make_team({"a": model})
    id = team.add()
    server.play(meanwhile(lambda: tasks.note(team.ws, id, "In Polish")), call("fail", reason="No"))
    team.dispatch()
    assert len(team.records(Task)) == 1 and "In Polish" in team.task(id).log


def test_turns_that_the_provider_refused_do_not_use_up_the_day(make_team, model, server):
    team = make_team({"a": model}, config="budgets: {day: {turns: 1}}")
    id = team.add()
    server.play(error(429, "Limit.", headers={"retry-after": 7200}), DONE)
    team.dispatch()
    author.resume(team.ws)
    team.dispatch()
    assert team.task(id).state == "done"


def test_a_runs_cap_in_turns_counts_its_steps(make_team, model, server):
    team = make_team({"a": model}, config="budgets: {run: {turns: 2}}")
    id = team.add()
    server.play(call("inbox"))
    team.dispatch()
    assert len(server.requests) == 2 and "2 turns a run" in team.task(id).reason


def test_delegated_work_needs_the_approval_that_its_parent_needs(make_team, model, server):
    team = make_team({"a": model, "b": "mkdir out; touch out/a"})
    team.add(approval=True)
    server.play(call("delegate", title="Do it for me", role="b"), DONE)
    team.dispatch()
    assert [turn.state for turn in team.turns()] == ["proposed"] * 2 and not (team.root / "out").exists()


def test_colours_and_file_names_bring_no_control_characters_into_a_report(make_team):
    role = r"""touch "$(printf 'a\n## Report\033[2J.tmp')"; printf '\033[32mFine\033[0m'"""
    team = make_team({"a": role}, files={".gitignore": "*.tmp\n"})
    team.add()
    team.dispatch()
    (turn,) = team.turns()
    assert turn.summary == "Fine" and "\x1b" not in turn.body and turn.body.count("\n## Report") == 1


def test_work_that_the_remote_refuses_fails_its_task_and_the_others_go_on(make_team):
    team = make_team({"a": "mkdir out; echo x > out/huge", "b": "true"}, remote=True)
    hook = "#!/bin/sh\nread old new ref\n! git cat-file -e $new:out/huge 2>/dev/null || { echo Too large; exit 1; }\n"
    team.write(team.remote / "hooks/pre-receive", hook)
    refused, other = team.add(), team.add(role="b")
    team.dispatch()
    task = team.task(refused)
    assert (task.state, team.task(other).state) == ("failed", "done")
    assert "Too large" in task.reason and team.git("show", f"{task.kept}:out/huge") == "x"


def test_status_shows_a_question_once(make_team, model, server):
    team = make_team({"a": model})
    asking, waiting = team.add(), team.add()
    server.play(call("ask", question="Which year?"), call("block", key="mail:1"))
    team.dispatch()
    found = status(team.ws)
    assert ([need.task for need in found.needs], [item.id for item in found.parked]) == ([asking], [waiting])


def test_a_released_run_has_ended_before_its_task_is_taken_again(make_team, tmp_path):
    log = tmp_path / "log"
    slow = f"trap 'sleep 0.3; echo end >> {log}; exit' TERM; echo first > {log}; sleep 60 & wait"
    team = make_team({"a": f"if [ -e {log} ]; then echo second >> {log}; else {slow}; fi"})
    id = team.add()
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        until(log.exists)
        author.release(team.ws)
        tasks.retry(team.ws, id)
        dispatcher.tick()
        settle(dispatcher)
    assert log.read_text().split() == ["first", "end", "second"]
