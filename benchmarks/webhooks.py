"""A burst of webhook deliveries against the real `covey serve`: `uv run python -m benchmarks.webhooks`."""

import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

_SECRET = "invented-benchmark-secret"
_CONFIG = "format: 1\nbranch: main\nsources:\n  burst: {role: worker, secret_env: BURST_SECRET}\n"


class Result(NamedTuple):
    per_second: float
    deliveries: int
    commits: int


def _deliver(port: int, numbers: range) -> None:
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        for n in numbers:
            body = {"key": f"order:{n}", "title": f"Order {n}", "body": "It has not come. " * 20, "dedup_key": n}
            connection.request(
                "POST", "/hooks/burst", json.dumps(body).encode(), {"Authorization": f"Bearer {_SECRET}"}
            )
            answer = connection.getresponse()
            said = json.load(answer)
            if answer.status != 202 or said != {"events": 1, "new": 1}:
                raise RuntimeError(f"Delivery {n} got {answer.status} {said}.")


def measure(deliveries: int = 500, clients: int = 20) -> Result:
    """Each delivery opens a task. Fails unless all are acknowledged, and stored once."""
    with TemporaryDirectory() as name:
        root = Path(name)
        env = {"PATH": os.environ["PATH"], "HOME": name, "BURST_SECRET": _SECRET}

        def git(*args: str) -> list[str]:
            identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org")
            return subprocess.check_output(["git", *identity, *args], cwd=root, env=env, text=True).splitlines()

        (root / "roles").mkdir()
        (root / "roles/worker.md").write_text("---\nruntime: attached\n---\n")
        (root / "covey.yaml").write_text(_CONFIG)
        git("init", "-qb", "main")
        git("add", ".")
        git("commit", "-qm", "Start")
        command = [sys.executable, "-m", "covey", "serve", "--port", "0"]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, cwd=root, env=env, text=True, **streams) as server:
            try:
                port = next(int(found[1]) for line in server.stdout if (found := re.search(r"http://.*?:(\d+)", line)))
                started = time.perf_counter()
                with ThreadPoolExecutor(clients) as pool:
                    list(pool.map(lambda first: _deliver(port, range(first, deliveries, clients)), range(clients)))
                seconds = time.perf_counter() - started
            finally:
                server.terminate()
        events = len(git("ls-tree", "-r", "main", "events"))
        tasks = len(git("ls-tree", "-r", "main", "tasks"))
        if events != deliveries or tasks != deliveries:
            raise RuntimeError(f"{deliveries} deliveries left {events} events and {tasks} tasks.")
        return Result(deliveries / seconds, deliveries, len(git("rev-list", "main")) - 1)


if __name__ == "__main__":
    print(measure())
