"""Running the commands of a page under docs/.

Every fenced `sh` block runs, in order and in one shell, so `cd` and variables carry over. A block below the line
`<!-- not run: why -->` is left out. Of a `text` block below `<!-- output -->`, each line must have been printed;
`…` in it stands for anything.
"""

import os
import re
import subprocess
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
_BLOCK = re.compile(r"^(?:<!-- (?P<note>[^\n]*) -->\n+)?```(?P<kind>\w*)\n(?P<text>.*?)^```$", re.MULTILINE | re.DOTALL)


def _blocks(page):
    return [found.groupdict("") for found in _BLOCK.finditer((DOCS / page).read_text(encoding="utf-8"))]


def commands(page):
    """The page's shell blocks. `page` is a name under docs/."""
    return [b["text"] for b in _blocks(page) if b["kind"] == "sh" and not b["note"].startswith("not run")]


def follow(page, cwd, env=None):
    """Run the page in `cwd`, stopping at the first command that fails. Returns both output streams."""
    script = "".join(commands(page))
    assert script, f"{page} has no commands"
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=cwd,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, f"exit {done.returncode}\n{done.stdout}"
    for block in _blocks(page):
        for line in block["text"].splitlines() if block["note"] == "output" else ():
            pattern = ".*".join(re.escape(part.strip()) for part in line.split("…"))
            assert re.search(pattern, done.stdout), f"{page} shows `{line}`, but the output was:\n{done.stdout}"
    return done.stdout
