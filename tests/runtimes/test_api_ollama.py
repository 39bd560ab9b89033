"""The real Ollama with a very small real model, set up as the manual says."""

import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from covey.runtimes.contract import End
from tests.support.clouds import documented
from tests.support.runs import open_run
from tests.support.team import until

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(300)]
TEMPLATE = (Path(__file__).parents[1] / "support" / "llama" / "tools.gotmpl").read_text()
BROKEN_CALL = "".join(
    f"<|im_start|>user\nGo.<|im_end|>\n<|im_start|>assistant\n{said}"
    for said in ["WORDS<tool_call>broken</tool_call><|im_end|>\n"] * 4 + [""]
)
"""A prompt after which the model writes a tool call that is no JSON."""
MODELS = {
    "follower": f'TEMPLATE """{TEMPLATE}"""',
    "broken-at-once": f'TEMPLATE """{BROKEN_CALL.replace("WORDS", "")}"""\nPARSER qwen3',
    "broken-later": f'TEMPLATE """{BROKEN_CALL.replace("WORDS", "I will call it. ")}"""\nPARSER qwen3',
}


@pytest.fixture(scope="module")
def ollama(tools, tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    program, home = tools / "ollama/env/bin/ollama", tmp_path_factory.mktemp("ollama")
    env = {"HOME": str(home), "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}

    def is_up():
        assert server.poll() is None, (home / "log").read_text()
        with suppress(httpx2.TransportError):
            return httpx2.get(f"http://{address}", trust_env=False).is_success

    with (home / "log").open("w") as log, subprocess.Popen([program, "serve"], env=env, stderr=log) as server:
        try:
            until(is_up)
            for name, lines in MODELS.items():
                parameters = (
                    "PARAMETER top_k 1\nPARAMETER repeat_penalty 1\nPARAMETER num_thread 1\nPARAMETER num_ctx 8192"
                )
                (home / "Modelfile").write_text(f"FROM {tools / 'llama/model.gguf'}\n{parameters}\n{lines}\n")
                subprocess.run([program, "create", name], cwd=home, env=env, check=True, capture_output=True)
            yield documented("Ollama") | {"base_url": f"http://{address}/v1", "max_tokens": 80, "writes": ["*.txt"]}
        finally:
            server.terminate()


def test_the_model_completes_a_whole_turn(make_team, ollama):
    team = make_team({"writer": ollama | {"model": "follower", "max_turns": 4}})
    task = team.add('Save "hello world" in hello.txt.')
    team.dispatch()
    assert team.task(task).state == "done", team.said
    assert team.git("show", "main:hello.txt") == "hello world"
    usage = team.turns()[0].usage
    assert (usage.requests, usage.cost()) == (2, "$0.00") and usage.output > 0


@pytest.mark.parametrize("model", ["broken-at-once", "broken-later"])
def test_a_call_that_ollama_cannot_parse_is_the_models_fault_and_no_outage(tmp_path, ollama, model):
    with open_run(tmp_path, **ollama | {"model": model}) as run:
        result = run.send()
    assert (result.end, run.spent.requests) == (End.FAILED, 3), run.transcript
    assert "unreadable" in result.text


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [({"model": "follower", "effort": "high"}, "remove `effort: high`"), ({"model": "absent"}, "`model: absent`")],
)
def test_a_wrong_setting_is_named(tmp_path, ollama, settings, remedy):
    with open_run(tmp_path, **ollama | settings) as run:
        result = run.send()
    assert result.end is End.REJECTED and remedy in result.text
