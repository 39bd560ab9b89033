"""A coding agent with no model, run as a program: `scripted_agent.py SCRIPT`.

SCRIPT is a JSON file with a list of steps for each prompt, or `{"refuse": error}` for one that starts no session. What
each step gave is said as a message at the end, so the run's result holds it.
"""

import json
import os
import socket
import subprocess
import sys
from itertools import count
from pathlib import Path

_numbers = count()
_MODELS = [{"value": name, "name": name} for name in ("small", "large")]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, **fields):
    send(method="session/update", params={"sessionId": "one", "update": {"sessionUpdate": kind, **fields}})


class Cancelled(Exception):
    pass


class Scripted:
    def __init__(self, script):
        self.script = script
        self.channel = ""
        self.model = "small"
        self.prompt = ""

    def options(self):
        model = {"id": "m", "name": "Model", "category": "model", "type": "select", "currentValue": self.model}
        return [model | {"options": _MODELS}]

    def answer(self, method, params):
        if method == "initialize":
            return {"result": {"protocolVersion": 1}}
        if method == "session/set_config_option":
            self.model = params["value"]
            return {"result": {"configOptions": self.options()}}
        if method == "session/prompt":
            self.prompt = params["prompt"][0]["text"]
            return self.work(self.script.pop(0) if self.script else [])
        if "refuse" in self.script:
            return {"error": self.script["refuse"]}
        for server in params["mcpServers"]:
            self.channel = server["args"][0].partition("=")[2]
        return {"result": {"sessionId": "one", "configOptions": self.options()}}

    def work(self, steps):
        said = []
        ending = {"result": {"stopReason": "end_turn"}}
        try:
            for name, *arguments in steps:
                if name == "end":
                    ending = arguments[0]
                else:
                    said.append(getattr(self, name)(*arguments))
        except Cancelled:
            return {"result": {"stopReason": "cancelled"}}
        update("agent_message_chunk", content={"type": "text", "text": "\n".join(filter(None, said))})
        return ending

    def ask(self, kind, path=None):
        """Ask for permission, and write the file if that is what was allowed."""
        call = {"toolCallId": f"call{next(_numbers)}", "title": kind, "kind": kind}
        call["locations"] = [{"path": path}] if path else []
        options = [
            {"optionId": each, "name": each, "kind": each} for each in ("allow_always", "allow_once", "reject_once")
        ]
        send(
            id=0, method="session/request_permission", params={"sessionId": "one", "toolCall": call, "options": options}
        )
        reply = json.loads(sys.stdin.readline())
        if reply.get("method") == "session/cancel":
            raise Cancelled
        chosen = reply["result"]["outcome"]["optionId"]
        if kind == "edit" and chosen == "allow_once":
            Path(path).write_text("text")
        update("tool_call_update", toolCallId=call["toolCallId"], status="completed")
        return chosen

    def tool(self, name, arguments):
        """Call one of covey's tools, as its MCP server would."""
        call = f"call{next(_numbers)}"
        update("tool_call", toolCallId=call, title=name)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(self.channel)
            connection.sendall(json.dumps([name, arguments]).encode() + b"\n")
            answer, _, news, *_ = json.loads(connection.makefile("rb").readline())
        update("tool_call_update", toolCallId=call, status="completed")
        return f"{answer} {news}".strip()

    def unasked(self, command):
        done = subprocess.run(["sh", "-c", command], stdin=subprocess.DEVNULL, capture_output=True, text=True)
        return done.stdout

    def report(self, kind, fields):
        update(kind, **fields)

    def tell(self, attribute):
        return getattr(self, attribute)

    def hang(self):
        sys.stdin.readline()
        raise Cancelled

    def crash(self, words):
        print(words, file=sys.stderr, flush=True)
        os._exit(1)


if __name__ == "__main__":
    agent = Scripted(json.loads(Path(sys.argv[1]).read_text()))
    print("A line that is not JSON", flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request and "method" in request:
            send(id=request["id"], **agent.answer(request["method"], request["params"]))
