"""How a role's processes reach the runner: one JSON request and one reply per connection, on a Unix socket."""

import json
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from covey.errors import BadInput, CoveyError, NotYourTurn
from covey.protocol.layout import CHANNEL_VARIABLE
from covey.runtimes.contract import VerbReply

VARIABLE = CHANNEL_VARIABLE
LIST_VERBS = "verbs"
"""Answered with the run's verbs: a JSON array of [name, description, schema]."""
MAX_REQUEST_BYTES = 8 * 1024 * 1024

Handler = Callable[[str, Mapping[str, Any]], VerbReply]


def call(address: str, verb: str, arguments: Mapping[str, Any]) -> VerbReply:
    request = json.dumps([verb, arguments]).encode() + b"\n"
    if len(request) > MAX_REQUEST_BYTES:
        raise BadInput(f"The text for `{verb}` is over {MAX_REQUEST_BYTES >> 20} MB.", "Put it in a file instead.")
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(address)
            connection.sendall(request)
            with connection.makefile("rb") as stream:
                return VerbReply(*json.loads(stream.readline()))
    except PermissionError:  # Codex's sandbox forbids every socket
        raise CoveyError("This shell may not reach covey.", f"Call covey's MCP tool `{verb}` instead.") from None
    except (OSError, ValueError):
        raise NotYourTurn("This turn is over: its runner no longer answers.", "Stop working.") from None


def _answer(connection: socket.socket, handler: Handler) -> None:
    with connection, connection.makefile("rb") as stream, suppress(OSError, ValueError, RecursionError):
        match json.loads(stream.readline(MAX_REQUEST_BYTES)):
            case [str(verb), dict(arguments)]:
                connection.sendall(json.dumps(handler(verb, arguments)).encode() + b"\n")


@contextmanager
def serve(address: Path, handler: Handler) -> Iterator[None]:
    closing = threading.Event()

    def accept() -> None:
        while True:
            connection, _ = listener.accept()
            if closing.is_set():
                return connection.close()
            threading.Thread(target=_answer, args=(connection, handler), daemon=True).start()

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(address))
        listener.listen(64)
        thread = threading.Thread(target=accept, daemon=True)
        thread.start()
        try:
            yield
        finally:
            closing.set()
            # Closing a socket does not wake its `accept`; a connection does.
            with suppress(OSError), socket.socket(socket.AF_UNIX) as knock:
                knock.connect(str(address))
                thread.join()
