"""A real model under llama.cpp, on all three APIs."""

import os
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from covey.runtimes.api import one_answer
from covey.runtimes.contract import End
from tests.support.api_roles import APIS, KEY
from tests.support.runs import open_run

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(300), pytest.mark.parametrize("api", APIS)]
ORDER = 'Save "hello world" in hello.txt.'


@pytest.fixture(scope="module")
def llama(tools, tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder, home = tools / "llama", tmp_path_factory.mktemp("llama")
    template = Path(__file__).parents[1] / "support" / "llama" / "tools.jinja"
    argv = [folder / "env/bin/llama-server", "--model", folder / "model.gguf", "--chat-template-file", template]
    argv += f"--host 127.0.0.1 --port {port} --api-key {KEY} --offline --jinja --temp 0 -c 4096 -np 1 -t 1".split()
    log, url = home / "log", f"http://127.0.0.1:{port}"
    with log.open("w") as out, subprocess.Popen(argv, env={"HOME": str(home)}, stdout=out, stderr=out) as server:
        try:
            while True:
                assert server.poll() is None, log.read_text()
                with suppress(httpx2.TransportError):
                    if httpx2.get(f"{url}/health", trust_env=False).is_success:
                        break
                time.sleep(0.1)
            yield url
        finally:
            server.kill()


@pytest.fixture
def settings(llama, api):
    os.environ["LLAMA_KEY"] = KEY
    local = {"model": "smollm2", "base_url": llama, "api_key_env": "LLAMA_KEY", "price": 0}
    return APIS[api] | local | {"writes": ["*.txt"], "max_tokens": 80, "max_turns": 6}


def test_the_model_writes_a_file_and_ends_its_turn(tmp_path, settings):
    with open_run(tmp_path, **settings) as run:
        assert run.send(ORDER).end is End.FINISHED
    assert (run.tree / "hello.txt").read_text() == "hello world", run.transcript
    assert [verb for verb, _ in run.calls] == ["done"], run.transcript
    assert (run.spent.requests, run.spent.cost()) == (2, "$0.00")
    assert run.spent.input > run.spent.cache_read > 0


def test_the_model_completes_a_whole_turn(make_team, settings):
    team = make_team({"writer": settings})
    task = team.add(ORDER)
    team.dispatch()
    assert team.task(task).state == "done", team.said
    assert team.git("show", "main:hello.txt") == "hello world"
    assert team.turns()[0].usage.cost() == "$0.00"


def test_the_servers_own_errors_are_understood(tmp_path, settings):
    with open_run(tmp_path, **settings) as run:
        assert "The brief does not fit" in run.send("Far too long. " * 2000).text
        os.environ["LLAMA_KEY"] = "wrong"
        assert run.send(ORDER).end is End.REJECTED


def test_ask_gets_an_answer(tmp_path, settings):
    with open_run(tmp_path, **settings) as run:
        text, usage = one_answer.ask(run.role, "Be brief.", "What is the capital of France?", 80, seconds=120)
    assert "Paris" in text
    assert usage.output > 0
    with pytest.raises(one_answer.NoAnswer, match="cut off"):
        one_answer.ask(run.role, "Be brief.", "What is the capital of France?", 2, seconds=120)


def test_the_server_takes_a_conversation_back_whole_or_shortened(tmp_path, settings):
    for max_tokens in (80, 2):  # a cut-off reply goes back as plain text
        with open_run(tmp_path, **settings | {"max_tokens": max_tokens}) as run, run.session() as session:
            ends = {session.send(prompt).end for prompt in ("What is the capital of France?", "And of Spain?")}
        assert ends <= {End.FINISHED, End.FAILED, End.MAX_TURNS}
        assert run.spent.requests > 1
        assert not any("answered" in text for _, text in run.transcript)
