"""No process of a turn outlives it."""

import os
import shlex
import subprocess
import sys

import psutil
import pytest

from covey import process, stragglers
from covey.runtimes.contract import End
from tests.support.api_roles import api_run
from tests.support.team import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they use setsid and /proc")


def leaving(pid_file, how="setsid env -i"):
    """A shell line that leaves a sleeper behind, with no parent, stream or folder of its own."""
    sleeper = shlex.quote(f"echo $$ > {pid_file}; cd /; exec sleep 30")
    return f"({how} /bin/sh -c {sleeper} <&- >&- 2>&- &); until test -s {pid_file}; do sleep 0.01; done"


def is_running(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def run(line, folder, env=None, **options):
    env = os.environ | (env or {})
    return process.run(["/bin/sh", "-c", line], cwd=folder, env=env, **{"stop": process.after(30)} | options)


@pytest.mark.parametrize("how", ["", "setsid", "setsid env -i", "setsid -f nohup"])
def test_it_is_gone_when_the_program_returns(tmp_path, how):
    assert run(leaving(tmp_path / "pid", how), tmp_path).code == 0
    assert not is_running(tmp_path / "pid")


def test_a_roles_leftover_is_gone_before_its_checks_and_theirs_after_the_turn(make_team, tmp_path):
    roles, checks = tmp_path / "role", tmp_path / "check"
    script = f"#!/bin/sh\ngrep -qs '^State:.[^Z]' /proc/$(cat {roles})/status && exit 1\n{leaving(checks)}\n"
    team = make_team({"a": f"mkdir -p out; date > out/a; {leaving(roles)}"}, files={"scripts/checks/c": script})
    team.add()
    team.dispatch()
    assert [turn.state for turn in team.turns()] == ["done"]
    assert not is_running(roles) and not is_running(checks)


def test_another_program_of_the_turn_is_left_alone(tmp_path):
    turn = {"COVEY_TURN": f"turn-{os.getpid()}"}
    others = []

    def meanwhile(_):
        others.append(run("true", tmp_path, turn).code)
        (tmp_path / "go").touch()

    line = "echo; until test -e go; do sleep 0.01; done"
    assert (run(line, tmp_path, turn, on_output=meanwhile).code, others) == (0, [0])


def test_a_dead_runners_leftover_is_found_without_its_environment(tmp_path):
    turn = f"turn-{os.getpid()}"
    mark = stragglers.ProcessMark({"COVEY_TURN": turn})
    subprocess.run(mark.self_marking(["/bin/sh", "-c", leaving(tmp_path / "pid")]), check=True)
    assert is_running(tmp_path / "pid")
    stragglers.end_turn(turn)
    assert not is_running(tmp_path / "pid")


def test_a_daemon_can_be_spared(tmp_path):
    run(leaving(tmp_path / "pid"), tmp_path, spare_daemons=True)
    assert is_running(tmp_path / "pid")
    psutil.Process(int((tmp_path / "pid").read_text())).kill()


def test_on_macos_the_environment_tells_and_a_process_that_cannot_be_read_is_passed_over(tmp_path, monkeypatch):
    environ = psutil.Process.environ

    def unreliable(self):
        if self.pid == os.getpid():
            raise SystemError("returned a result with an exception set")
        return environ(self)

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(psutil.Process, "environ", unreliable)
    run(leaving(tmp_path / "pid", "setsid"), tmp_path)
    until(lambda: not is_running(tmp_path / "pid"), 10)


@pytest.mark.heavy
def test_an_mcp_servers_leftover_ends_with_the_session(tmp_path):
    server = shlex.join(["sh", "-c", leaving(tmp_path / "pid")])
    with api_run(tmp_path, "chat", mcp={"desk": server}) as (turn, _):
        assert turn.send().end is End.REJECTED
    assert not is_running(tmp_path / "pid")
