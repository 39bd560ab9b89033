import os
import shutil
from pathlib import Path

NODE = shutil.which("node")
"""Found before the tests scrub PATH."""


def install_srt(tools):
    folder = tools / "srt" / "node_modules" / ".bin"
    assert (folder / "srt").exists(), f"Run .ci/tools/srt.sh {tools}"
    os.environ["PATH"] = f"{os.environ['PATH']}:{folder}:{Path(NODE).parent}"
