"""The `claude-code` runtime."""

import json
import os
import re
import shlex
import shutil
import subprocess
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from covey.errors import CoveyError
from covey.protocol.settings.role import Role
from covey.protocol.settings.runtimes import ANTHROPIC, CLAUDE_CODE
from covey.protocol.team.naming import Naming, naming_of
from covey.protocol.team.usage import Usage
from covey.runtimes import aws_profiles, claude_route, claude_tokens
from covey.runtimes.anthropic_usage import usage_from
from covey.runtimes.contract import End, Run, RunResult
from covey.runtimes.environment import basic, picked
from covey.runtimes.headless import readiness
from covey.runtimes.headless.session import Headless, Json, hook_output
from covey.runtimes.headless.wiring import VERBS_SERVER, Server
from covey.runtimes.shell import confined

_FILE_TOOLS = ("Read", "Write", "Edit", "Glob", "Grep")
_LOGIN = ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN")
_SWITCHED_OFF = """
    DISABLE_TELEMETRY DISABLE_ERROR_REPORTING DISABLE_AUTOUPDATER CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC
    CLAUDE_CODE_DISABLE_AUTO_MEMORY CLAUDE_CODE_DISABLE_BACKGROUND_TASKS CLAUDE_CODE_DISABLE_CLAUDE_MDS
    CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS
"""
_OPTIONS = """
    --print --output-format stream-json --verbose --include-partial-messages --disable-slash-commands
    --restricted --strict-mcp-config --permission-mode acceptEdits --permission-prompts none
"""
_ACCOUNT = r"out of extra usage|usage limits?\b|spend(ing)? (limit|cap)"
"""Claude Code's words for an HTTP 400 that is about the account. It has no error code for that."""
_SHELL_NOTE = "Every Bash command starts afresh in the work tree."


def _server(server: Server) -> Json:
    if not server.url:
        return {"command": server.argv[0], "args": server.argv[1:], "alwaysLoad": True}
    headers = {"Authorization": f"Bearer ${{{server.token_variable}}}"} if server.token_variable else {}
    return {"type": "http", "url": server.url, "headers": headers}


class ClaudeCode(Headless):
    program = CLAUDE_CODE
    after_tools = "PostToolBatch"
    leftovers = (".claude",)

    def __init__(self, run: Run) -> None:
        self._id = str(uuid.uuid4())
        self._started = False
        self._model = run.role.model
        self._error = ""
        self._tokens: dict[str, Any] | None = None
        """The token counts of the reply that is being streamed."""
        self._counted = Usage()
        self._retry_at: datetime | None = None
        self._tools: dict[str, str] = {}
        self._offered: set[str] = set()
        self._results: dict[str, bool] = {}
        """Whether each call since the last prompt worked, in order."""
        self._shell: list[str] = []
        """The command line of the confined shell, if the role has one."""
        self._route = claude_route.find(os.environ, run.role.base_url, run.role.api_key_env)
        self._was_retried = False
        super().__init__(run)

    def prepare(self) -> None:
        run = self.run
        role = run.role
        env = self.wiring.env
        env |= dict.fromkeys(_SWITCHED_OFF.split(), "1") | {"CLAUDE_CODE_MAX_RETRIES": "2"}
        env |= self._route.variables
        self.billed = self.billed or self._route.has_login
        if role.api_key_env:
            env |= {ANTHROPIC.key_variable: os.environ[role.api_key_env].strip(), "CLAUDE_CONFIG_DIR": str(self.folder)}
        else:
            env |= picked(_LOGIN, os.environ)
        if role.max_tokens:
            env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(role.max_tokens)
        if role.shell:
            shell = [shutil.which("bash") or "/bin/sh"]
            self._shell = self.wiring.launcher(confined(run, shell), run.tree, run.shell_env)

        hooks = dict.fromkeys(("UserPromptSubmit", "PreToolUse", self.after_tools), self.wiring.hook)
        servers = {name: _server(server) for name, server in self.wiring.servers.items()}
        route = self._route
        helpers = {name: self._in_users_home(command) for name, command in route.helpers.items()}
        if route.uses_cloud:
            env |= aws_profiles.with_commands_wrapped(route.variables, self.folder, self._in_users_home)
        (self.folder / "login.json").write_text(json.dumps(route.settings | helpers))
        (self.folder / "hooks.json").write_text(json.dumps(route.settings | helpers | {"hooks": hooks}))
        (self.folder / "servers.json").write_text(json.dumps({"mcpServers": servers}))
        system = f"{run.system}\n\n{_SHELL_NOTE}" if role.shell else run.system
        (self.folder / "system.md").write_text(system, "utf-8")

    def _in_users_home(self, command: str) -> str:
        """In the work tree, a command of the user's could run what the role has written."""
        return shlex.join(self.wiring.launcher(["/bin/sh", "-c", command], Path.home(), self._route.helper_variables))

    def send(self, prompt: str) -> RunResult:
        # Claude Code would take a leading slash for one of its commands.
        result = super().send(f"From covey:\n{prompt}" if prompt.lstrip().startswith("/") else prompt)
        retry_at = result.retry_at
        if result.end is End.LIMITED and self.billed and not (retry_at or self._was_retried):
            retry_at = self._ask_how_long()
        return RunResult(result.end, self._route.masked(result.text), retry_at)

    def _ask_how_long(self) -> datetime | None:
        from covey.runtimes import claude_wait

        arguments = [f"--settings={self.folder / 'login.json'}"]
        if self.run.role.model:
            arguments.append(f"--model={self.run.role.model}")
        wait = claude_wait.ask(arguments, self.folder, self.wiring.env, self.run.halted)
        if wait.usage.tokens:
            self.spend(wait.usage, self._model)
            self.run.expect(None)
        return wait.until

    def account_remedy(self) -> str:
        if self._route.has_login:
            return f"Check the provider and its login in {claude_route.settings_file(os.environ)}, or your variables."
        return super().account_remedy()

    def arguments(self) -> list[str]:
        role = self.run.role
        self._error = ""
        self._retry_at = None
        self._was_retried = False
        self._results = {}
        chosen = {
            "--settings": str(self.folder / "hooks.json"),
            "--mcp-config": str(self.folder / "servers.json"),
            "--system-prompt-file": str(self.folder / "system.md"),
            "--tools": ",".join(filter(role.may_use, (*_FILE_TOOLS, "Bash") if role.shell else _FILE_TOOLS)),
            "--model": role.model,
            "--effort": role.effort,
            "--resume" if self._started else "--session-id": self._id,
        }
        # An empty `--tools=` gives none, and leaving it out would give all.
        given = {option: value for option, value in chosen.items() if value or option == "--tools"}
        return [*_OPTIONS.split(), *(f"{option}={value}" for option, value in given.items())]

    def before_tool(self, name: str, arguments: Json) -> Json:
        """Bash and MCP tools are allowed here alone, so that none runs unless covey has seen it."""
        if name == "Bash":
            # The command goes into a file, so that Claude Code's own unconfined shell never parses it.
            script = self.run.scratch / f"command-{len(self.progress.actions)}"
            script.write_text(arguments["command"], "utf-8", "replace")
            launched = {**arguments, "command": shlex.join([*self._shell, str(script)])}
            return hook_output("PreToolUse", permissionDecision="allow", updatedInput=launched)
        if name in ("Write", "Edit"):
            self.progress.written.append(self.run.tree / arguments["file_path"])
        return hook_output("PreToolUse", permissionDecision="allow") if name.startswith("mcp__") else {}

    def reported(self) -> bool:
        return self._tokens is None and self.steps > self.gated_steps

    def end_here(self) -> Json:
        return {"continue": False}

    def on_event(self, event: Json) -> None:
        match event:
            case {"type": "system", "subtype": "init"}:
                self._on_start(event)
            case {"type": "stream_event", "event": {"type": "message_start", "message": message}}:
                self._spend_reply()
                self._model = message["model"]
                self._was_retried = False
                self._tokens = {}
                self._count(message["usage"])
                self.on_reply()
            case {"type": "stream_event", "event": {"type": "message_delta", "usage": tokens}}:
                self._count(tokens)
                self._spend_reply(whole=True)
            case {"type": "assistant", "error": str(error)}:
                self._error = error
            case {"type": "assistant", "message": {"content": blocks}}:
                for block in blocks:
                    self._on_block(block)
            case {"type": "user", "message": {"content": [{"type": "tool_result"}, *_] as blocks}}:
                for block in blocks:
                    self._on_block(block)
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": int(seconds)}}:
                self._retry_at = datetime.fromtimestamp(seconds, UTC)
            case {"type": "system", "subtype": "api_retry", "retry_delay_ms": delay} if delay > 30_000:
                retry_at = datetime.now(UTC) + timedelta(milliseconds=delay)
                self.stop(RunResult(End.LIMITED, "The provider asked Claude Code to wait.", retry_at))
            case {"type": "system", "subtype": "api_retry"}:
                self._was_retried = True
            case {"type": "result"}:
                self._spend_reply()
                self._spend_the_rest(event.get("modelUsage") or {})
                self.result = self._run_result(event)

    def _on_block(self, block: Json) -> None:
        match block:
            case {"type": "text", "text": str(text)}:
                self.say(text)
            case {"type": "tool_use", "id": str(call), "name": str(name)}:
                self._tools[call] = name
            case {"type": "tool_result", "tool_use_id": str(call)}:
                self.on_tool_result(block.get("content", ""))
                self._results[call] = not block.get("is_error")

    def _on_start(self, event: Json) -> None:
        self._started = True
        self._offered = set(event.get("tools", ()))
        # A Console login is a key too, and costs money.
        self.billed = self.billed or event.get("apiKeySource", "none") != "none"
        for server in event.get("mcp_servers", []):
            if server["status"] not in ("connected", "pending"):
                problem = f"The MCP server `{server['name']}` did not start ({server['status']})."
                remedy = "" if server["name"] == VERBS_SERVER else f" Check `mcp:` in roles/{self.run.role.name}.md."
                self.stop(RunResult(End.REJECTED, problem + remedy))

    def _count(self, tokens: Json) -> None:
        if self._tokens is not None:
            self._tokens |= {name: count for name, count in tokens.items() if isinstance(count, int | dict)}

    def _spend_reply(self, *, whole: bool = False) -> None:
        """Charge for the reply that is being streamed. Unless it is `whole`, its counts are an estimate."""
        if self._tokens is not None:
            usage = usage_from(self._tokens, requests=1)
            self._tokens = None
            self._counted += usage
            self.spend(replace(usage, estimated=not whole), self._model)

    def _spend_the_rest(self, by_model: Json) -> None:
        """Requests that are not streamed, such as compaction, show only in the session's totals."""
        rest = claude_tokens.uncounted(by_model, self._counted)
        if rest.tokens:
            self._counted += rest
            self.spend(rest, self._model)

    def _denied(self, result: Json) -> dict[str, str]:
        """The tool of each denied call. Claude Code does not list calls of a tool that is switched off."""
        denied = {each.get("tool_use_id", ""): each["tool_name"] for each in result.get("permission_denials") or []}
        for call, worked in self._results.items():
            name = self._tools.get(call, "")
            is_offered = name in self._offered or f"mcp__{VERBS_SERVER}__{name}" in self._offered
            if not worked and not is_offered:
                denied[call] = name
        return denied

    def _only_done_after(self, denied: Mapping[str, str]) -> bool:
        """`done` is not believed from a role that was denied a tool and then got nothing else to work."""
        later = takewhile(lambda call: call not in denied, reversed(self._results))
        return {self._tools.get(call) for call in later if self._results[call]} == {f"mcp__{VERBS_SERVER}__done"}

    def _run_result(self, result: Json) -> RunResult:
        """Read the error fields: `subtype` says success even for a limit, and the text may only quote an error."""
        text = result.get("result") or " ".join(result.get("errors") or [])
        status = result.get("api_error_status") or 0
        reason = result.get("terminal_reason")
        if result.get("stop_reason") == "refusal":
            return RunResult(End.FAILED, f"The model refused. {text}")
        if not result.get("is_error"):
            denied = self._denied(result)
            if denied and (self._only_done_after(denied) or not self.run.has_verdict()):
                names = ", ".join(sorted(set(denied.values())))
                return RunResult(End.FAILED, f"Claude Code was denied {names} and did not finish. {text}")
            return RunResult(End.FINISHED, text or self.progress.said)
        if reason in ("prompt_too_long", "blocking_limit") or self._error == "max_output_tokens":
            return RunResult(End.MAX_TURNS)
        if self._error in ("authentication_failed", "billing_error") or status in (401, 402, 403, 404):
            return RunResult(End.REJECTED, f"{text} ({self.account_remedy()})")
        if status in (408, 429) or status >= 500 or (reason == "api_error" and not status):
            return RunResult(End.LIMITED, text, self._retry_at)
        if status == 400 and re.search(_ACCOUNT, text, re.IGNORECASE):
            return RunResult(End.REJECTED, text)
        return self.refused(text or f"Claude Code stopped: {reason}.")

    def tidy(self, leftovers: Sequence[Path]) -> None:
        """Also remove the temporary file that an interrupted Write leaves beside its target."""
        super().tidy(leftovers)
        self._spend_reply()
        tree = self.run.tree.resolve()
        for path in set(self.progress.written):
            if path.parent.is_dir() and path.parent.resolve().is_relative_to(tree):
                for draft in path.parent.glob("*.tmp.*"):
                    if re.fullmatch(rf"{re.escape(path.name)}\.tmp\.\d+\.[0-9a-f]+", draft.name):
                        draft.unlink()


def logged_in(environ: Mapping[str, str]) -> bool:
    """True unless the program says that it is not. This starts the program, so do not ask before each claim."""
    with suppress(CoveyError):  # `unready` names it
        if claude_route.find(environ).has_login:
            return True
    env = basic(environ) | picked(("PATH", *_LOGIN), environ) | dict.fromkeys(_SWITCHED_OFF.split(), "1")
    with suppress(OSError, ValueError, LookupError, TypeError, subprocess.TimeoutExpired):
        asked = subprocess.run(
            [CLAUDE_CODE.command, "auth", "status"],
            cwd="/",
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
        )
        return json.loads(asked.stdout)["loggedIn"] is not False
    return True


def unready(role: Role, environ: Mapping[str, str], naming: Naming | None = None) -> CoveyError | None:
    try:
        claude_route.find(environ, role.base_url, role.api_key_env)
    except CoveyError as error:
        return error
    return readiness.unready(role, environ, CLAUDE_CODE, naming or naming_of(role))


def start(run: Run) -> ClaudeCode:
    return ClaudeCode(run)
