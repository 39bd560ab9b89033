"""How a role's processes find this installation of covey, wherever and however it was installed."""

import os
import shlex
import site
import sys
import zlib
from pathlib import Path

from covey.shipped import PACKAGE

PYTHON = (sys.executable, "-E", "-P")
"""This Python, with neither the current folder nor PYTHONPATH able to shadow a module."""

GIT_WRAPPER = Path(__file__).with_name("git_wrapper.sh")

_MAIN = "import sys; sys.argv[0] = 'covey'; from covey.cli.main import main; sys.exit(main())"


def search_path() -> str:
    """PATH without its relative folders, since a model could put a file there."""
    return os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))


def launcher_folder() -> Path:
    """A folder that holds `covey` and nothing else, so that it can lead a PATH without hiding the user's `python`."""
    from tempfile import NamedTemporaryFile

    from platformdirs import user_cache_path

    script = f'#!/bin/sh\nexec {shlex.join([*PYTHON, "-c", _MAIN])} "$@"\n'.encode()
    folder = user_cache_path("covey") / "bin" / f"{zlib.crc32(script):08x}"
    if not (folder / "covey").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=folder, delete=False) as draft:
            draft.write(script)
        os.chmod(draft.name, 0o755)
        os.replace(draft.name, folder / "covey")
    return folder


def needed_paths() -> list[Path]:
    """What must be readable for `covey` to start. Never a whole prefix, which may be ~/.local."""
    links = [Path(sys.executable)]
    while links[-1].is_symlink():
        links.append(Path(os.path.normpath(links[-1].parent / links[-1].readlink())))
    prefixes = (Path(sys.prefix), Path(sys.base_prefix), links[-1].resolve().parents[1])
    return [
        *(prefix / part for prefix in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg")),
        *map(Path, site.getsitepackages()),
        *([Path(site.getusersitepackages())] if site.ENABLE_USER_SITE else []),
        *links,
        PACKAGE,
        launcher_folder(),
    ]
