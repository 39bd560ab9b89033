"""covey as users install it: today's, and the first release, which is built from this repository's history."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
FIRST_RELEASE = "7abcc685ba8da75237e424daf0f6af15aad87d22"
# Taken before the tests scrub the environment: uv needs its cache and its way to the package index.
UV = os.environ.get("UV") or shutil.which("uv")
UV_ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name in ("HOME", "PATH") or name.startswith(("UV_", "SSL_", "XDG_", "PYENV_")) or name.lower().endswith("_proxy")
}


def run(*command, cwd, env):
    done = subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*words, cwd, **variables):
    assert UV, "uv is not installed"
    run(UV, *words, cwd=cwd, env=UV_ENVIRONMENT | variables)


def install(package, folder):
    """The installed command."""
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    uv("tool", "install", "--python", os.path.realpath(sys.executable), package, cwd=folder, **places)
    return folder / "bin" / "covey"


def install_first_release(folder):
    run("git", "archive", "--output", folder / "source.tar", FIRST_RELEASE, cwd=CHECKOUT, env=UV_ENVIRONMENT)
    shutil.unpack_archive(folder / "source.tar", folder / "source")
    return install(folder / "source", folder)


def founded_by(founder, command, folder):
    """A PATH whose `covey` is `command`, except that `founder` sets workspaces up.

    The first release has no `--language`, so that is set afterwards, as its users would. It has no `--project` at all.
    """
    script = folder / "covey"
    lines = [
        "#!/bin/sh",
        f'case " $* " in *" --project "*) exec "{command}" "$@"; esac',
        f'if [ "$1 $5" = "init --language" ]; then "{founder}" init "$2" "$3" "$4" || exit',
        f'exec "{command}" init "$2" --language "$6"; fi',
        f'[ "$1" = init ] && exec "{founder}" "$@"',
        f'exec "{command}" "$@"',
    ]
    script.write_text("\n".join(lines) + "\n")
    script.chmod(0o755)
    return f"{folder}:/usr/bin:/bin"
