"""The real Claude Code and Codex, set up against a scripted model, and the steps that each one understands."""

import json
import os
import shutil
import time
from pathlib import Path

from tests.support.model_server import call, custom, error

KEY = "sk-invented-for-this-test"
RESET = int(time.time()) + 2 * 86400
_NODE = shutil.which("node") or "node"  # found before the tests scrub PATH


class ClaudeCode:
    runtime, model, api_path = "claude-code", "claude-sonnet-5-6", ""

    def write(self, path, text):
        return call("Write", file_path=str(path), content=text)

    def shell(self, command):
        return call("Bash", command=command)

    def verb(self, name, server="covey", **arguments):
        return call(f"mcp__{server}__{name}", **arguments)

    def usage_limit(self):
        limit = {"status": "rejected", "reset": RESET, "representative-claim": "five_hour"}
        headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
        return error(429, "Limit reached.", type="rate_limit_error", headers=headers | {"retry-after": 2 * 86400})

    def no_credit(self):
        return error(400, "Your credit balance is too low to access the Anthropic API.", type="invalid_request_error")

    def log_in(self):
        """Invent a subscription, and return its token."""
        os.environ["CLAUDE_CODE_OAUTH_TOKEN"] = "sk-ant-oat01-invented"
        return "sk-ant-oat01-invented"


class Codex:
    runtime, model, api_path = "codex", "gpt-6.2-sol", "/v1"

    def script(self, tool, argument):
        return custom("exec", f"text(await tools.{tool}({json.dumps(argument)}))")

    def write(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return self.script("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch")

    def shell(self, command):
        return self.script("exec_command", {"cmd": command})

    def verb(self, name, server="covey", **arguments):
        return self.script(f"mcp__{server.replace('-', '_')}__{name}", arguments)

    def usage_limit(self):
        return error(429, "Limit reached.", type="usage_limit_reached", resets_at=RESET)

    def no_credit(self):
        return error(429, "You exceeded your quota.", type="insufficient_quota", code="insufficient_quota")

    def log_in(self):
        """`codex login` with an invented key. With an invented subscription it would call the vendor's servers."""
        login = Path.home() / ".codex" / "auth.json"
        login.parent.mkdir(exist_ok=True)
        login.write_text(json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": "sk-invented-login"}))
        return "sk-invented-login"


PROGRAMS = {program.runtime: program for program in (ClaudeCode(), Codex())}


def install(tools):
    """Put the programs on PATH, and an invented key into MODEL_KEY."""
    folder = tools / "agents" / "node_modules" / ".bin"
    assert (folder / "claude").exists(), f"Run .ci/tools/agents.sh {tools}"
    os.environ.update(PATH=f"{folder}:{os.environ['PATH']}:{Path(_NODE).parent}", MODEL_KEY=KEY)


def settings(program, server):
    return {
        "runtime": program.runtime,
        "model": program.model,
        "base_url": server.url + program.api_path,
        "api_key_env": "MODEL_KEY",
    }
