"""Real coding agents that speak the Agent Client Protocol, and the steps that each one understands."""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from tests.support import gemini_wire
from tests.support.model_server import call, error
from tests.support.programs import KEY

_NODE = shutil.which("node") or "node"  # found before the tests scrub PATH


@dataclass(frozen=True)
class Agent:
    command: str
    writing: tuple[str, str, str]
    """The tool's name, and those of its path and its text."""
    reading: tuple[str, str]
    own_shell: str
    verb_prefix: str
    model: str = "gpt-6.2-sol"
    api_path: str = "/v1"
    tree: Path = Path()
    runtime = "acp"

    def within(self, tree):
        """The same, naming files by their full path, which some of the programs insist on."""
        return replace(self, tree=tree)

    def write(self, path, text):
        tool, path_name, text_name = self.writing
        return call(tool, **{path_name: str(self.tree / path), text_name: text})

    def read(self, path):
        tool, path_name = self.reading
        return call(tool, **{path_name: str(self.tree / path)})

    def verb(self, name, **arguments):
        return call(self.verb_prefix + name, **arguments)

    def usage_limit(self):
        text = "You exceeded your current quota. Please retry in 7200s."
        return error(429, text, code=429, type="rate_limit_error", headers={"retry-after": 7200})


AGENTS = {
    "gemini": Agent(
        "gemini --acp",
        ("write_file", "file_path", "content"),
        ("read_file", "file_path"),
        "run_shell_command",
        "mcp_covey_",
        model=gemini_wire.MODEL,
        api_path="",
    ),
    "opencode": Agent(
        "opencode acp", ("write", "filePath", "content"), ("read", "filePath"), "bash", "covey_", "local"
    ),
    "qwen": Agent(
        "qwen --acp",
        ("write_file", "file_path", "content"),
        ("read_file", "file_path"),
        "run_shell_command",
        "mcp__covey__",
        "local",
    ),
    "copilot": Agent("copilot --acp", ("create", "path", "file_text"), ("view", "path"), "bash", "covey-", "local"),
}


def install(tools, server):
    """Put the agents on PATH. The server is also their proxy, so a request for any other host ends there."""
    folder = tools / "acp-agents" / "node_modules" / ".bin"
    assert (folder / "gemini").exists(), f"Run .ci/tools/acp-agents.sh {tools}"
    os.environ.update(PATH=f"{folder}:{os.environ['PATH']}:{Path(_NODE).parent}", MODEL_KEY=KEY)
    os.environ.update(HTTP_PROXY=server.url, HTTPS_PROXY=server.url)


def settings(agent, server):
    return {
        "runtime": "acp",
        "command": agent.command,
        "model": agent.model,
        "base_url": server.url + agent.api_path,
        "api_key_env": "MODEL_KEY",
    }
