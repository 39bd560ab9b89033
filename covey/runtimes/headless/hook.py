"""The program's hook: hands the event on standard input to the session at the given socket, and prints its answer.

It runs twice for each tool call, so it is started as a file and imports nothing of covey's.
"""

import json
import socket
import sys

if __name__ == "__main__":
    event = json.load(sys.stdin.buffer)
    kept = {name: event.get(name) for name in ("tool_name", "tool_input")}
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[1])
        connection.sendall(json.dumps([event["hook_event_name"], kept]).encode() + b"\n")
        print(json.loads(connection.makefile("rb").readline())[0])
