"""A managed turn from claim to commit, with command roles."""

import os
import signal
import unicodedata

import psutil
import pytest

from covey.operations import author, tasks
from covey.protocol.alerts.notice import Notice
from covey.protocol.tasks.task import Task
from tests.support.team import settle, until

WRITE = "mkdir -p out; echo $COVEY_TASK >> out/log.txt; echo Logged"


def test_the_keyboard_commit_comes_before_the_role_starts(make_team):
    shared = 'git -C "$COVEY_WORKSPACE"'
    look = f"{shared} show main:STAN.md > out/stan; {shared} log -1 --format=%s > out/last"
    team = make_team({"krytyk": f"mkdir out; {look}; cat > out/brief"})
    team.add("Read chapter 3", body="Mind the dates.")
    team.dispatch()
    assert "Klawiatura: krytyk" in team.read("out/stan")
    assert team.read("out/last") == "[dyspozytor] już — krytyk: Read chapter 3\n"
    assert all(part in team.read("out/brief") for part in ("Do the work.", "już — krytyk", "Mind the dates."))


def test_one_commit_carries_work_report_task_and_keyboard(make_team):
    team = make_team({"krytyk": {"command": WRITE, "tag": "KR"}})
    id = team.add()
    team.dispatch()
    (turn,), task = team.turns(), team.task(id)
    assert team.subjects()[-1] == "[KR] Logged"
    assert set(team.git("show", "--name-only", "--format=").splitlines()) == {
        "out/log.txt",
        "STAN.md",
        turn.path,
        task.path,
    }
    assert f"Covey-Role: krytyk\nCovey-Turn: {turn.id}\nCovey-Task: {id}" in team.git(
        "log", "-1", "--format=%(trailers)"
    )
    assert (task.state, team.holder(), team.git("status", "--porcelain")) == ("done", "dyspozytor", "")
    assert team.read("STAN.md").endswith("\n\nThe author's prose.\n")


def test_tasks_run_by_priority_then_age_and_after_their_dependencies(make_team):
    team = make_team({"a": WRITE, "b": WRITE})
    slow = team.add(priority=9)
    dependent = team.add(priority=1, after=[slow[:5]], role="b")
    first, second, urgent = team.add(role="b"), team.add(), team.add(priority=2)
    team.dispatch()
    assert team.read("out/log.txt").split() == [urgent, first, second, slow, dependent]


@pytest.mark.heavy
def test_25_hand_offs_finish_with_no_file_event(make_team):
    play = "mkdir -p out; echo $COVEY_ROLE >> out/log; [ $(wc -l < out/log) -gt 25 ] || covey done --next"
    team = make_team({"a": f"{play} b", "b": f"{play} a"})
    team.add()
    team.dispatch()
    assert team.read("out/log").split() == ["a", "b"] * 13


def test_an_idle_team_makes_no_commit(make_team):
    team = make_team({"a": "covey block mail:1", "b": "true"})
    team.add(), team.add(role="b")
    team.dispatch()
    head = team.head()
    with team.dispatcher() as dispatcher:
        for _ in range(50):
            team.clock.advance(hours=1)
            dispatcher.tick()
    assert (team.head(), len(team.turns())) == (head, 2)


@pytest.mark.heavy
@pytest.mark.parametrize(
    "deed",
    [
        "echo mine > kanon.md",
        "rm kanon.md",
        "mkdir out; mv kanon.md out/",
        "mkdir out; ln -s /etc/passwd out/link",
        "echo 'Klawiatura: a' > STAN.md",
        "echo 'writes: [x]' >> roles/a.md",
        "mkdir tasks; echo '# Mine' > tasks/mine.md",
        "git init -q out/inner; cd out/inner; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m x",
    ],
)
def test_a_forbidden_write_never_reaches_the_branch(make_team, deed):
    team = make_team({"a": f"({deed}) 2>/dev/null; true"}, files={"kanon.md": "Facts\n"})
    start, id = team.head(), team.add()
    team.dispatch()
    task, (turn,) = team.task(id), team.turns()
    assert task.state == "failed" and "permissions" in task.reason
    assert set(team.git("log", "--name-only", "--format=", f"{start}..main").split()) == {
        "STAN.md",
        task.path,
        turn.path,
    }
    assert team.git("show", "--name-only", "--format=", task.kept)
    assert team.holder() == "dyspozytor"


def test_findings_go_back_for_a_repair(make_team):
    check = '#!/bin/sh\n! grep -H TODO "$@"\n'
    role = "mkdir -p out; if grep -q 'out/a.md:TODO'; then echo fine; else echo TODO; fi > out/a.md"
    team = make_team({"a": role}, files={"scripts/checks/todo": check})
    team.add()
    team.dispatch()
    assert team.read("out/a.md") == "fine\n"
    assert team.turns()[0].refusals == ("todo",)


def test_what_a_check_writes_outside_the_changed_files_does_not_land(make_team):
    team = make_team({"a": WRITE}, files={"scripts/checks/messy": "#!/bin/sh\necho x >> STAN.md; touch out/litter\n"})
    ids = [team.add(), team.add()]
    team.dispatch()
    assert (team.git("ls-files", "out"), team.read("out/log.txt").split()) == ("out/log.txt", ids)
    assert team.read("STAN.md").endswith("The author's prose.\n")


def test_failed_work_is_kept_and_a_retry_resumes_from_it(make_team):
    team = make_team({"a": "mkdir -p out; echo half >> out/a.md; [ $(wc -l < out/a.md) = 2 ]"}, remote=True)
    id = team.add()
    team.dispatch()
    task = team.task(id)
    assert task.state == "failed" and team.git("show", f"{task.kept}:out/a.md") == "half"
    assert "covey" not in team.git("ls-remote", "origin") and not (team.root / "out").exists()
    tasks.retry(team.ws, id)
    team.dispatch()
    assert team.read("out/a.md") == "half\nhalf\n"


@pytest.mark.heavy
def test_a_timeout_ends_the_processes_and_fails_the_task(make_team, tmp_path):
    pid = tmp_path / "pid"
    team = make_team(
        {"a": {"command": f"mkdir out; echo x > out/a; sleep 60 & echo $! > {pid}; wait", "timeout": "1s"}}
    )
    id = team.add()
    team.dispatch()
    assert "timed out" in team.task(id).reason and team.task(id).kept
    until(lambda: _is_gone(int(pid.read_text())))


def _is_gone(pid):
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_the_role_gets_a_scrubbed_environment_and_no_uncommitted_files(make_team):
    os.environ.update(ANTHROPIC_API_KEY="invented-key-123456", GRANTED="yes")
    team = make_team(
        {"a": {"command": "mkdir out; env > out/env; ls > out/ls; git status --short > out/st", "env": "GRANTED"}}
    )
    team.write("draft.md", "Private")
    team.add()
    team.dispatch()
    assert "ANTHROPIC" not in team.read("out/env") and "GRANTED=yes" in team.read("out/env")
    assert "draft.md" not in team.read("out/ls")
    assert team.read("out/st") == "?? out/\n"


def test_a_role_that_commits_by_itself_still_lands_through_the_checks(make_team):
    team = make_team({"a": f"{WRITE}; git add -A; git -c user.name=a -c user.email=a@b commit -qm Mine"})
    ids = [team.add(), team.add()]
    team.dispatch()
    assert team.read("out/log.txt").split() == ids and "Mine" not in team.subjects()


def test_role_names_and_file_names_in_any_unicode_form(make_team):
    team = make_team(
        {unicodedata.normalize("NFD", "piszący"): {"command": "echo A > 'Rozdział 1.md'", "writes": "Rozdział *.md"}}
    )
    for name in ("piszący", "PISZACY", unicodedata.normalize("NFD", "Piszący")):
        team.add(role=name)
    team.dispatch()
    assert [(turn.role, turn.state) for turn in team.turns()] == [("piszący", "done")] * 3
    assert team.read("Rozdział 1.md") == "A\n"


@pytest.mark.heavy
def test_delegation_is_limited_in_depth_and_number(make_team):
    many = "for n in 1 2 3 4 5 6 7 8 9 10 11; do covey task add part$n --role idle || echo refused $n; done"
    team = make_team({"deep": "covey task add deeper || echo refused", "wide": many, "idle": {"runtime": "attached"}})
    team.add()
    wide = team.add(role="wide")
    team.dispatch(roles=frozenset({"deep", "wide"}))
    assert [task.depth for task in team.records(Task, role="deep")] == [0, 1, 2, 3]
    assert [task.owner for task in team.records(Task, key=f"parent:{wide}")] == ["wide"] * 10
    assert {"refused", "refused 11"} <= {turn.summary for turn in team.turns()}


def test_a_failed_turn_files_nothing(make_team):
    team = make_team({"a": "covey task add more; covey remember fact; covey note 'got this far'; exit 1"})
    id = team.add()
    team.dispatch()
    assert len(team.records(Task)) == 1 and not (team.root / "memory").exists()
    assert "a: got this far" in team.task(id).log


def test_a_hand_changed_line_gives_that_role_the_turn(make_team):
    team = make_team({"a": "echo First report", "b": "mkdir out; cat > out/brief"})
    team.add()
    team.dispatch()
    team.write("STAN.md", team.read("STAN.md").replace("dyspozytor", "B"))
    team.dispatch()
    assert "Carry on" in team.read("out/brief") and "First report" in team.read("out/brief")


def test_nothing_is_handed_out_while_the_author_holds_the_keyboard(make_team):
    team = make_team({"a": "covey done First --next autor"})
    team.add(), team.add()
    team.dispatch()
    assert (len(team.turns()), team.holder()) == (1, "autor")


@pytest.mark.heavy
@pytest.mark.parametrize("how", ["line", "cancel", "pause", "release"])
def test_a_running_turn_can_be_revoked_and_its_work_is_kept(make_team, tmp_path, how):
    team = make_team({"a": f"mkdir out; echo half > out/a; touch {tmp_path}/began; sleep 60"})
    id = team.add()
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        until((tmp_path / "began").exists)
        dispatcher.pool.closed = True
        if how == "line":
            team.write("STAN.md", team.read("STAN.md").replace("Klawiatura: a", "Klawiatura: autor"))
            team.commit("Stop")
        elif how == "cancel":
            tasks.cancel(team.ws, id)
        elif how == "pause":
            author.pause(team.ws, now=True)
        else:
            author.release(team.ws)
        dispatcher.tick()
        settle(dispatcher)
    (turn,) = team.turns()
    state = {"cancel": "cancelled", "release": "blocked"}.get(how, "open")
    assert (turn.state, team.task(id).state) == ("stopped", state)
    assert team.git("show", f"{turn.kept}:out/a") == "half" and not (team.root / "out").exists()
    assert team.holder() == ("autor" if how == "line" else "dyspozytor")


@pytest.mark.heavy
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_dispatcher_cleanly(make_team, tmp_path, number):
    team = make_team({"a": f"echo $$ > {tmp_path}/p; mv {tmp_path}/p {tmp_path}/pid; sleep 60"})
    id = team.add()
    dispatcher = team.start("dispatch")
    until((tmp_path / "pid").exists)
    dispatcher.send_signal(number)
    assert "a takes turn" in dispatcher.communicate(timeout=30)[0] and dispatcher.returncode == 0
    assert (team.task(id).state, team.holder()) == ("open", "dyspozytor")
    assert _is_gone(int((tmp_path / "pid").read_text()))


def test_work_on_a_file_that_the_author_is_editing_waits_for_them(make_team):
    team = make_team({"a": "sed -i.bak s/one/ONE/ out/a.md; rm out/a.md.bak"}, files={"out/a.md": "one\n\n\n\nfive\n"})
    team.write("out/a.md", "one\n\n\n\nFIVE\n")
    id = team.add()
    team.dispatch()
    assert team.task(id).state == "failed" and team.read("out/a.md") == "one\n\n\n\nFIVE\n"
    team.commit("Mine")
    tasks.retry(team.ws, id)
    team.dispatch()
    assert team.read("out/a.md") == "ONE\n\n\n\nFIVE\n"


def test_secrets_in_a_commands_output_are_not_committed(make_team):
    os.environ["SERVICE_KEY"] = "invented-value-98765"
    team = make_team(
        {"a": {"command": 'covey note "$SERVICE_KEY"; echo $? $SERVICE_KEY', "env": "SERVICE_KEY"}},
        config="secrets: SERVICE_KEY",
    )
    team.add()
    team.dispatch()
    assert team.turns()[0].summary == "4 [secret]"
    assert "invented-value" not in team.git("log", "-p", "--all")


def test_a_summary_cannot_forge_trailers_or_the_keyboard(make_team):
    team = make_team(
        {"a": r"""covey done "$(printf 'Fine\033[2J\n\nCovey-Role: b\n---\nKlawiatura: b')" """, "b": "true"}
    )
    team.add()
    team.dispatch()
    assert team.git("log", "-1", "--format=%(trailers:key=Covey-Role,valueonly)") == "a"
    assert len(team.turns()) == 1 and not team.records(Notice)
    assert "\x1b" not in team.git("log", "-p")
