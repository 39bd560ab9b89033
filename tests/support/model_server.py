"""A scripted model on loopback, for both SDKs and for the Claude Code and Codex programs.

    with ModelServer(call("write_file", path="a.md", content="A"), say("Done.")) as server:
        ...  # Anthropic clients take server.url, OpenAI clients server.url + "/v1"
    server.requests[0].body

Each request takes the next step, and the last step repeats. A step may be a function of the request: it returns the
step to answer with, or `None` to go on to the next one.
"""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.model_wire import WIRES, Answer, Call, Tokens


@dataclass(frozen=True)
class Fault:
    status: int
    body: dict | list | str | bytes
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Broken:
    """The start of an answer. Then comes an error event, or the connection closes, or nothing comes at all."""

    error: dict | None = None
    hang: bool = False


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """The whole body, to search in."""
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def key(self):
        return self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")


def say(text):
    return Answer(text=text)


def call(name, /, **arguments):
    return Answer(calls=(Call(name, json.dumps(arguments)),))


def namespaced(namespace, name, /, **arguments):
    return Answer(calls=(Call(name, json.dumps(arguments), namespace=namespace),))


def custom(name, text):
    """A call of a free-form tool, which only the Responses API has."""
    return Answer(calls=(Call(name, text, custom=True),))


def malformed(name, arguments):
    return Answer(calls=(Call(name, arguments),))


def together(*answers):
    """One reply that holds the text and calls of several."""
    return Answer(text="".join(a.text for a in answers), calls=tuple(c for a in answers for c in a.calls))


def truncated(answer):
    return replace(answer, stop="length")


def refusal(text="I cannot help with that."):
    return Answer(text=text, stop="refusal")


def using(answer, **tokens):
    return replace(answer, tokens=Tokens(**tokens))


def error(status, message="Something went wrong.", *, headers=None, **fields):
    """An HTTP error in the shape that both vendors share. `fields` are `type`, `code` and the like."""
    return Fault(status, {"type": "error", "error": {"type": "api_error", "message": message, **fields}}, headers or {})


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body, kind="application/json", headers=None):
        data = body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self.server.script.strays.append(f"{self.command} {self.path}")
        self.reply(404, {})

    do_HEAD = do_CONNECT = do_GET

    def do_POST(self):
        script, path = self.server.script, self.path.partition("?")[0]
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        if path not in WIRES:
            return self.do_GET()
        request = Request(path, {name.lower(): value for name, value in self.headers.items()}, json.loads(data))
        step = script.take(request)
        with suppress(ConnectionError):
            if isinstance(step, Fault):
                return self.reply(step.status, step.body, headers=step.headers)
            whole, events = WIRES[path](step if isinstance(step, Answer) else say("…"), request.body)
            if isinstance(step, Broken):
                ending = [{"type": "error", "error": step.error}] if step.error else []
                self.stream(events[:1] + ending)
                return script.closing.wait() if step.hang else None
            streamed = request.body.get("stream") or self.path.endswith("?alt=sse")  # the latter is Google's way
            return self.stream(events) if streamed else self.reply(200, whole)

    def stream(self, events):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())


class ModelServer:
    def __init__(self, *steps):
        self.requests = []
        self.strays = []
        """Requests for paths that are not served."""
        self.closing = threading.Event()
        self._steps = deque(steps)
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.script = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def play(self, *steps):
        """Replace what is left of the script."""
        with self._lock:
            self._steps = deque(steps)

    def take(self, request):
        self.requests.append(request)
        while True:
            with self._lock:
                last = len(self._steps) <= 1
                step = next(iter(self._steps), None) if last else self._steps.popleft()
            if step := step(request) if callable(step) else step:
                return step
            if last:
                return error(400, "The script has no step left.")

    def close(self):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
