"""Starting git: argument lists, a timeout, no prompts and untranslated messages."""

import os
import select
import signal
import subprocess
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from covey.errors import BadInput, CoveyError
from covey.store.repo_paths import RepoPaths

OLDEST = (2, 38)
INSTALL_GIT = f"Install git {OLDEST[0]}.{OLDEST[1]} or newer."
TIMEOUT = 300.0
WATCH_SECONDS = 0.25
PIECE_BYTES = 512 * 1024
_EXIT_SECONDS = 5
_NO_HOOKS = {"core.hooksPath": os.devnull, "core.fsmonitor": "false"}
"""A hook may run the project's tests, and so what a role wrote, with the user's rights."""
STREAMED_FROM = "16m"
_STREAMING = {"core.bigFileThreshold": STREAMED_FROM}
"""git holds a smaller file in memory, several times over when it packs or compares it. Its own limit is 512 MiB."""
_STREAMING_BY_COMMAND: dict[str, dict[str, str]] = {
    **{command: {} for command in ("update-index", "hash-object")},
    **{command: _STREAMING | {"pack.compression": "0"} for command in ("read-tree", "checkout-index", "status")},
}
"""git compresses a file that it streams even if it has it already, or only wants its id.

So the commands that store files map them instead, and those that store nothing compress at no cost.
"""
_QUIET = {
    "LANGUAGE": "C",
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_FLUSH": "1",
}


class GitFailed(CoveyError):
    def __init__(self, command: str, errors: str) -> None:
        super().__init__(f"git {command} failed: {' '.join(errors.split()) or 'it gave no reason'}")


def not_installed() -> BadInput:
    return BadInput("git is not installed.", INSTALL_GIT)


def met_a_prune(errors: str) -> bool:
    """Whether `git prune` removed the temporary file of an object that git was storing, or its empty folder."""
    was_storing = "failed to insert into database" in errors or "to database" in errors
    return was_storing and "No such file" in errors


def is_disk_full(error: Exception) -> bool:
    """Whether git, or covey itself, could not write for lack of room."""
    causes = ("No space left", "File too large", "quota exceeded", "Out of diskspace", "unable to write")
    return isinstance(error, GitFailed | OSError) and any(cause.lower() in str(error).lower() for cause in causes)


class GitResult(NamedTuple):
    code: int
    out: bytes
    errors: str


Watch = Callable[[int, bytes], str]
"""Gets git's process id and its standard error so far, every `WATCH_SECONDS`. Returns why to end it, or nothing."""


@cache
def drop_relative_search_paths() -> None:
    """For this process and all that it starts. The current folder may hold programs that a role wrote."""
    os.environ["PATH"] = _absolute_path()


def _absolute_path() -> str:
    """git runs in a work tree, where a relative entry would find a `git` or an `ssh` that a role wrote."""
    return os.pathsep.join(folder for folder in os.get_exec_path() if os.path.isabs(folder))


def _end(child: "subprocess.Popen[bytes]") -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)
        with suppress(subprocess.TimeoutExpired):
            child.communicate(timeout=1)
            return


@contextmanager
def _ending_with_covey(child: "subprocess.Popen[bytes]") -> Iterator[None]:
    """A transfer that outlived covey could hang for ever, or publish a change long after its command was ended."""

    def end(number: int, _: object) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGTERM)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    numbers = (signal.SIGTERM, signal.SIGHUP) if threading.current_thread() is threading.main_thread() else ()
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, end)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _watched(child: "subprocess.Popen[bytes]", stdin: bytes, watch: Watch) -> GitResult:
    unsent: bytes | None = stdin
    try:
        while True:
            try:
                out, errors = child.communicate(unsent, WATCH_SECONDS)
                return GitResult(child.returncode, out, errors.decode(errors="replace"))
            except subprocess.TimeoutExpired as waiting:
                unsent = None
                why = watch(child.pid, waiting.stderr or b"")
                if why:
                    return GitResult(-1, b"", why)
    finally:
        if child.returncode is None:
            _end(child)


def _command(args: Iterable[str]) -> str:
    return next((arg for arg in args if not arg.startswith("-") and "=" not in arg), "")


def names(data: bytes) -> list[str]:
    """The fields of `-z` output. Each ends with a NUL."""
    return os.fsdecode(data).split("\0")[:-1]


def joined(fields: Iterable[str]) -> bytes:
    """The input for `-z --stdin`."""
    return os.fsencode("".join(f"{field}\0" for field in fields))


class Git:
    def __init__(
        self, folder: Path, env: Mapping[str, str] | None = None, settings: Mapping[str, str] | None = None
    ) -> None:
        self.folder = folder
        self.env = _QUIET | dict(env or {})
        self._settings = dict(settings or {})

    @classmethod
    def at(cls, repo: RepoPaths) -> "Git":
        # Explicit, because covey may run inside a hook, where git sets these to something else.
        places = {"GIT_DIR": repo.gitdir, "GIT_WORK_TREE": repo.root, "GIT_INDEX_FILE": repo.gitdir / "index"}
        return cls(repo.root, {name: str(path) for name, path in places.items()})

    def using(self, **env: str) -> "Git":
        return Git(self.folder, self.env | env, self._settings)

    def configured(self, settings: Mapping[str, str]) -> "Git":
        """With these settings in place of the user's. They do not reach a remote, even one on this disk."""
        return Git(self.folder, self.env, self._settings | dict(settings))

    def start(self, *args: str) -> "subprocess.Popen[bytes]":
        """In a session of its own, so that a signal meant for covey never stops git halfway."""
        drop_relative_search_paths()
        streaming = _STREAMING_BY_COMMAND.get(_command(args), _STREAMING)
        # `git config` runs nothing, and is there to show the user's own settings.
        chosen = {} if args[0] == "config" else _NO_HOOKS | streaming | self._settings
        settings = [word for name, value in chosen.items() for word in ("-c", f"{name}={value}")]
        try:
            return subprocess.Popen(
                ["git", *settings, *args],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=self.folder if os.access(self.folder, os.X_OK) else None,
                env={**os.environ, "PATH": _absolute_path(), **self.env},
                start_new_session=True,
            )
        except FileNotFoundError:
            raise not_installed() from None

    def attempt(
        self, *args: str, stdin: bytes = b"", timeout: float = TIMEOUT, watch: Watch | None = None
    ) -> GitResult:
        """A `watch` takes the place of the timeout."""
        child = self.start(*args)
        # Once the pipes have closed, `communicate` would poll for the exit and oversleep it by a millisecond.
        child.wait = lambda timeout=None: subprocess.Popen.wait(child)  # type: ignore[method-assign]
        try:
            if watch:
                with _ending_with_covey(child):
                    return _watched(child, stdin, watch)
            out, errors = child.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            _end(child)
            return GitResult(-1, b"", f"no answer in {timeout:g} s")
        finally:
            del child.wait
        return GitResult(child.returncode, out, errors.decode(errors="replace"))

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        done = self.attempt(*args, stdin=stdin)
        if done.code and met_a_prune(done.errors):
            done = self.attempt(*args, stdin=stdin)
        if done.code:
            raise GitFailed(_command(args), done.errors)
        return done.out

    def stream(self, *args: str, stdin: bytes = b"") -> Iterator[bytes]:
        """The output in pieces, each but the last of `PIECE_BYTES`. The caller may stop at any point.

        Only for a command that reads all of its input first, and says little on its standard error.
        """
        with self.start(*args) as child:
            assert child.stdin and child.stdout and child.stderr
            with suppress(BrokenPipeError), child.stdin:
                child.stdin.write(stdin)
            while piece := child.stdout.read(PIECE_BYTES):
                yield piece
            errors = child.stderr.read().decode(errors="replace")
        if child.returncode:
            raise GitFailed(args[0], errors)

    def line(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, stdin=stdin)).strip()

    def is_ancestor(self, older: str, newer: str) -> bool:
        """A commit that this clone lacks is nobody's ancestor. Any other failure is no answer, and raises."""
        if older == newer:
            return True
        done = self.attempt("merge-base", "--is-ancestor", older, newer)
        if done.code not in (0, 1) and "Not a valid" not in done.errors:
            raise GitFailed("merge-base", done.errors)
        return done.code == 0


def _dismiss(child: "subprocess.Popen[bytes]") -> None:
    assert child.stdin and child.stdout and child.stderr
    with suppress(OSError):
        child.stdin.close()
    closed = select.poll()
    closed.register(child.stdout, select.POLLIN)
    if not closed.poll(_EXIT_SECONDS * 1000):
        child.terminate()
    child.stdout.close()
    child.stderr.close()
    child.wait()


class Pipe:
    """A git process that stays and answers request after request. It ends when its input closes."""

    def __init__(self, git: Git, *args: str) -> None:
        self._git = git
        self._args = args
        self._child: subprocess.Popen[bytes] | None = None

    def open(self) -> "subprocess.Popen[bytes]":
        if self._child is None or self._child.poll() is not None:
            self.close()
            self._child = self._git.start(*self._args)
            self._dismiss = weakref.finalize(self, _dismiss, self._child)
        return self._child

    def ask(self, request: bytes) -> bytes:
        """Send a request and return one line of the answer."""
        child = self.open()
        assert child.stdin and child.stdout and child.stderr
        try:
            with suppress(BrokenPipeError):
                child.stdin.write(request)
                child.stdin.flush()
            watched = select.poll()
            errors = b""
            for stream in (child.stdout, child.stderr):
                watched.register(stream, select.POLLIN)
            # Warnings are drained as they come: a full pipe would stop git for ever.
            while (ready := dict(watched.poll(TIMEOUT * 1000))) and child.stdout.fileno() not in ready:
                more = os.read(child.stderr.fileno(), 65536)
                if not more:
                    break
                errors += more
            answer = child.stdout.readline() if ready else b""
            if answer:
                return answer.rstrip(b"\n")
            child.terminate()
            raise GitFailed(self._args[0], (errors + child.stderr.read()).decode(errors="replace"))
        except BaseException:
            self.close()
            raise

    def take(self, size: int) -> bytes:
        """The rest of an answer."""
        assert self._child and self._child.stdout
        return self._child.stdout.read(size)

    def close(self) -> None:
        if self._child:
            self._dismiss()
            self._child = None
