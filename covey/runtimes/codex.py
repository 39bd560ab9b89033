"""The `codex` runtime."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from covey.errors import CoveyError
from covey.protocol.settings.role import Role
from covey.protocol.settings.runtimes import CODEX
from covey.protocol.team.naming import Naming, naming_of
from covey.protocol.team.usage import Usage
from covey.runtimes.contract import End, Run, RunResult
from covey.runtimes.environment import picked
from covey.runtimes.headless import readiness
from covey.runtimes.headless.codex_settings import KEY_VARIABLE, settings
from covey.runtimes.headless.session import Headless, Json

# The only hooks are covey's: the session has a home of its own, and the work tree is marked as untrusted.
_OPTIONS = "exec --json --strict-config --skip-git-repo-check --ignore-rules --dangerously-bypass-hook-trust"

# Codex gives a failure no code. These match its own wording in `turn.failed`, never the model's.
_FAILURES = (
    (End.LIMITED, r"hit your usage limit"),
    (End.MAX_TURNS, r"context window|context_length_exceeded|max_output_tokens"),
    (End.REJECTED, r"status:? 40[1-4]|quota exceeded|out of credits|(log|sign) in again|upgrade to|model_not_found"),
    (End.REJECTED, r"model is not supported|spend(ing)?[ _](cap|limit)"),
    (End.LIMITED, r"status:? (408|429|5\d\d)|rate limit|high demand|at capacity|disconnected|connection|timed out"),
)
_BROKEN_OFF = "stream disconnected before completion"
_CONTENT = r"invalid.prompt|content.filter|usage policy|flagged"
"""The provider refused this task's text. The role's other tasks can still run."""


def _login(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("CODEX_HOME") or Path.home() / ".codex").absolute() / "auth.json"


def reset_time(message: str, now: datetime) -> datetime | None:
    """The moment in `try again at 7:42 AM` or `… at Jan 5th, 2027 7:42 AM`: local time, without its seconds."""
    pattern = r"try again at (?:(?P<day>\w{3} \d+)\w\w, (?P<year>\d{4}) )?(?P<time>\d+:\d\d [AP]M)"
    found = re.search(pattern, message, re.IGNORECASE)
    if not found:
        return None
    date = f"{found['day']}, {found['year']}" if found["day"] else now.astimezone().strftime("%b %d, %Y")
    try:
        return datetime.strptime(f"{date} {found['time']}", "%b %d, %Y %I:%M %p").astimezone(UTC) + timedelta(minutes=1)
    except ValueError:
        return None


class Codex(Headless):
    program = CODEX
    after_tools = "PostToolUse"
    leftovers = (".codex", ".agents", ".aws", ".git")

    def __init__(self, run: Run) -> None:
        self._thread = ""
        self._rollout: Path | None = None
        self._offset = 0
        self._replying = False
        self._asking = False
        """Whether a request may be under way."""
        self._server_counts = True
        self._answered = False
        """Whether the model has said anything since a request was last counted."""
        super().__init__(run)

    def prepare(self) -> None:
        role = self.run.role
        env = self.wiring.env
        env |= picked(["CODEX_CA_CERTIFICATE"], os.environ) | {"CODEX_HOME": str(self.folder)}
        if role.api_key_env:
            env[KEY_VARIABLE] = os.environ[role.api_key_env].strip()
        else:
            # A link, not a copy: Codex renews its token in place, and the old one then stops working.
            login = _login(os.environ)
            (self.folder / "auth.json").symlink_to(login)
            with suppress(OSError, ValueError):
                self.billed = not json.loads(login.read_bytes()).get("tokens")
        (self.folder / "config.toml").write_text(settings(self.run, self.wiring), "utf-8")

    def arguments(self) -> list[str]:
        self._asking = True
        return [*_OPTIONS.split(), *(["resume", self._thread] if self._thread else []), "-"]

    def end_here(self) -> Json:
        return self.kill_in_hook()

    def after_verdict(self) -> Json:
        """Let Codex finish by itself. The only way to stop it is to kill it, which would cut off the step."""
        return {}

    def reported(self) -> bool:
        """The events tell usage only at the end of a good run. Codex's own record has it after each request."""
        self._rollout = self._rollout or next(self.folder.glob("sessions/**/rollout-*.jsonl"), None)
        if self._rollout:
            with self._rollout.open("rb") as record:
                record.seek(self._offset)
                lines = [line for line in record if line.endswith(b"\n")]
            self._offset += sum(map(len, lines))
            for line in lines:
                with suppress(ValueError):
                    self._on_record(json.loads(line))
        return self.steps > 0 and not self._replying

    def _on_record(self, record: Json) -> None:
        match record:
            case {"type": "response_item", "payload": {"type": "function_call" | "custom_tool_call"}}:
                self._replying = self._answered = True
            case {"type": "response_item", "payload": {"type": "message", "role": "assistant"}}:
                self._answered = True
            case {"type": "response_item", "payload": {"call_id": _, "output": output}}:
                self.on_tool_result(output)
                self._asking = not self.run.halted()
                # A tool that fails, or a script that calls none, passes no hook.
                if self.steps >= self.last_step and not self._replying:
                    self.stop(RunResult(End.MAX_TURNS))
            case {"type": "event_msg", "payload": {"type": "token_count", "info": dict()}} if not self.steps:
                self.stop(RunResult(End.REJECTED, "This Codex does not report each request's usage. Update it."))
            case {"type": "event_msg", "payload": {"type": "token_count"}} if self._answered:
                self._server_counts = False
                self._count(Usage(requests=1))
            case {"type": "token_usage_record", "payload": {"usage": tokens} as payload}:
                self._asking = False
                usage = Usage(
                    requests=1,
                    input=tokens["input_tokens"],
                    output=tokens["output_tokens"],
                    cache_read=tokens.get("cached_input_tokens", 0),
                    cache_write=tokens.get("cache_write_input_tokens", 0),
                )
                self._count(usage, payload.get("model"))

    def on_tools_done(self) -> None:
        """Once a server has sent a reply without usage, count each later reply here instead of waiting for it."""
        self.reported()
        if self._answered and not self._server_counts:
            self._count(Usage(requests=1))

    def _count(self, usage: Usage, model: str | None = None) -> None:
        self._replying = self._answered = False
        self.spend(usage, model or self.run.role.model)
        self.on_reply()

    def tidy(self, leftovers: Sequence[Path]) -> None:
        """Also charge for a request that covey broke off, since the provider bills it."""
        super().tidy(leftovers)
        if self._asking and self.decision == RunResult(End.HALTED):
            self.spend(Usage(requests=1), self.run.role.model)

    def on_event(self, event: Json) -> None:
        match event:
            case {"type": "thread.started", "thread_id": str(thread)}:
                self._thread = thread
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.say(text)
            case {"type": "item.completed", "item": {"type": "file_change", "status": "completed", "changes": changes}}:
                self.progress.written += [self.run.tree / change["path"] for change in changes]
            case {"type": "error", "message": str(message)}:
                self.run.log("notice", message)
                if _BROKEN_OFF in message:
                    self.spend(Usage(requests=1), self.run.role.model)
            case {"type": "turn.completed"}:
                self.reported()
                self.result = RunResult(End.FINISHED, self.progress.said)
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self.result = self._failure(message)

    def _failure(self, message: str) -> RunResult:
        end = next((end for end, words in _FAILURES if re.search(words, message, re.IGNORECASE)), End.FAILED)
        if end is End.FAILED and not re.search(_CONTENT, message, re.IGNORECASE):
            return self.refused(message)
        if end is End.REJECTED:
            message += f" ({self.account_remedy()})"
        return RunResult(end, message, reset_time(message, datetime.now(UTC)) if end is End.LIMITED else None)


def logged_in(environ: Mapping[str, str]) -> bool:
    return _login(environ).is_file()


def unready(role: Role, environ: Mapping[str, str], naming: Naming | None = None) -> CoveyError | None:
    naming = naming or naming_of(role)
    problem = readiness.unready(role, environ, CODEX, naming)
    if problem:
        return problem
    if not role.api_key_env and not logged_in(environ):
        return CoveyError(
            f"{naming.who} uses Codex's login, and {_login(environ)} is missing.",
            f'Run `{CODEX.login_command}` with `cli_auth_credentials_store = "file"`, '
            f"or set `api_key_env:` in {naming.file}.",
        )
    return None


def start(run: Run) -> Codex:
    return Codex(run)
