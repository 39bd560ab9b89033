"""What only a managed turn meets at its end: a repair from scratch, a wait, a crash."""

import errno
import re
import time
from functools import partial

import pytest

from covey.engine.turns import landing
from covey.engine.turns.managed.stopwatch import Stopwatch
from covey.engine.turns.managed.work_tree import WorkTree
from covey.errors import Refused
from covey.operations import author, save
from covey.protocol.tasks.task import Task
from tests.support.attached import KRYTYK, NO_TODO, ja, verb
from tests.support.model_server import ModelServer, call
from tests.support.team import until

pytestmark = pytest.mark.slow


def test_a_command_repairs_from_a_clean_tree_and_can_read_the_refused_version(make_team, tmp_path):
    role = f"""
        cat > {tmp_path}/brief; echo line >> out/log.md; mkdir -p out/cache; echo x >> out/cache/runs
        if folder=$(grep -o '/[^ ]*/refused-[^ ]*' {tmp_path}/brief); then
            cat out/cache/runs "$folder/out/draft.md" > {tmp_path}/seen
        else echo TODO > out/draft.md; covey task add Unwanted; fi"""
    team = make_team({"a": role}, files=NO_TODO | {"out/log.md": "start\n", ".gitignore": "cache/\n"})
    team.add("Wanted")
    team.dispatch()
    assert team.read("out/log.md") == "start\nline\n" and not (team.root / "out/draft.md").exists()
    assert (tmp_path / "seen").read_text() == "x\nTODO\n" and [t.title for t in team.records(Task)] == ["Wanted"]
    ref = re.search(r"refs/covey/[\w/-]+", (tmp_path / "brief").read_text())[0]
    assert team.git("show", f"{ref}:out/draft.md") == "TODO"


def test_a_models_question_arrives_after_its_last_repair_and_the_next_run_has_the_work(make_team):
    done = call("done", summary="Finished")
    steps = [call("write_file", path="out/a.md", content="TODO\n"), done, done, call("ask", question="May I add it?")]
    with ModelServer(*steps) as server:
        model = {"runtime": "openai", "model": "gpt-6.2-sol", "base_url": server.url, "sandbox": False}
        team = make_team({"a": model}, files=NO_TODO)
        id = team.add()
        team.dispatch()
        assert (team.task(id).state, team.task(id).reason) == ("blocked", "May I add it?")
        author.answer(team.ws, id, "You may.")
        server.play(call("read_file", path="out/a.md"), call("write_file", path="out/a.md", content="Fine\n"), done)
        team.dispatch()
    assert "out/a.md:TODO" in server.requests[-3].text and "in your work tree already" in server.requests[-3].text
    assert (team.task(id).state, team.read("out/a.md")) == ("done", "Fine\n")


def test_a_change_to_the_check_needs_approval_after_a_continuation_too(make_team):
    weaken = call("write_file", path="Makefile", content="test:\n\t-true\n")
    with ModelServer(weaken, call("done", summary="Finished")) as server:
        model = {"runtime": "openai", "model": "gpt-6.2-sol", "base_url": server.url, "sandbox": False}
        model |= {"max_turns": 1, "writes": ["Makefile"]}
        team = make_team({"a": model}, config="checks: ['make test #']", files={"Makefile": "test:\n\ttrue\n"})
        team.add()
        team.dispatch()
    assert ([turn.state for turn in team.turns()], team.read("Makefile")) == (
        ["continued", "proposed"],
        "test:\n\ttrue\n",
    )


def test_a_run_on_another_machine_is_told_that_the_kept_work_is_not_there(make_team, tmp_path):
    brief = tmp_path / "brief"
    role = f"mkdir out; [ -e {brief} ] || {{ echo TODO > out/a; covey ask Why; }}; cat > {brief}"
    team = make_team({"a": role}, files=NO_TODO, remote=True)
    id = team.add()
    team.dispatch()
    other = team.clone("other")
    author.answer(other.ws, id, "Because")
    other.dispatch()
    assert "on another machine" in brief.read_text() and "out/a:TODO" in brief.read_text()


@pytest.mark.heavy
@pytest.mark.parametrize("step", ["collect", "check", "keep"])
def test_a_full_disk_that_outlasts_the_timeout_does_not_fail_finished_work(make_team, monkeypatch, step):
    team = make_team({"a": {"command": "mkdir out; echo a > out/a", "timeout": "5s"}}, files=NO_TODO)
    real, waited = getattr(WorkTree, step), []

    def full(bench, *args, **options):
        if len(waited) == 2:
            return real(bench, *args, **options)
        waited.append(3600)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(
        "covey.engine.turns.managed.runtime_host.Stopwatch", partial(Stopwatch, lambda: time.monotonic() + sum(waited))
    )
    monkeypatch.setattr(WorkTree, step, full)
    id = team.add()
    team.dispatch()
    assert (team.task(id).state, team.read("out/a")) == ("done", "a\n")


@pytest.mark.heavy
@pytest.mark.parametrize(("banned", "runs"), [("other", 1), ("first", 2)])
def test_a_result_left_by_a_crash_is_checked_against_what_has_changed_since(make_team, tmp_path, banned, runs):
    lock = '"$COVEY_WORKSPACE/.git/index.lock"'
    role = f"mkdir out; if [ -e {tmp_path}/runs ]; then echo second; else touch {lock}; echo first; fi > out/a"
    check = {"scripts/checks/words": '#!/bin/sh\n! grep -Hf banned "$@"\n', "banned": "nothing\n"}
    team = make_team({"a": f"{role}; echo >> {tmp_path}/runs"}, files=check)
    id = team.add()
    child = team.start("dispatch")
    until(lambda: team.turns() and landing.left_behind(team.ws, team.turns()[0])[0])
    child.kill()
    child.wait()
    (team.root / ".git/index.lock").unlink()
    team.write("banned", f"{banned}\n")
    team.commit("Ban a word")
    team.git("gc", "-q", "--prune=now")
    team.dispatch()
    assert (team.task(id).state, len((tmp_path / "runs").read_text())) == ("done", runs)
    assert team.read("out/a") == ("first\n" if runs == 1 else "second\n")


@pytest.mark.parametrize("path", ["scripts/checks/todo", "scripts/checks/new", "covey.yaml"])
@pytest.mark.parametrize("role", ["", "a"])
def test_check_uses_the_scripts_and_settings_that_the_author_has_saved(make_team, path, role):
    team = make_team({"a": "true"}, files=NO_TODO)
    team.write("out/a.md", "Fine\n")
    head = team.head()
    if path == "covey.yaml":
        team.append(path, "checks: ['echo no; false']\n")
    else:
        team.write(path, "#!/bin/sh\necho no; false\n")
    assert [finding.text for finding in save.check(team.ws, role=role).findings] == ["no"]
    assert team.head() == head and not team.git("for-each-ref", "refs/covey/held/author-*")


def test_check_uses_a_script_that_the_author_has_committed_and_not_pushed(make_team):
    team = make_team({"a": "true"}, files=NO_TODO, remote=True)
    team.write("scripts/checks/todo", "#!/bin/sh\necho no; false\n")
    team.commit("Stricter")
    team.write("out/a.md", "Fine\n")
    assert [finding.text for finding in save.check(team.ws).findings] == ["no"]


def test_save_uses_the_settings_that_the_author_has_saved(make_team, monkeypatch):
    monkeypatch.setenv("SHOP_LOGIN", "invented-4711-value")
    team = make_team({"a": "true"})
    team.append("covey.yaml", "secrets: [SHOP_LOGIN]\n")
    team.write("notes.md", "invented-4711-value\n")
    with pytest.raises(Refused, match=r"notes\.md"):
        save.save(team.ws, [str(team.root / "notes.md")])


def test_check_in_a_turn_says_what_done_would_say(make_team):
    team = make_team({"krytyk": KRYTYK | {"sandbox": False}}, files=NO_TODO)
    team.write("tasks/read.md", "---\nrole: krytyk\nexpect: [raporty/1.md]\n---\nRead\n")
    ja(team, "krytyk")
    team.write("raporty/2.md", "TODO\n")
    said = verb(team, "check").text
    assert "raporty/2.md:TODO" in said and "must hand in raporty/1.md" in said and said in verb(team, "done").text
