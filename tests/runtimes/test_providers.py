"""The manual's example for each provider, against a server with that provider's demands and habits."""

import os
import select
import socket
import socketserver
import threading

import httpx2
import pytest

from covey.runtimes.api import model
from covey.runtimes.api.chat_reply import assemble
from covey.runtimes.contract import End
from tests.support.api_roles import APIS, KEY, api_run
from tests.support.clouds import chunk, chunks, documented
from tests.support.model_server import Fault, call, error, say, using
from tests.support.model_wire import WIRES
from tests.support.runs import make_role, open_run

DONE = call("done", summary="Written.")
LISTING = {"id": "one", "type": "function", "function": {"name": "list_files", "arguments": "{}"}}
SIGNED = {"extra_content": {"google": {"thought_signature": "sealed"}}}
TO_RESPONSES = error(400, "Function tools are not supported in /v1/chat/completions. Please use /v1/responses instead.")


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(model, "RETRY_SECONDS", (0, 0, 0))


@pytest.fixture
def provider(tmp_path, server, monkeypatch):
    """Runs an example of the manual. Every request goes to `server`, and `run.asked` has where it was meant to go."""
    send = httpx2.AsyncHTTPTransport.handle_async_request
    asked = []

    async def diverted(transport, request):
        asked.append(str(request.url))
        path = next(path for path in WIRES if request.url.path.endswith(path.removeprefix("/v1")))
        request.url = httpx2.URL(server.url + path)
        return await send(transport, request)

    def play(heading, *steps, **more):
        settings = documented(heading) | more
        os.environ[settings.get("api_key_env", "UNUSED")] = KEY
        server.play(*steps)
        with open_run(tmp_path, **settings) as run:
            run.result, run.asked = run.send(), asked
        return run

    monkeypatch.setattr(httpx2.AsyncHTTPTransport, "handle_async_request", diverted)
    return play


def replies(request):
    return [message for message in request.body["messages"] if message["role"] == "assistant"]


@pytest.mark.parametrize(
    ("heading", "address", "is_paid"),
    [
        ("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions", True),
        ("OpenRouter", "https://openrouter.ai/api/v1/chat/completions", True),
        ("Azure", "https://my-resource.openai.azure.com/openai/v1/responses", True),
        ("Ollama", "http://localhost:11434/v1/chat/completions", False),
        ("vLLM", "http://localhost:8000/v1/chat/completions", False),
    ],
)
def test_each_example_works_and_has_a_price(provider, server, heading, address, is_paid):
    run = provider(heading, call("list_files"), DONE)
    assert (run.result.end, run.asked) == (End.FINISHED, [address, address])
    assert (run.spent.usd > 0, run.spent.estimated, run.spent.cache_read) == (is_paid, False, 400)
    assert (server.requests[0].key == KEY) is is_paid


def test_gemini_gets_its_signature_back_and_its_thinking_is_charged(provider, server):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 610}
    run = provider("Gemini", chunks(chunk("stop", usage, tool_calls=[LISTING | SIGNED])), DONE)
    assert replies(server.requests[1])[0]["tool_calls"] == [LISTING | SIGNED]
    assert run.spent.output == 510 + 50


def test_signatures_outlast_a_full_context(provider, server, tmp_path):
    (tmp_path / "trees/one").mkdir(parents=True)
    (tmp_path / "trees/one/a.md").write_text("word " * 500)
    reading = LISTING | SIGNED | {"function": {"name": "read_file", "arguments": '{"path": "a.md"}'}}
    details = [{"type": "reasoning.encrypted", "data": "sealed"}]
    full = Fault(400, [{"error": {"message": "The input token count (9) exceeds the maximum number allowed (8)."}}])
    provider("Gemini", chunks(chunk("stop", tool_calls=[reading], reasoning_details=details)), full, DONE)
    assert "word word" not in server.requests[2].text
    assert replies(server.requests[2]) == replies(server.requests[1])


def test_openrouter_gets_its_reasoning_back_whole_and_claude_is_cached(provider, server):
    block = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    secret = {"type": "reasoning.encrypted", "data": "abc", "index": 1}
    parts = [{"text": "", "signature": ""}, {"text": "Hm"}, {"text": "Hm"}, {"signature": "sealed"}]
    thinking = [chunk(reasoning_details=[block | part]) for part in parts]
    first = chunks(*thinking, chunk(reasoning_details=[secret]), chunk("tool_calls", {"cost": 1}, tool_calls=[LISTING]))
    run = provider("OpenRouter", first, using(DONE, more={"cost": 0.5}))
    assert replies(server.requests[1])[0]["reasoning_details"] == [
        block | {"text": "HmHm", "signature": "sealed"},
        secret,
    ]
    for request in server.requests:
        system, *_, last = request.body["messages"]
        assert system["content"][-1]["cache_control"] == {"type": "ephemeral", "ttl": "1h"}
        assert last["content"][-1]["cache_control"] == {"type": "ephemeral"}
        assert request.text.count("cache_control") == 2
    assert run.spent.usd == 1.5


def test_other_models_get_no_cache_marks(provider, server):
    provider("OpenRouter", DONE, model="openai/gpt-6-luna")
    assert "cache" not in server.requests[0].text


def test_azure_is_cached_and_its_reasoning_travels_with_the_conversation(provider, server):
    run = provider("Azure", DONE, base_url="https://my-resource.openai.azure.com/", max_tokens=900)
    body = server.requests[0].body
    assert run.asked == ["https://my-resource.openai.azure.com/openai/v1/responses"]
    assert (body["include"], body["max_output_tokens"]) == (["reasoning.encrypted_content"], 900)
    assert body["prompt_cache_key"] and "prompt_cache_breakpoint" in str(body["input"][0])


def test_a_deployment_of_any_name_finds_the_api_and_the_parameter_that_it_takes(provider, server):
    older = error(400, "Unsupported parameter: 'max_tokens' is not supported with this model.")
    run = provider("Azure", older, TO_RESPONSES, call("list_files"), DONE, model="night-shift", max_tokens=900)
    assert run.result.end is End.FINISHED
    limits = [name for request in server.requests for name in request.body if name.startswith("max_")]
    assert limits == ["max_tokens", "max_completion_tokens", "max_output_tokens", "max_output_tokens"]


def test_an_api_that_the_user_chose_is_kept_and_the_other_is_suggested(provider):
    run = provider("Azure", TO_RESPONSES, api="chat")
    assert (run.result.end, len(run.asked)) == (End.REJECTED, 1) and "`api: responses`" in run.result.text


def test_a_field_that_its_own_server_refuses_is_left_out_from_then_on(provider, server):
    listing = chunks(chunk(channel="analysis"), chunk("tool_calls", channel="analysis", tool_calls=[LISTING], mine=[1]))
    run = provider("vLLM", listing, error(400, "property 'channel' is unsupported"), listing, DONE)
    assert run.result.end is End.FINISHED and replies(server.requests[1])[0]["channel"] == "analysis"
    assert [("channel" in reply, reply["mine"]) for reply in replies(server.requests[3])] == [(False, [1])] * 2


def test_a_gateway_to_the_messages_api_gets_its_fields_back(tmp_path):
    whole = WIRES["/v1/messages"](call("list_files"), {"model": "m"})[0]
    whole["content"][0] |= SIGNED
    with api_run(tmp_path, "messages", Fault(200, whole), DONE) as (run, server):
        run.send()
    assert replies(server.requests[1])[0]["content"] == whole["content"]


def test_calls_with_neither_index_nor_id_stay_apart():
    pieces = [{"id": "", "function": {"name": "read", "arguments": text}} for text in ('{"a":', "1}", '{"a":2}')]
    reply = assemble([{"tool_calls": [piece]} for piece in pieces], "stop")
    assert [each.arguments for each in reply.calls] == [{"a": 1}, {"a": 2}]


def test_thinking_that_comes_as_a_part_of_the_content_is_no_answer():
    def thought(text):
        return [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]

    reply = assemble([{"content": content} for content in ("", thought("H"), thought("m"), "Ye", "s")], "stop")
    assert (reply.text, reply.native) == ("Yes", [{"content": [*thought("Hm"), {"type": "text", "text": "Yes"}]}])


@pytest.mark.parametrize(
    "unreadable",
    [
        chunks(chunk(content="I will"), chunk(role="assistant", content="")),
        error(500, "failed to parse JSON: unexpected end of JSON input"),
        error(500, "XML syntax error on line 3: unexpected EOF"),
        chunks(chunk("function_call_filter: MALFORMED_FUNCTION_CALL")),
    ],
)
def test_a_call_that_the_server_cannot_parse_is_asked_for_again(provider, server, unreadable):
    assert provider("Ollama", unreadable, DONE).result.end is End.FINISHED
    assert "could not be read" in server.requests[1].text


@pytest.mark.parametrize(
    ("fault", "end", "words"),
    [
        (
            Fault(400, [{"error": {"message": "API key not valid."}}]),
            End.REJECTED,
            ": API key not valid. Check the key",
        ),
        (error(400, "Provider returned error", metadata={"raw": "No such tool"}), End.REJECTED, "No such tool"),
        (error(400, "failed to parse JSON body"), End.REJECTED, "JSON body"),
        (chunks(chunk(content="A"), {"error": {"code": 402, "message": "Pay up"}}), End.REJECTED, "Pay up"),
        (chunks({"choices": [{"finish_reason": "error", "error": {"message": "Gone"}}]}), End.LIMITED, "Gone"),
        (chunks(chunk("content_filter: PROHIBITED_CONTENT")), End.FAILED, "refused"),
        (chunks(chunk(content="Half")), End.LIMITED, "ended early"),
        (Fault(200, "<html>Sign in first</html>", {"content-type": "text/html"}), End.LIMITED, "Sign in first"),
    ],
)
def test_an_error_shows_the_providers_own_words(provider, fault, end, words):
    result = provider("Gemini", fault).result
    assert result.end is end and words in result.text


def test_gemini_names_its_wait_in_the_body(provider):
    limit = [{"error": {"code": 429, "message": "Quota.", "details": [{"retryDelay": "3600s"}]}}]
    run = provider("Gemini", Fault(429, limit))
    assert (run.result.end, len(run.asked)) == (End.LIMITED, 1) and run.result.retry_at


@pytest.mark.parametrize("api", APIS)
def test_an_error_in_place_of_a_stream_is_shown(tmp_path, api):
    with api_run(tmp_path, api, Fault(200, {"error": {"code": 402, "message": "Top up first"}})) as (run, _):
        result = run.send()
    assert (result.end, run.spent.usd) == (End.REJECTED, 0) and "Top up first" in result.text


def test_a_fallback_has_its_own_effort_and_reply_length(tmp_path):
    main = APIS["responses"] | {"effort": "high", "max_tokens": 64_000}
    plain = make_role(**main, fallback=APIS["chat"]).on_fallback()
    own = make_role(**main, fallback=APIS["chat"] | {"effort": "low", "max_tokens": 900}).on_fallback()
    assert (plain.effort, plain.max_tokens, own.effort, own.max_tokens) == ("", None, "low", 900)


class _Socks(socketserver.BaseRequestHandler):
    """A SOCKS5 proxy that takes every connection to the scripted model."""

    def handle(self):
        client = self.request
        client.recv(256)
        client.sendall(b"\x05\x00")
        self.server.wanted.append(client.recv(256))
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(("127.0.0.1", self.server.model_port)) as model:
            while True:
                source = select.select([client, model], [], [])[0][0]
                data = source.recv(65536)
                if not data:
                    return
                (model if source is client else client).sendall(data)


@pytest.mark.parametrize("api", ["messages", "chat"])
def test_a_socks_proxy_is_used(tmp_path, api):
    with (
        api_run(tmp_path, api, say("Hello.")) as (run, server),
        socketserver.TCPServer(("127.0.0.1", 0), _Socks) as proxy,
    ):
        proxy.wanted, proxy.model_port = [], httpx2.URL(server.url).port
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        os.environ["ALL_PROXY"] = f"socks5://127.0.0.1:{proxy.server_address[1]}"
        assert run.send().text == "Hello."
    assert len(proxy.wanted) == 1


@pytest.mark.parametrize("variable", [{"ALL_PROXY": "socks4://me:hush@127.0.0.1:1"}, {"HTTP_PROXY": "http://[:hush"}])
def test_a_proxy_that_cannot_be_used_is_named(tmp_path, variable):
    with api_run(tmp_path, "chat", DONE) as (run, _):
        os.environ.update(variable)
        result = run.send()
    assert result.end is End.REJECTED and next(iter(variable)) in result.text and "me:hush" not in result.text
