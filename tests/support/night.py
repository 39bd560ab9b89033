"""Turns played through the rules alone, an API role, and a loopback receiver of notifications."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from uuid import uuid4

from covey.protocol.turns import claiming, closing
from covey.protocol.turns.outcome import TurnOutcome
from covey.protocol.turns.turn import Result


def play(team, result=Result.DONE, *, writes=True, minutes=0, **ending):
    """Whoever is next takes a turn that ends so. Returns the ended turn."""

    def claim(draft):
        return claiming.claim(draft, claiming.first(draft), "elsewhere-1")

    def finish(draft, turn):
        paths = (f"out/{uuid4().hex}",) if writes and result is Result.DONE else ()
        for path in paths:
            draft.write(path, b"work\n")
        return closing.finish(draft, turn.id, TurnOutcome(result=result, committed=paths, **ending))

    if not minutes:
        return team.ws.transact(lambda draft: finish(draft, claim(draft)))
    turn = team.ws.transact(claim)
    team.clock.advance(minutes=minutes)
    return team.ws.transact(lambda draft: finish(draft, turn))


def api_role(server, **settings):
    os.environ["ANTHROPIC_API_KEY"] = "invented-key-4711"
    return {"runtime": "anthropic", "model": "claude-sonnet-5-6", "base_url": server.url, "sandbox": False} | settings


def stand_in_inhibitor(folder, script='shift 3; exec "$@"'):
    """Programs on PATH in place of the system's, so that no test holds this machine awake."""
    folder.mkdir()
    for name, body in (("systemd-inhibit", script), ("caffeinate", script.replace("shift 3", "shift"))):
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"


class Receiver(HTTPServer):
    """Answers Apprise's `json://` with `status`. `got` holds the messages that it accepted."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.got, self.calls, self.status, self.on_call = [], 0, 200, lambda: None
        self.url = f"json://127.0.0.1:{self.server_port}/hook"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.calls += 1
        self.server.got += [message] * (self.server.status == 200)
        self.server.on_call()
        self.send_response(self.server.status)
        self.end_headers()
