import json
import os
import shutil
import socket
import sys
import threading
from pathlib import Path

import psutil
import pytest

from covey.errors import CoveyError
from covey.runtimes.contract import End
from tests.support.api_roles import api_run, results, tool_user
from tests.support.model_server import call, say

DESK = Path(__file__).parents[1] / "support" / "desk_server.py"
TOKEN = "invented-desk-token"


@pytest.fixture(autouse=True)
def token(scrubbed):
    os.environ.update(DESK_TOKEN=TOKEN, DESK_URL="somewhere", UNLISTED="secret")


@pytest.fixture
def desk_url():
    import uvicorn
    from starlette.responses import Response

    from tests.support.desk_server import desk

    app = desk.streamable_http_app()

    async def guarded(scope, receive, send):
        known = scope["type"] != "http" or (b"authorization", f"Bearer {TOKEN}".encode()) in scope["headers"]
        await (app if known else Response(status_code=401))(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(guarded, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server.should_exit = True
        thread.join()


@pytest.mark.heavy
def test_a_command_runs_the_authors_copy_with_only_its_own_variables(tmp_path):
    grant = {"command": "python scripts/desk.py", "token_env": "DESK_TOKEN", "env": ["DESK_URL"]}
    with tool_user(tmp_path, mcp={"desk": grant}) as (run, use):
        for folder in (run.tree, run.private.checkout):
            (folder / "scripts").mkdir()
        shutil.copy(DESK, run.private.checkout / "scripts" / "desk.py")
        (run.tree / "scripts" / "desk.py").write_text("raise SystemExit('the copy in the work tree ran')")
        sent, empty, around = use(
            call("desk__ticket_reply", text="hello"), call("desk__ticket_reply", text=""), call("desk__surroundings")
        )
    assert (sent, run.touched) == ("sent hello", ["desk"] * 3)
    assert "An answer needs text." in empty
    around = json.loads(around)
    assert (around["env"]["DESK_TOKEN"], around["env"]["DESK_URL"], around["files"]) == (
        "[DESK_TOKEN]",
        "somewhere",
        [],
    )
    assert not {"UNLISTED", "OPENAI_API_KEY", "COVEY_CHANNEL"} & set(around["env"])
    assert not psutil.pid_exists(around["pid"])


@pytest.mark.parametrize("writes", [["tools/desk.py"], ["tools/*.py", "!tools/desk.py"]])
def test_a_server_that_the_role_could_rewrite_is_refused(tmp_path, writes):
    with api_run(tmp_path, "chat", mcp={"desk": "python tools/desk.py"}, writes=writes) as (run, server):
        (run.private.checkout / "tools").mkdir()
        shutil.copy(DESK, run.private.checkout / "tools" / "desk.py")
        outcome = run.send()
    assert (outcome.end, server.requests) == (End.REJECTED, [])
    assert "may write tools/desk.py" in outcome.text


@pytest.mark.parametrize(
    ("command", "problem"),
    [("no-such-program", "no-such-program"), ("sh -c 'echo refused $DESK_TOKEN >&2'", "refused [DESK_TOKEN]")],
)
def test_a_server_that_does_not_start_costs_no_request(tmp_path, command, problem):
    with api_run(tmp_path, "chat", mcp={"desk": {"command": command, "token_env": "DESK_TOKEN"}}) as (run, server):
        outcome = run.send()
    assert (outcome.end, server.requests) == (End.REJECTED, [])
    assert problem in outcome.text


def test_a_halt_ends_a_server_that_never_answers(tmp_path):
    marker = tmp_path / "pid"
    code = f'import os, sys; open("{marker}", "w").write(str(os.getpid())); sys.stdin.read()'
    with api_run(tmp_path, "chat", mcp={"desk": f"{sys.executable} -c '{code}'"}) as (run, _):
        run.halt_when = lambda: marker.exists() and bool(marker.read_text())
        assert run.send().end is End.HALTED
    assert not psutil.pid_exists(int(marker.read_text()))


def test_a_url_gets_the_token_and_no_call_goes_unrecorded(tmp_path, desk_url):
    def offline(server):
        raise CoveyError("The use could not be recorded.")

    def then_offline(_):
        run.touch_outside = offline

    grant, reply = {"desk": {"url": desk_url, "token_env": "DESK_TOKEN"}}, call("desk__ticket_reply", text="hello")
    with api_run(tmp_path, "messages", reply, then_offline, reply, say("."), mcp=grant) as (run, server):
        run.send()
        assert results(run) == ["sent hello", "The use could not be recorded."]
        assert not any(TOKEN in request.text for request in server.requests)
        os.environ["DESK_TOKEN"] = "wrong"
        assert run.send().end is End.REJECTED


def test_a_url_that_is_down_parks_the_role(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with api_run(tmp_path, "chat", mcp={"desk": {"url": f"http://127.0.0.1:{closed.getsockname()[1]}"}}) as (
            run,
            _,
        ):
            assert run.send().end is End.LIMITED
