"""What a sandbox must read for this machine's compilers, interpreters and package managers to start.

It is worked out on each machine, from PATH. A folder that also holds logins, such as ~/.cargo, is never given whole.
"""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from covey.store.repo_paths import peek

_USUAL = "python python3 uv poetry pre-commit node npm pnpm yarn cargo go make"
_PARTS = "bin lib lib64 libexec include pyvenv.cfg"
_GO_PARTS = "api go.env pkg src VERSION"
_MANAGER_PARTS = "shims bin libexec versions version installs plugins pyenv.d rbenv.d"
"""Of pyenv, asdf, mise and their like."""
_SYSTEM = ("/usr", "/bin", "/sbin", "/opt", "/nix/store")
_VARIABLES = (
    *("PYENV_ROOT", "PYENV_VERSION", "ASDF_DATA_DIR", "MISE_DATA_DIR", "VOLTA_HOME"),
    *("RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "GOROOT", "GOTOOLCHAIN", "JAVA_HOME", "UV_PYTHON"),
)


def variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Those by which version managers choose a version."""
    return {name: environ[name] for name in _VARIABLES if name in environ}


def paths(commands: Sequence[str], environ: Mapping[str, str]) -> list[Path]:
    """For the usual tools, and for the programs that the shell lines in `commands` start with."""
    named = [word for line in commands for word in re.findall(r"(?:^|[;&|(])\s*(?:\w+=\S*\s+)*([\w.+-]+)", line)]
    folders = os.pathsep.join(filter(os.path.isabs, os.get_exec_path(environ)))
    programs = (shutil.which(name, path=folders) for name in dict.fromkeys([*_USUAL.split(), *named]))
    found = [path for program in programs if program for path in _installation(Path(program))]
    rustup = Path(environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
    found += [rustup, Path.home() / ".tool-versions", *(folder.parent for folder in other_pythons(environ))]
    return [path for path in dict.fromkeys(found) if not any(map(path.is_relative_to, _SYSTEM)) and path.exists()]


def other_pythons(environ: Mapping[str, str]) -> list[Path]:
    """The `bin` folders of the versions that uv and pyenv have installed, the newest first."""
    data = Path(environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    of_uv = Path(environ.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python")
    shim = shutil.which("python3", path=environ.get("PATH", "")) or ""
    pyenv = Path(shim).parents[1] if "/shims/" in shim else Path(environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    folders = [*of_uv.glob("*/bin"), *pyenv.glob("versions/3.*/bin")]
    return sorted(folders, key=lambda folder: [*map(int, re.findall(r"\d+", folder.parent.name))], reverse=True)


def _installation(program: Path) -> Iterator[Path]:
    real = program.resolve()
    for file in (*_links_from(program), real):
        yield from (file, *_around(file))
    with real.open("rb") as opened:
        interpreter = re.match(rb"#!\s*(/\S+)", opened.read(256))
    if interpreter:  # as pipx and `pip install --user` write it
        python = Path(os.fsdecode(interpreter[1]))
        yield from (*_around(python), *_around(python.resolve()))


def _links_from(program: Path) -> list[Path]:
    """It and each path that it leads to, as the sandbox follows them: there, a linked folder is a real one."""
    paths = [program]
    while paths[-1].is_symlink():
        target = Path(os.path.normpath(paths[-1].parent / paths[-1].readlink()))
        if target in paths:
            break
        paths.append(target)
    return paths


def _around(program: Path) -> Iterator[Path]:
    prefix = program.parent.parent
    if "node_modules" in program.parts:
        yield Path(*program.parts[: program.parts.index("node_modules") + 1])
    elif program.parent.name == "shims":
        yield from (prefix / part for part in _MANAGER_PARTS.split())
    elif prefix.name == ".volta":
        yield prefix
    elif prefix == Path.home() / ".local":
        yield from prefix.glob("lib/python3*")
    elif program.parent.name == "bin" and not Path.home().is_relative_to(prefix):
        yield from (prefix / part for part in _PARTS.split())
        if (prefix / "pkg/tool").is_dir():
            yield from (prefix / part for part in _GO_PARTS.split())
        for home in re.findall(rb"(?m)^home\s*=\s*(.*\S)", peek(prefix / "pyvenv.cfg")):
            base = Path(os.fsdecode(home)).parent
            if not (Path.home() / ".local").is_relative_to(base):
                yield from (base / part for part in _PARTS.split())
