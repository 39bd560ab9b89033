"""The first and the last stage of a command under srt. It is run as a file, and imports nothing of covey's.

The role's PATH may lead with folders that a model wrote, and srt looks there for its helpers. So srt gets few
variables and an empty folder to start in, and the role's variables travel in a file.
"""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

_INSIDE = "--inside"
_FOR_SRT = re.compile(r"(?i:(?:https?|no)_proxy)|HOME|COVEY_MARK|COVEY_TURN")
_FROM_SRT = re.compile(r"(?i).*_proxy|GIT_SSH_COMMAND|SRT_.*")
_POLL_SECONDS = 0.2


def outside(plan: dict[str, Any], argv: list[str]) -> int:
    with TemporaryDirectory(prefix="covey-srt-", dir="/tmp") as name:  # short, since sockets are made in it
        own = Path(name).resolve()
        empty, for_srt, for_role = (own / part for part in ("empty", "srt", "role"))
        for folder in (empty, for_srt, for_role / "tmp"):
            folder.mkdir(parents=True)
        files = plan["settings"]["filesystem"]
        _link_home(for_role / "home", files["allowRead"])
        env = {**os.environ, "HOME": str(for_role / "home"), "TMPDIR": str(for_role / "tmp")}
        command = {"argv": argv, "env": env, "tree": plan["tree"], "no_proxy": plan["no_proxy"]}
        (for_role / "command.json").write_text(json.dumps(command))

        files["allowRead"] += [str(empty), str(for_srt), str(for_role)]
        files["allowWrite"].append(str(for_role))
        plan["settings"]["network"]["allowUnixSockets"].append(str(for_role))
        python = os.path.realpath(sys.executable)
        plan["line"] = shlex.join([python, "-I", "-S", __file__, _INSIDE, str(for_role / "command.json")])
        (own / "plan.json").write_text(json.dumps(plan))
        few = {name: value for name, value in os.environ.items() if _FOR_SRT.fullmatch(name)}
        few |= {"PATH": plan["search_path"], "TMPDIR": str(for_srt)}
        srt = [plan["node"], str(Path(__file__).with_suffix(".mjs")), str(own / "plan.json")]
        return _wait(subprocess.Popen(srt, cwd=empty, env=few))


def _link_home(home: Path, readable: list[str]) -> None:
    """A home folder that can be written, with links to what may be read in the real one."""
    home.mkdir()
    real = Path.home()
    inside = {Path(path) for path in readable if real in Path(path).parents}
    for path in inside:
        if inside.isdisjoint(path.parents):
            link = home / path.relative_to(real)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path.resolve())


def _wait(srt: "subprocess.Popen[bytes]") -> int:
    """All of it is killed if this process is told to end, or outlives its parent."""
    parent = os.getppid()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while os.getppid() == parent:
            with suppress(subprocess.TimeoutExpired):
                return srt.wait(_POLL_SECONDS)
    import psutil

    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.kill()
    return 128 + signal.SIGTERM


def inside(file: str) -> int:
    command = json.loads(Path(file).read_text())
    os.unlink(file)  # it may hold a key, and the folder is left behind if all of this is killed
    env = command["env"] | {name: value for name, value in os.environ.items() if _FROM_SRT.fullmatch(name)}
    env |= {"NO_PROXY": command["no_proxy"], "no_proxy": command["no_proxy"], "NODE_USE_ENV_PROXY": "1"}
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.chdir(command["tree"])
    try:
        os.execvpe(command["argv"][0], command["argv"], env | {"PWD": command["tree"]})
    except OSError as error:
        print(f"{command['argv'][0]}: {error.strerror}", file=sys.stderr)
        return 127


if __name__ == "__main__":
    sys.exit(inside(sys.argv[2]) if sys.argv[1] == _INSIDE else outside(json.loads(sys.argv[1]), sys.argv[2:]))
