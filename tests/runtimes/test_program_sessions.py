"""How a coding program is supervised when it misbehaves. The programs here are scripts that print its events."""

import json
import os
import shlex
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

import psutil
import pytest

from covey.runtimes import claude_code, codex
from covey.runtimes.contract import End
from covey.runtimes.headless import session
from tests.support.runs import make_role, open_run

SUCCESS = {"type": "result", "subtype": "success", "is_error": False, "result": "Finished."}


def printing(*events):
    return "".join(f"printf '%s\\n' {shlex.quote(json.dumps(event))}\n" for event in events)


@pytest.fixture
def install(tmp_path):
    (folder := tmp_path / "bin").mkdir()
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"

    def install(script, name="claude"):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return install


@pytest.fixture
def run(tmp_path, install):
    with open_run(tmp_path, runtime="claude-code") as run:
        yield run


@pytest.mark.heavy
def test_a_program_that_never_exits_keeps_its_result_and_only_its_processes_end(run, install, monkeypatch):
    monkeypatch.setattr(session, "_LINGER_SECONDS", 0.2)
    stray = "import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(60)"
    install(
        f"\"$COVEY_PYTHON\" -c '{stray}' > pid &\nuntil [ -s pid ]; do sleep 0.01; done\n{printing(SUCCESS)}sleep 60"
    )
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        outcome = run.send()
        assert bystander.poll() is None
    assert (outcome.end, outcome.text) == (End.FINISHED, "Finished.")
    pid = int((run.tree / "pid").read_text())
    assert not psutil.wait_procs([other for other in psutil.process_iter() if other.pid == pid], timeout=10)[1]


def test_a_silent_program_is_halted(run, install):
    install("touch begun; sleep 60")
    run.halt_when = (run.tree / "begun").exists
    assert run.send().end is End.HALTED


def test_a_limit_that_calls_itself_a_success_is_a_limit(run, install):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1800000000}}
    install("echo not json\n" + printing([], limit, SUCCESS | {"is_error": True, "api_error_status": 429}))
    outcome = run.send()
    assert (outcome.end, outcome.retry_at) == (End.LIMITED, datetime.fromtimestamp(1800000000, UTC))


def test_denied_tools_are_not_success(run, install):
    install(printing(SUCCESS | {"permission_denials": [{"tool_name": "Write"}]}))
    outcome = run.send()
    assert outcome.end is End.FAILED and "denied Write" in outcome.text


def test_a_program_that_refuses_its_options_needs_a_person(run, install):
    install("echo \"error: unknown option '--restricted'\" >&2; exit 1")
    outcome = run.send()
    assert outcome.end is End.REJECTED and "unknown option" in outcome.text


def test_a_program_that_skips_the_hooks_is_stopped(run, install):
    start = {"type": "message_start", "message": {"model": "claude-sonnet-5-6", "usage": {"input_tokens": 7}}}
    install(printing({"type": "stream_event", "event": start}) + "sleep 60")
    outcome = run.send()
    assert outcome.end is End.REJECTED and "hooks" in outcome.text
    assert run.spent.input == 7


def test_requests_that_were_not_streamed_are_counted_once(run, install):
    install(printing(SUCCESS | {"modelUsage": {"claude-sonnet-5-6": {"inputTokens": 90, "outputTokens": 10}}}))
    with run.session() as conversation:
        conversation.send("One.")
        conversation.send("Two.")
    assert run.spent.tokens == 100


def test_litter_is_removed_and_the_roles_files_are_not(run, install):
    install(f"mkdir .claude; touch a.md.tmp.12.ab3f b.md.tmp.12.ab3f a.md.tmp.notes\n{printing(SUCCESS)}")
    with run.session() as conversation:
        conversation.before_tool("Write", {"file_path": "a.md"})
        conversation.send("Write.")
    assert sorted(os.listdir(run.tree)) == ["a.md.tmp.notes", "b.md.tmp.12.ab3f"]


def test_the_folders_of_crashed_sessions_are_pruned(run):
    with run.session() as first:
        old = first.folder.with_name("session-crashed")
        old.mkdir()
        os.utime(old, (0, 0))
        with run.session():
            assert first.folder.exists() and not old.exists()


def test_unready_names_what_is_missing(install):
    role = make_role(runtime="claude-code", api_key_env="MY_KEY")
    assert "npm install -g @anthropic-ai/claude-code" in str(claude_code.unready(role, {"PATH": "/nowhere"}))
    install("")
    assert "MY_KEY" in str(claude_code.unready(role, os.environ))
    assert claude_code.unready(role, {**os.environ, "MY_KEY": "k"}) is None
    assert "Rename" in str(claude_code.unready(make_role(runtime="claude-code", mcp={"covey": "x"}), os.environ))

    install("", "codex")
    role = make_role(runtime="codex", sandbox=False)
    assert "codex login" in str(codex.unready(role, os.environ))
    (Path.home() / "auth.json").write_text("{}")
    assert codex.unready(role, {**os.environ, "CODEX_HOME": str(Path.home())}) is None


@pytest.mark.parametrize(
    ("login", "billed"), [({"tokens": {"access_token": "t"}}, False), ({"OPENAI_API_KEY": "k"}, True)]
)
def test_codex_costs_money_unless_its_login_is_a_subscription(tmp_path, login, billed):
    (Path.home() / ".codex").mkdir()
    (Path.home() / ".codex/auth.json").write_text(json.dumps(login))
    with open_run(tmp_path, runtime="codex", sandbox=False) as run, run.session() as conversation:
        assert conversation.billed is billed
    assert (Path.home() / ".codex/auth.json").exists()


@pytest.mark.parametrize(
    ("words", "moment"),
    [
        ("or try again at 7:42 PM.", "2027-01-02T18:43:00+00:00"),
        ("Try again at Jul 3rd, 2027 12:05 AM.", "2027-07-02T22:06:00+00:00"),
        ("Try again later.", None),
        ("Try again at 27:42 PM.", None),
    ],
)
def test_codex_reset_times_are_local(words, moment):
    os.environ["TZ"] = "CET-1CEST,M3.5.0,M10.5.0/3"
    time.tzset()
    try:
        found = codex.reset_time(words, datetime(2027, 1, 2, 12, tzinfo=UTC))
    finally:
        del os.environ["TZ"]
        time.tzset()
    assert (found and found.isoformat()) == moment


def test_a_granted_server_that_the_role_could_rewrite_is_refused(tmp_path, install):
    install(printing(SUCCESS))
    with open_run(tmp_path, runtime="claude-code", writes=["*.py"], mcp={"mail": "python mail.py"}) as run:
        (run.private.checkout / "mail.py").touch()
        outcome = run.send()
    assert outcome.end is End.REJECTED and "may write mail.py" in outcome.text


def test_a_cache_write_for_an_hour_costs_more_than_a_short_one(tmp_path, install):
    def cost(lifetime):
        usage = {"cache_creation_input_tokens": 1000, "cache_creation": {f"ephemeral_{lifetime}_input_tokens": 1000}}
        start = {"type": "message_start", "message": {"model": "claude-sonnet-5-6", "usage": usage}}
        install(printing({"type": "stream_event", "event": start}, SUCCESS))
        with open_run(tmp_path, runtime="claude-code", api_key_env="MODEL_KEY") as run:
            run.send()
        return run.spent.usd

    os.environ["MODEL_KEY"] = "invented"
    assert cost("1h") == pytest.approx(cost("5m") * 2 / 1.25) and cost("5m") > 0
