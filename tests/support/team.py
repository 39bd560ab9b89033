"""Real workspaces for tests."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from covey.engine.dispatch.dispatcher import Dispatcher
from covey.engine.dispatch.turn_pool import Options
from covey.engine.workspace import Workspace
from covey.operations import tasks
from covey.protocol.turns import keyboard
from covey.protocol.turns.turn import Turn
from tests.support import preloaded

COVEY = [sys.executable, "-m", "covey"]
IDENTITY = ("-c", "user.name=Author", "-c", "user.email=author@example.org")
SETTINGS = ("-c", "core.quotePath=false", "-c", "maintenance.auto=false")


def git(folder, *args, check=True):
    done = subprocess.run(["git", *IDENTITY, *SETTINGS, *map(str, args)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stderr
    return done.stdout.strip()


def role_file(settings):
    """A string stands for a command role that may write `out/`, and needs no sandbox beside a model."""
    if isinstance(settings, str):
        settings = {"command": settings, "sandbox": False}
    settings = {"runtime": "command", "writes": ["out/**"]} | settings
    return "---\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in settings.items()) + "---\nDo the work.\n"


def until(condition, seconds=30):
    """Wait for something that another process or thread does, and return it."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Clock:
    """The real time plus what a test has added; or, given a start, a clock that moves only when told."""

    def __init__(self, start=None):
        self.start, self.added = start, timedelta()

    def __call__(self):
        return (self.start or datetime.now(UTC)) + self.added

    def advance(self, **amount):
        self.added += timedelta(**amount)


class Team:
    """One clone. `ws` is a workspace in this process, on `clock`; `covey` and `start` run the real command."""

    def __init__(self, root, opened):
        self.root, self.clock, self.said = Path(root), Clock(), []
        self._opened, self._ws = opened, None
        opened.callback(lambda: self._ws and self._ws.store.close())

    @classmethod
    def create(cls, root, opened, roles, config="", files=None, remote=False):
        """The first role is the lead. `config` is more text for covey.yaml."""
        root.mkdir(parents=True)
        team = cls(root, opened)
        git(root, "init", "-q", "-b", "main", "--template=")
        lead = f"lead: {next(iter(roles))}\n" if roles and "lead:" not in config else ""
        team.write("covey.yaml", f"format: 1\nbranch: main\n{lead}{'remote: origin' * remote}\n{config}")
        team.write("STAN.md", "# Stan\n\nKlawiatura: dyspozytor\n\nThe author's prose.\n")
        team.write("SKRZYNKA.md", "# Skrzynka\n\n")
        for name, settings in roles.items():
            team.write(f"roles/{name}.md", role_file(settings))
        for path, text in (files or {}).items():
            team.write(path, text)
        team.commit("Start")
        if remote:
            git(root.parent, "init", "-q", "--bare", "-b", "main", "--template=", team.remote)
            team.git("remote", "add", "origin", team.remote)
            team.git("push", "-qu", "origin", "main")
        return team

    @property
    def remote(self):
        return self.root.parent / "remote.git"

    def clone(self, name, *options):
        git(
            self.root.parent,
            "clone",
            "-q",
            "--template=",
            *options,
            self.remote.as_uri() if options else self.remote,
            name,
        )
        return Team(self.root.parent / name, self._opened)

    @property
    def ws(self):
        self._ws = self._ws or Workspace(self.root, lambda: self.clock(), self.said.append)
        return self._ws

    def git(self, *args, check=True):
        return git(self.root, *args, check=check)

    def write(self, path, text):
        """Text that starts with `#!` is made executable."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        if text[:2] == "#!":
            file.chmod(0o755)

    def append(self, path, text):
        self.write(path, self.read(path) + text)

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def commit(self, message, push=False):
        self.git("add", "-A")
        self.git("commit", "-qm", message)
        if push:
            self.git("push", "-q", "origin", "main")

    def head(self):
        return self.git("rev-parse", "main")

    def subjects(self):
        """The oldest first."""
        return self.git("log", "--reverse", "--format=%s", "main").splitlines()

    def covey(self, *args, code=0, env=None, stdin="", cwd=None):
        """Run the command and check its exit code, unless `code` is None. With an `env`, Python starts afresh."""
        args, cwd = list(map(str, args)), cwd or self.root
        if env is None and preloaded.suits(os.environ):
            done = preloaded.run(args, cwd, dict(os.environ), stdin)
        else:
            env = os.environ | (env or {})
            done = subprocess.run([*COVEY, *args], cwd=cwd, env=env, input=stdin, capture_output=True, text=True)
        assert code in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        assert "Traceback" not in done.stderr and "A bug in covey" not in done.stderr, done.stderr
        return done

    def start(self, *args, env=None):
        """The command in the background, with both streams on its `stdout`. It is ended with the test."""
        child = subprocess.Popen(
            [*COVEY, *map(str, args)],
            cwd=self.root,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._opened.callback(_end, child)
        return child

    def add(self, title="A task", **fields):
        return tasks.add(self.ws, title, **fields).id

    def task(self, id):
        return tasks.show(self.ws, id)

    def records(self, kind, **query):
        with self.ws.look() as snapshot:
            return list(snapshot.find(kind, **query))

    def turns(self):
        """The oldest first."""
        return self.records(Turn)

    def holder(self, lane=""):
        with self.ws.look() as snapshot:
            return keyboard.holder(snapshot, lane)

    def dispatch(self, **options):
        """`covey dispatch --until-idle` in this process. What it says is added to `said`."""
        Dispatcher(self.ws, Options(**{"until_idle": True} | options), self.said.append).run(events=False)

    @contextmanager
    def dispatcher(self, **options):
        """A dispatcher to drive by hand with `tick()`."""
        dispatcher = Dispatcher(self.ws, Options(**options), self.said.append)
        try:
            yield dispatcher
        finally:
            dispatcher.close()


def settle(dispatcher):
    """Tick until nothing runs and nothing changes."""
    until(lambda: not (dispatcher.pool.active or dispatcher.pool.jobs or dispatcher.tick()))


def _end(child):
    child.terminate()
    with suppress(subprocess.TimeoutExpired, ValueError):
        child.communicate(timeout=10)
    child.kill()
