"""Running the workspace's own checks by the pre-commit convention."""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from covey import process
from covey.checks.changes import SUBMODULE, Change, Finding, is_binary, pieces_of, start_of
from covey.checks.paths import leaves_tree
from covey.checks.script_settings import BEFORE, SETTINGS, ScriptSettings
from covey.checks.testing import bailing, output, summaries, wording
from covey.checks.testing.fault import AtFault, Ruling
from covey.checks.testing.output import Attempt
from covey.checks.testing.watching import Watching, run_watched
from covey.errors import CoveyError
from covey.protocol.formats.text import BOM
from covey.protocol.layout import CHECKS
from covey.protocol.settings.config import Config
from covey.protocol.settings.role import Role
from covey.protocol.team.permissions import is_plain
from covey.sandbox import confinement, harmless
from covey.sandbox.private_folders import PrivateFolders

_BATCH_BYTES = 96 * 1024
_BATCH_FILES = 4000
"""bubblewrap takes 9,000 arguments at most."""
_ARGUMENTS = re.compile(r"\$\{?[@*]")

Compare = Callable[[str, str, Callable[[], Attempt], Attempt], Ruling]
"""Rules on a check that has failed once. It gets the name, a key, a way to run it again, and the failed run."""


@dataclass(frozen=True)
class Program:
    """A script's path in the repository, or else a shell line."""

    name: str
    script: str = ""
    line: str = ""


def programs(scripts: Mapping[str, bytes], executable: Collection[str], lines: Sequence[str]) -> list[Program]:
    top = [path for path in sorted(scripts) if path in executable and os.path.dirname(path) == CHECKS]
    return [
        *(Program(os.path.basename(path), script=path) for path in top),
        *(Program(" ".join(line.split()), line=line) for line in lines if line.strip()),
    ]


@dataclass(frozen=True)
class ProgramRunner:
    """Runs the workspace's checks in one work tree, inside the role's sandbox."""

    role: Role | None
    config: Config
    tree: Path
    scratch: Path
    env: Mapping[str, str]
    private: PrivateFolders
    stop: Callable[[], bool]
    stand_in: Role | None = None
    """For the author's changes, where `role` is `None`: the role in whose sandbox the checks run."""
    said: Mapping[str, str] = field(default_factory=dict)
    show: Callable[[str], None] = Watching().show
    compare: Compare | None = None

    def run(self, to_run: Sequence[Program], scripts: Mapping[str, bytes], changes: Sequence[Change]) -> list[Finding]:
        changes = [change for change in changes if is_plain(change.path)]
        files = [
            f"./{change.path}" if change.path.startswith(("-", "@", "+")) else change.path
            for change in changes
            if change.after is not None and not leaves_tree(change, self.tree)
            if os.path.isfile(self.tree / change.path)
        ]
        self.scratch.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix="checks-", dir=self.scratch.absolute()) as name:
            folder = Path(name)
            are_shipped = all(program.script and harmless.is_shipped(scripts[program.script]) for program in to_run)
            _write_earlier_versions(folder / "before", changes, with_binaries=not are_shipped)
            env = {"COVEY_PYTHON": sys.executable, **self.env, **self._write_inputs(folder, scripts, changes)}
            return [finding for program in to_run for finding in self._run_one(program, folder, files, env)]

    def _write_inputs(self, folder: Path, scripts: Mapping[str, bytes], changes: Sequence[Change]) -> dict[str, str]:
        for path, content in scripts.items():
            if is_plain(path):
                _put(folder / path, _runnable(content)).chmod(0o755)
        names = msgspec.structs.replace(self.config.names, forbidden=(), forbidden_file="")
        paths = tuple(change.path for change in changes if self.role and _is_unicode(change.path))
        told = ScriptSettings(names, self.config.quotes, paths, dict(self.said))
        settings = _put(folder / "settings.json", msgspec.json.encode(told))
        return {BEFORE: str(folder / "before"), SETTINGS: str(settings)}

    def _run_one(self, program: Program, folder: Path, files: list[str], env: Mapping[str, str]) -> Iterator[Finding]:
        late = process.after(self.config.check_timeout)
        text = _text_of(program, folder)
        for batch in _batches(files):
            if self.stop():
                yield Finding(program.name, "It did not run, because the turn was stopped.")
                return
            try:
                argv = self._argv(program, folder, batch)
                attempt = self._attempt(argv, text, env, late)
                ruling = self._compared(program, text, batch, attempt, partial(self._attempt, argv, text, env))
            except (OSError, CoveyError) as error:
                cause = f"{error.strerror}. Is its `#!` line right?" if isinstance(error, OSError) else error
                yield Finding(program.name, f"It could not start: {cause}")
                return
            if ruling and ruling.fault is AtFault.WORK:
                said = wording.refusal("", ruling, self.config.check_timeout)
                yield Finding(program.name, said.replace(f"{folder}/{CHECKS}", CHECKS) or "It failed.")
            elif not attempt.passed and not ruling:
                said = _readable(attempt.output).replace(f"{folder}/{CHECKS}", CHECKS)
                yield Finding(program.name, f"{said}\n{self._why_it_failed(attempt.code, said, late())}".strip())
            if attempt.code is None:
                return

    def _argv(self, program: Program, folder: Path, files: Sequence[str]) -> list[str]:
        argv = [*_command(program, folder), *files]
        role = self.role or self.stand_in
        if role is None:
            return argv
        role = confinement.for_check(role, only_reads=_only_reads(program, folder))
        return confinement.confine(argv, role=role, tree=self.tree, scratch=self.scratch, private=self.private)

    def _attempt(
        self, argv: Sequence[str], text: str, env: Mapping[str, str], late: Callable[[], bool] | None = None
    ) -> Attempt:
        is_late = late or process.after(self.config.check_timeout)
        watching = Watching(lambda: self.stop() or is_late(), self.show)
        code, said = run_watched(argv, cwd=self.tree, env=bailing.going_on(env), watching=watching)
        return output.read(code, said, text, self.tree)

    def _compared(
        self, program: Program, text: str, files: Sequence[str], attempt: Attempt, again: Callable[[], Attempt]
    ) -> Ruling | None:
        """Only tests are compared with the base. Any other check's complaint stands as it is."""
        lacks_summary = not attempt.summaries and summaries.names_runner(text)
        may_have_ended_early = attempt.passed and (lacks_summary or attempt.without_tests)
        if not (self.compare and (attempt.has_known_runner or may_have_ended_early) and attempt.code is not None):
            return None
        return self.compare(program.name, repr((program, files)), again, attempt)

    def _why_it_failed(self, code: int | None, said: str, late: bool) -> str:
        if code is None and late:
            return f"It did not finish within {self.config.check_timeout:g} s (`check_timeout`)."
        if code is None:
            return "It was stopped with the turn."
        if code < 0:
            return f"It was ended by signal {-code}."
        return "" if code == 1 and said else f"It exited with code {code}."


def _write_earlier_versions(folder: Path, changes: Sequence[Change], *, with_binaries: bool) -> None:
    """covey's own scripts read no more of a recording or a picture than its start, so they get only that."""
    folder.mkdir()
    for change in changes:
        if change.before is None or change.mode == SUBMODULE:
            continue
        file = folder / change.path
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as opened:
            if with_binaries or not is_binary(change.before, change.path):
                opened.writelines(pieces_of(change.before))
            else:
                opened.write(start_of(change.before))


def _only_reads(program: Program, folder: Path) -> bool:
    """A model may have written the script, so only covey's own are trusted."""
    if program.script:
        return harmless.is_shipped((folder / program.script).read_bytes())
    return harmless.only_reads(program.line)


def _text_of(program: Program, folder: Path) -> str:
    """The shell line, or the script without its comments."""
    if not program.script:
        return program.line
    content = (folder / program.script).read_bytes()
    return "" if is_binary(content) else re.sub(r"(?m)^\s*#.*", "", content.decode(errors="replace"))


def _command(program: Program, folder: Path) -> list[str]:
    if program.script:
        with (folder / program.script).open("rb") as file:
            start = file.read(8000)
        if start.startswith(b"#!") or is_binary(start):
            return [str(folder / program.script)]
        return ["/bin/sh", str(folder / program.script)]
    # After a `;`, the first file would be taken for a command.
    line = program.line if _ARGUMENTS.search(program.line) else program.line.rstrip(";&| \t\n") + ' "$@"'
    return ["/bin/sh", "-c", line, "sh"]


def _runnable(content: bytes) -> bytes:
    """The script without a byte order mark or Windows line ends, which would keep it from starting."""
    return content if is_binary(content) else content.removeprefix(BOM.encode()).replace(b"\r\n", b"\n")


def _put(path: Path, content: bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def _is_unicode(path: str) -> bool:
    with suppress(UnicodeEncodeError):
        path.encode()
        return True
    return False


def _batches(files: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for path in files:
        if size > _BATCH_BYTES or len(batch) == _BATCH_FILES:
            yield batch
            batch = []
            size = 0
        batch.append(path)
        size += len(os.fsencode(path)) + 9  # an argument also takes a pointer and a closing NUL
    yield batch


def _readable(said: str) -> str:
    """The end of an output. If its start is cut off, the first word goes too: it may be half of a secret."""
    if len(said) >= process.TAIL_BYTES:
        said = "[…] " + re.sub(r"^\S*(?:\s+[A-Za-z0-9+/=]{40,})*", "", said[-process.TAIL_BYTES :], count=1)
    return said.strip()
