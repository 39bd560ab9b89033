"""What the shipped check scripts share: reading their arguments, their settings and the files to compare with."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from covey.checks.changes import Change, is_binary
from covey.checks.script_settings import BEFORE, SETTINGS, ScriptSettings
from covey.errors import BadFile, BadInput, CoveyError
from covey.protocol.formats.text import printable, tidy
from covey.protocol.layout import CONFIG
from covey.protocol.team.permissions import selects

if TYPE_CHECKING:
    from covey.protocol.settings.config import Config

_MAX_TEXT_BYTES = 64 * 1024 * 1024


@dataclass(frozen=True)
class Job:
    root: Path
    files: Sequence[str]
    settings: ScriptSettings
    before: Path | None = None
    """Where the earlier versions are. Without it, everything in the files counts as new."""

    def changes(self, patterns: Sequence[str]) -> list[Change]:
        """The given files that the patterns select, and the earlier version of every changed file that they select."""
        now = {path: _text_bytes(self.root / path) for path in self.files if selects(patterns, path)}
        if not now:
            return []
        old = {path: _text_bytes(self.before / path) for path in _walk(self.before, patterns)} if self.before else {}
        return [Change(path, "100644", old.get(path), now.get(path)) for path in sorted({*now, *old})]

    def paths(self, patterns: Sequence[str]) -> list[str]:
        """Every file that the patterns select, text or not."""
        return sorted(_walk(self.root, patterns))

    def evidence(self, patterns: Sequence[str]) -> dict[str, bytes]:
        """The text files that the patterns select, as they were before the role could change them."""
        untrusted = set(self.settings.untrusted)
        paths = {path: self.root / path for path in _walk(self.root, patterns) if path not in untrusted}
        if self.before and untrusted:
            paths |= {path: self.before / path for path in _walk(self.before, patterns)}
        return {
            path: data for path in sorted(paths) if not paths[path].is_symlink() and (data := _text_bytes(paths[path]))
        }


def _text_bytes(path: Path) -> bytes | None:
    """A file's content, or nothing if it is a recording or a picture."""
    with path.open("rb") as file:
        start = file.read(8000)
        if is_binary(start, path.name):
            return None
        data = start + file.read(_MAX_TEXT_BYTES)
    if len(data) > _MAX_TEXT_BYTES:
        raise BadInput(f"{path.name} is larger than {_MAX_TEXT_BYTES >> 20} MiB.", "Split it.")
    return data


def readable(files: Mapping[str, bytes]) -> tuple[dict[str, str], list[str]]:
    """The text of each file, and a finding for each that has none."""
    texts: dict[str, str] = {}
    problems: list[str] = []
    for path, data in files.items():
        try:
            texts[path] = tidy(data.decode()).replace("\r", "\n")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            problems.append(f"{path}:{line}: the file is not UTF-8, so it was not read. Save it again as UTF-8.")
    return texts, problems


def _walk(root: Path, patterns: Sequence[str]) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        prefix = "" if folder == str(root) else os.path.relpath(folder, root) + "/"
        for name in files:
            if not name.startswith(".") and selects(patterns, prefix + name) and os.path.isfile(f"{folder}/{name}"):
                yield prefix + name


def workspace_config(root: Path) -> "Config":
    from covey.protocol.settings.config import FORMAT, Config, parse_config

    return parse_config((root / CONFIG).read_bytes()) if (root / CONFIG).is_file() else Config(format=FORMAT)


def _job(arguments: Sequence[str]) -> Job:
    here = Path.cwd()
    settings_file = os.environ.get(SETTINGS)
    if settings_file:
        settings = msgspec.json.decode(Path(settings_file).read_bytes(), type=ScriptSettings)
        return Job(here, [os.path.normpath(path) for path in arguments], settings, Path(os.environ[BEFORE]))
    if not arguments:
        raise BadInput("No files were given.", "Name the files to check, or run `covey check`.")
    for path in arguments:
        if not os.path.isfile(path):
            raise BadInput(f"{path} is not a file.", "Name the files to check.")
    root = next((folder for folder in (here, *here.parents) if (folder / CONFIG).is_file()), here)
    config = workspace_config(root)
    files = [os.path.relpath(Path(path).absolute().parent.resolve() / Path(path).name, root) for path in arguments]
    return Job(root, files, ScriptSettings(config.names, config.quotes, said=_said_in_checkout(root)))


def _said_in_checkout(root: Path) -> dict[str, str]:
    """The author's words, for a script that is run by hand."""
    from covey.protocol.words.statement import Statement, StatementState

    said = {}
    for file in sorted((root / Statement.folder).glob("*/*.yaml")):
        with suppress(BadFile):  # `covey status` names it
            statement = Statement.parse(str(file.relative_to(root)), file.read_bytes())
            if statement and not statement.tickets and statement.state is not StatementState.WITHDRAWN:
                said[statement.path] = statement.body
    return said


def main(check: Callable[[Job], Iterable[str]], arguments: Sequence[str]) -> int:
    try:
        findings = list(check(_job(arguments)))
    except CoveyError as error:
        print(printable(str(error)), file=sys.stderr)
        return error.code
    for finding in findings:
        print(printable(finding))
    return 1 if findings else 0
