"""A bare repository behind a loopback connection that can be slow, far away or dead."""

import queue
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import suppress


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        link = self.server
        length = self.request.recv(4, socket.MSG_WAITALL)
        request = length + self.request.recv(int(length, 16) - 4, socket.MSG_WAITALL)
        if link.hangs is not None and link.hangs.encode() in request:
            link.hanging.set()
            link.freed.wait()
            return
        time.sleep(link.latency * (link.handshakes + 0.5))
        daemon = ["git", "daemon", "--inetd", "--export-all", "--enable=receive-pack", "--log-destination=none"]
        with subprocess.Popen(daemon, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as git:
            git.stdin.write(request)
            up = (lambda: self._receive(link.rate), git.stdin.write, git.stdin.close)
            threading.Thread(target=self._carry, args=up, daemon=True).start()
            self._carry(lambda: git.stdout.read(65536), self.request.sendall, lambda: None)

    def _receive(self, rate):
        data = self.request.recv(4096)
        time.sleep(len(data) / rate if rate else 0)
        return data

    def _carry(self, read, write, close):
        on_the_way = queue.SimpleQueue()

        def take():
            with suppress(OSError, ValueError):
                for data in iter(read, b""):
                    on_the_way.put((time.monotonic() + self.server.latency / 2, data))
            on_the_way.put(None)

        threading.Thread(target=take, daemon=True).start()
        with suppress(OSError, ValueError):
            for due, data in iter(on_the_way.get, None):
                time.sleep(max(0, due - time.monotonic()))
                write(data)
        close()


class Link(socketserver.ThreadingTCPServer):
    daemon_threads = True
    latency = 0.0
    """Seconds for a round trip."""
    handshakes = 2
    """Round trips before the first request, as for TCP and TLS."""
    rate = 0
    """Bytes a second towards the remote; 0 for any."""
    hangs = None
    """Requests that hold this get no answer: "receive-pack" for pushes, "" for all."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
        self.hanging, self.freed = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def connect(self, team):
        team.git("config", "remote.origin.url", f"git://127.0.0.1:{self.server_address[1]}{team.remote}")

    def recover(self):
        self.hangs = None
        self.freed.set()

    def __exit__(self, *_):
        self.recover()
        self.shutdown()
        self.server_close()
