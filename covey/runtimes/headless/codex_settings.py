"""The config.toml of a Codex session. It lies in a home of its own, so the user's settings never apply."""

import json
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from covey.protocol.settings.runtimes import CODEX, OPENAI
from covey.runtimes.contract import Run
from covey.runtimes.headless.wiring import MARK, Server, Wiring
from covey.sandbox import mounts
from covey.sandbox.confinement import readable_paths
from covey.sandbox.mounts import Access

KEY_VARIABLE = "COVEY_MODEL_KEY"

_SWITCHED_OFF = """
    apps browser_use computer_use daemon_auto_start daemon_updates goals image_generation memories plugins
    shell_snapshot skill_mcp_dependency_install sleep_tool tool_suggest unbounded_connection_retries
"""
_RIGHTS = {Access.EMPTY: "deny", Access.READ: "read", Access.WRITE: "write"}


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _private_files(folder: Path, depth: int = 2) -> Iterator[Path]:
    """What this user can read there although others cannot. Codex would show its commands all of /etc."""
    for path in folder.iterdir():
        mode = path.lstat().st_mode
        if not os.access(path, os.R_OK):
            continue
        if not mode & stat.S_IROTH:
            yield path
        elif stat.S_ISDIR(mode) and depth:
            yield from _private_files(path, depth - 1)


def _permissions(run: Run, temporary: Path) -> dict[str, Any]:
    program = Path(shutil.which(CODEX.command, path=run.env["PATH"]) or CODEX.command).resolve()
    # Its sandbox runs its own native program, which npm puts in a package beside or below the launcher's.
    own = program.parents[2] if program.suffix == ".js" else program
    paths = [*readable_paths(run.role, run.private), *run.readable, own, run.scratch]
    view = mounts.view(readable={path.resolve() for path in paths}, hidden=[Path.home(), *run.private], tree=run.tree)
    view |= dict.fromkeys(_private_files(Path("/etc").resolve()), Access.EMPTY) | {temporary: Access.WRITE}
    files = {":minimal": "read"} | {str(path): _RIGHTS[access] for path, access in view.items()}
    return {"filesystem": files, "network": {"enabled": run.role.network is True}}


def _server(server: Server, seconds: int) -> dict[str, Any]:
    rules = {"required": True, "default_tools_approval_mode": "approve"}
    waits = {"startup_timeout_sec": 60, "tool_timeout_sec": seconds}
    if server.url:
        token = {"bearer_token_env_var": server.token_variable} if server.token_variable else {}
        return {"url": server.url, **token, **rules, **waits}
    return {"command": server.argv[0], "args": server.argv[1:], "env_vars": [server.launch_variable], **rules, **waits}


def settings(run: Run, wiring: Wiring) -> str:
    role = run.role
    temporary = run.scratch / "tmp"
    temporary.mkdir(exist_ok=True)
    only_in_shell = {name: value for name, value in run.shell_env.items() if wiring.env.get(name) != value}
    chosen: dict[str, Any] = {
        "developer_instructions": run.system,
        "approval_policy": "never",
        "web_search": "live" if role.network is True else "disabled",
        "allow_login_shell": False,
        "project_doc_max_bytes": 0,
        "projects": {str(path): {"trust_level": "untrusted"} for path in (run.tree, run.tree.resolve())},
        "project_root_markers": [],
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        "otel": {"metrics_exporter": "none"},
        "agents": {"enabled": False},
        "skills": {"include_instructions": False, "bundled": {"enabled": False}},
        "features": dict.fromkeys(_SWITCHED_OFF.split(), False),
        "shell_environment_policy": {
            "ignore_default_excludes": True,
            "include_only": [*run.shell_env, MARK, "TMPDIR"],
            "set": only_in_shell | {"TMPDIR": str(temporary)},
        },
        "hooks": dict.fromkeys(("UserPromptSubmit", "PreToolUse", "PostToolUse"), wiring.hook),
        "mcp_servers": {name: _server(server, int(role.timeout) + 1) for name, server in wiring.servers.items()},
    }
    if role.sandbox is False:
        chosen["sandbox_mode"] = "danger-full-access"
    else:
        chosen |= {"default_permissions": "covey", "permissions": {"covey": _permissions(run, temporary)}}
    if role.api_key_env or role.base_url:
        provider = {"name": "covey", "base_url": role.base_url or OPENAI.api_url}
        login = {"env_key": KEY_VARIABLE} if role.api_key_env else {"requires_openai_auth": True}
        retries = {"request_max_retries": 2, "stream_max_retries": 1}
        chosen |= {"model_provider": "covey", "model_providers": {"covey": {**provider, **login, **retries}}}
    chosen |= {"model": role.model, "model_reasoning_effort": role.effort}
    return "".join(f"{key} = {_toml(value)}\n" for key, value in chosen.items() if value != "")
