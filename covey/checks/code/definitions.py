"""Whether a turn changes what defines its own checks.

Starting from the checks' command lines, covey follows the scripts, make targets and package scripts that they call,
once in the files before the turn and once after it, and compares what it found. Nothing is executed.
"""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path, PurePosixPath

from covey.checks.changes import Change, Content, as_text, whole
from covey.checks.code import makefiles, runner_settings
from covey.checks.programs import Program
from covey.protocol.team.permissions import is_plain

_SHELLS = ("sh", "bash", "dash", "zsh", ".", "source")
_INTERPRETER = re.compile(r"python[\d.]*|\$\{?\w*python\w*\}?|node|tsx|ts-node|ruby|perl|php", re.IGNORECASE)
_BEFORE_PROGRAM = re.compile(
    r"\w+=.*|-.*|\d+[smh]?|[!{]|exec|env|if|then|else|elif|do|while|time|timeout|nice|command|xargs|xvfb-run"
    r"|npx|cross-env|uv|uvx|poetry|pipenv|run"
)
_PACKAGE_MANAGERS = ("npm", "yarn", "pnpm", "bun", "turbo", "lerna", "nx", "npm-run-all", "run-s", "run-p")
_ALL_PACKAGES = re.compile(r"-ws?|--workspaces?(=.*)?|workspaces?|-r|--recursive|--filter(=.*)?|-F|turbo|lerna|nx")
_SETTINGS_OPTIONS = ("-c", "--config", "--config-file", "--rcfile", "--require", "-r", "--import")
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "package.json")
_TEST_FILE = re.compile(r"test_.*|.*[._-](test|spec)\.\w+")
_HELPER = re.compile(r"(^|/)(scripts?|tools?|ci)/|(run|check|lint|verify)[^/]*$")
_STARTS_PROGRAM = re.compile(r"\b(?:run|call|check_call|check_output|Popen|system|exec\w*|spawn\w*)\(([^)]*)")
_MOST_BYTES = 1024 * 1024
_NAMED = 5

Read = Callable[[str], bytes | None]


def changed(changes: Sequence[Change], tree: Path, to_run: Sequence[Program], scripts: Mapping[str, bytes]) -> str:
    """A sentence for the author, or nothing. `tree` holds the files after the changes."""
    earlier = {change.path: change.before for change in changes}
    later = {change.path: change.after for change in changes}

    def before(path: str) -> bytes | None:
        return _held(earlier[path]) if path in earlier else _read(tree, path)

    def after(path: str) -> bytes | None:
        return _held(later[path]) if path in later else _read(tree, path)

    old, new = (_Definition(read, tree, list(later)).of(to_run, scripts) for read in (before, after))
    # A part in a file that the turn left alone differs only because of another, which is the one to name.
    differing = sorted(
        (path, part)
        for path, part in old.keys() | new.keys()
        if path in later and old.get((path, part)) != new.get((path, part))
    )
    places = [f"{part} in {path}" if part else path for path, part in differing]
    places += [path for path in later if path in scripts and (path, "") not in differing]
    if not places:
        return ""
    more = f" and {len(places) - _NAMED} more" if len(places) > _NAMED else ""
    return f"The work changes what defines its own checks: {', '.join(places[:_NAMED])}{more}."


def _held(content: Content | None) -> bytes | None:
    return None if content is None else whole(content)


def _read(tree: Path, path: str) -> bytes | None:
    file = tree / path
    if is_plain(path) and os.path.isfile(file) and file.resolve().is_relative_to(tree.resolve()):
        with file.open("rb") as opened:
            return opened.read(_MOST_BYTES)
    return None


def _commands(text: str) -> Iterator[list[str]]:
    """The words of each simple command in shell text, roughly."""
    text = re.sub(r"""\$\(dirname [^)]*\)/|\$\{?(PWD|0%/\*)\}?/|\$\(pwd\)/""", "./", text.replace("\\\n", " "))
    for line in text.split("\n"):
        lexer = shlex.shlex(line.lstrip("@+- \t"), posix=True, punctuation_chars=";&|()`")
        lexer.whitespace_split = True
        try:
            tokens = list(lexer)
        except ValueError:  # a quotation that goes on in the next line
            tokens = re.findall(r"""[;&|()`]+|[^\s;&|()`"']+""", line)
        words: list[str] = []
        for token in (*tokens, ";"):
            if token.strip(";&|()`"):
                words.append(token)
            elif words:
                yield words
                words = []


def _is_shell(path: str, data: bytes) -> bool:
    if data.startswith(b"#!"):
        return bool(re.match(rb"#!.*\b(ba|da|z|k)?sh\b", data))
    return PurePosixPath(path).suffix in ("", ".sh", ".bash") and b"\0" not in data


class _Definition:
    """The parts of one version of the files that the checks depend on, by their file and name."""

    def __init__(self, read: Read, tree: Path, changed_paths: Sequence[str]) -> None:
        self._read = read
        self._tree = tree
        self._changed = changed_paths
        self._parts: dict[tuple[str, str], object] = {}
        self._seen: set[tuple[str, ...]] = set()

    def of(self, to_run: Sequence[Program], scripts: Mapping[str, bytes]) -> dict[tuple[str, str], object]:
        for program in to_run:
            if program.script:
                self._follow_script(program.script, scripts[program.script], "", is_direct=True)
            else:
                self._follow(program.line, "", is_direct=True)
        return self._parts

    def _is_first(self, *what: str) -> bool:
        is_first = what not in self._seen
        self._seen.add(what)
        return is_first

    def _follow_script(self, path: str, data: bytes, folder: str, *, is_direct: bool) -> None:
        if _is_shell(path, data):
            self._follow(as_text(data), folder, is_direct=is_direct, beside=os.path.dirname(path))
        else:
            self._tools(re.findall(r"[\w.-]+", as_text(data)), folder)
            for arguments in _STARTS_PROGRAM.findall(as_text(data)):
                strings = [text for _, text in re.findall(r"""(["'`])(.*?)\1""", arguments)]
                self._follow(" ".join(strings), folder)

    def _follow(self, text: str, folder: str, *, is_direct: bool = False, beside: str = "") -> None:
        """Shell text that starts in `folder`. `is_direct` says that the author's own check holds it."""
        if not self._is_first(text, folder):
            return
        folders = list(dict.fromkeys([folder, beside or folder]))
        for words in _commands(text):
            if words[0] == "cd" and len(words) > 1 and "$" not in words[1]:
                folders.append(_join(folders[-1], words[1]))  # the earlier ones stay: it may be in a subshell
            for place in folders:
                self._command(words, place, is_direct)

    def _command(self, words: list[str], folder: str, is_direct: bool) -> None:
        self._tools(words, folder)
        if any(os.path.basename(word) in (*runner_settings.SETTINGS, "node") for word in words):
            self._settings_files(words, folder)
        for number, word in enumerate(words):
            name = os.path.basename(word)
            if name in ("make", "gmake"):
                self._make(words[number + 1 :], folder)
            elif name in _PACKAGE_MANAGERS:
                self._package_scripts(words[number:], folder)
        self._called_file(words, folder, is_direct)

    def _called_file(self, words: list[str], folder: str, is_direct: bool) -> None:
        called = [word for word in words if not _BEFORE_PROGRAM.fullmatch(word)]
        if called and (os.path.basename(called[0]) in _SHELLS or _INTERPRETER.fullmatch(os.path.basename(called[0]))):
            if "-c" in words and os.path.basename(called[0]) in _SHELLS:
                self._follow(" ".join(called[1:2]), folder, is_direct=is_direct)
            elif "-m" in words and len(called) > 1:
                module = called[1].replace(".", "/")
                for path in (f"{module}.py", f"{module}/__main__.py"):
                    self._script(_join(folder, path), folder, is_direct or called[1] in runner_settings.SETTINGS)
            elif len(called) > 1:
                self._script(_join(folder, called[1]), folder, is_direct)
        elif called and "/" in called[0]:
            self._script(_join(folder, called[0]), folder, is_direct)

    def _script(self, path: str, folder: str, is_direct: bool) -> None:
        """A file that is run. Tests, and the program that they try, are the role's ordinary work."""
        data = self._read(path)
        if data is None:
            return
        is_test = _TEST_FILE.fullmatch(os.path.basename(path)) and not _HELPER.search(path)
        if _is_shell(path, data) or (not is_test and (is_direct or _HELPER.search(path))):
            self._parts[path, ""] = data
            self._follow_script(path, data, folder, is_direct=False)

    def _settings_files(self, words: Sequence[str], folder: str) -> None:
        """The files that a tool's options name. Of a shared one, `_tools` takes the tool's part."""
        split = [piece for word in words for piece in (word.split("=", 1) if word.startswith("--") else [word])]
        for option, value in pairwise(split):
            if option in _SETTINGS_OPTIONS and os.path.basename(value) not in _SHARED_FILES:
                path = _join(folder, value)
                self._parts[path, ""] = self._read(path)

    def _tools(self, words: Sequence[str], folder: str) -> None:
        for tool in {os.path.basename(word).partition("=")[0] for word in words} & runner_settings.SETTINGS.keys():
            if not self._is_first("tool", tool, folder):
                continue
            for pattern, part in runner_settings.SETTINGS[tool].items():
                for path in self._changed:
                    if fnmatchcase(f"/{path}", f"*/{pattern}"):
                        label = "" if part.startswith("<") else part.replace("/", ".").rstrip(":")
                        shown = f"`{label}`" if label else ""
                        self._parts[path, shown] = runner_settings.part_of(path, self._read(path), part)
            if tool in ("tox", "nox", "hatch", "pdm", "poe", "just"):  # their settings start further tools
                for name in ("tox.ini", "tox.toml", "noxfile.py", "hatch.toml", "justfile", "pyproject.toml"):
                    self._tools(re.findall(r"[\w.-]+", as_text(self._read(_join(folder, name)))), folder)
            if tool == "tox":
                self._follow(re.sub(r"(?m)^commands\w*\s*=", "", as_text(self._read(_join(folder, "tox.ini")))), folder)

    def _make(self, arguments: Sequence[str], folder: str) -> None:
        names = list(makefiles.NAMES)
        goals: list[str] = []
        for previous, word in zip(["", *arguments], arguments, strict=False):
            if previous == "-C" or word.startswith("--directory="):
                folder = _join(folder, word.removeprefix("--directory="))
            elif previous == "-f" or word.startswith("--file="):
                names = [word.removeprefix("--file=")]
            elif re.fullmatch(r"[A-Za-z_.][\w./-]*", word):
                goals.append(word)
        paths = [path for path in (_join(folder, name) for name in names) if self._read(path) is not None][:1]
        if not paths or not self._is_first("make", paths[0], *goals):
            return
        files: dict[str, list[makefiles.MakeStatement]] = {}
        while paths:
            path = paths.pop()
            files[path] = makefiles.parse(as_text(self._read(path)))
            patterns = [_join(folder, name) for name in makefiles.included(files[path])]
            matched = [path for path in self._changed if any(fnmatchcase(path, pattern) for pattern in patterns)]
            paths += [path for path in (*patterns, *matched) if path not in files]
        statements = [statement for each in files.values() for statement in each]
        goals = goals or makefiles.default_goal(statements)
        used, targets = makefiles.used_by(goals, statements)
        phony = makefiles.phony(statements)
        for path, own in files.items():
            lines = [statement.text for statement in own if statement in used]
            lines += sorted(makefiles.phony(own) & targets)
            self._parts[path, f"the target `{' '.join(goals)}`"] = lines or None
        for goal in set(goals) - phony:  # make has nothing to do for a file that exists
            if self._read(_join(folder, goal)) is not None:
                self._parts[_join(folder, goal), ""] = "exists"
        for statement in used:
            self._follow(makefiles.expand("\n".join(statement.recipe), statements), folder)

    def _package_scripts(self, words: Sequence[str], folder: str) -> None:
        for option, value in pairwise(words):
            if option in ("--prefix", "-C", "--cwd", "--dir"):
                folder = _join(folder, value)
        paths = [_join(folder, "package.json")]
        if any(_ALL_PACKAGES.fullmatch(word) for word in words):
            found = [file for depth in ("*", "*/*", "*/*/*") for file in self._tree.glob(f"{depth}/package.json")]
            others = [str(file.relative_to(self._tree)) for file in found]
            paths += [path for path in (*others, *self._changed) if os.path.basename(path) == "package.json"]
        wanted = ["test" if word in ("t", "tst") else word for word in words[1:] if not word.startswith("-")]
        for path in dict.fromkeys(paths):
            for name, line in _scripts_in(self._read(path)).items():
                if any(fnmatchcase(name, f"{hook}{word}") for word in wanted for hook in ("", "pre", "post")):
                    self._parts[path, f"the script `{name}`"] = line
                    self._follow(str(line), os.path.dirname(path))


def _scripts_in(package: bytes | None) -> dict[str, object]:
    try:
        scripts = runner_settings.value_at(json.loads(package or b"{}"), "scripts")
    except (ValueError, RecursionError):
        return {}
    return scripts if isinstance(scripts, dict) else {}


def _join(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))
