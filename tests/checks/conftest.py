import pytest

from covey.checks.script import Job
from covey.checks.script_settings import ScriptSettings
from covey.protocol.settings.config import parse_config


@pytest.fixture
def job(tmp_path):
    """A shipped script's job on one changed file, among the given others."""

    def build(others, text, *, path="rozdzialy/01.md", before="", settings=""):
        files = {f"tree/{name}": content for name, content in (others | {path: text}).items()}
        for name, content in (files | {f"before/{path}": before}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        config = parse_config(f"format: 1\n{settings}".encode())
        return Job(tmp_path / "tree", [path], ScriptSettings(config.names, config.quotes, (path,)), tmp_path / "before")

    return build
