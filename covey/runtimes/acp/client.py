"""covey's side of the protocol: it follows what the agent does, answers it, and decides when it must stop.

An agent does not wait for covey before a request. It waits only when it asks for permission or calls one of covey's
tools, so a stop takes effect there, or as soon as the agent heeds the cancellation.
"""

import json
import threading
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from acp import schema

from covey.protocol.settings.agents import KnownAgent
from covey.runtimes import channel
from covey.runtimes.acp.metering import AgentMeter
from covey.runtimes.acp.permissions import CHANGES, READS, Gatekeeper
from covey.runtimes.acp.tools import LentTools
from covey.runtimes.contract import End, Run, VerbReply
from covey.runtimes.headless.progress import Progress
from covey.sandbox import confinement

CANCEL_SECONDS = 3.0
_PATH_ARGUMENTS = ("path", "file_path", "filePath", "dir_path")
_LAST_STEP = "No step is left. Give your verdict, or say what is done, what is open and what comes next."


@dataclass
class _AgentCall:
    """What is known of one tool call. An agent tells it in pieces."""

    title: str = ""
    kind: str = "other"
    paths: list[str] = field(default_factory=list)
    is_over: bool = False

    def update(self, told: schema.ToolCallStart | schema.ToolCallUpdate) -> None:
        self.title = self.title or told.title or ""
        self.kind = told.kind or self.kind
        edits = [each.path for each in told.content or [] if isinstance(each, schema.FileEditToolCallContent)]
        self.paths = [*edits, *(place.path for place in told.locations or [])] or self.paths
        if self.kind in READS and isinstance(told.raw_input, dict):  # Qwen Code gives no location for a search
            named = [told.raw_input.get(name) for name in _PATH_ARGUMENTS]
            self.paths += [path for path in named if isinstance(path, str) and path and path not in self.paths]


class AgentClient:
    def __init__(self, run: Run, agent: KnownAgent, tools: LentTools, cancel: Callable[[], Awaitable[None]]) -> None:
        self._run = run
        self._agent = agent
        self._tools = tools
        self._cancel = cancel
        granted = confinement.granted_paths(run.role, run.private.checkout)
        self._gatekeeper = Gatekeeper(run.role, run.tree, granted, agent.project_settings)
        self.meter = AgentMeter(agent, run.role, run.spend)
        self.progress = Progress(run.tree)
        self.steps = self.last_step = 0
        self.stopped: End | None = None
        """Why covey ends the prompt. With `FINISHED`, another follows."""
        self.last_piece = ""
        """The last piece of a message, if nothing came after it."""
        self._is_idle = threading.Event()
        self._calls: dict[str, _AgentCall] = {}
        self._words = ""
        self._untold: list[str] = []
        """What the model has yet to hear. The protocol has no place for it within a prompt."""

    def begin(self) -> None:
        self.stopped = None
        self.last_piece = ""
        self._calls.clear()
        self._is_idle.clear()

    def end(self, totals: Any) -> None:
        if self._words and not self._agent.sizes_each_request:
            self._count_step()
        self._finish_message()
        self.meter.on_end(totals)
        self._is_idle.set()

    def take_untold(self) -> str:
        untold, self._untold = self._untold, []
        return "\n\n".join(dict.fromkeys(untold))

    @property
    def is_in_tool(self) -> bool:
        return any(not call.is_over for call in self._calls.values())

    def must_stop(self) -> bool:
        if self.stopped is not End.HALTED and self._run.halted():
            self.stopped = End.HALTED
        elif self.steps > self.last_step + 1:
            self.stopped = self.stopped or End.MAX_TURNS
        return self.stopped is not None

    def _stop_if_out_of_steps(self) -> None:
        """The reply after the last step is heard, since it has left already. It may only give a verdict."""
        if self.steps > self.last_step:
            self.stopped = self.stopped or End.MAX_TURNS

    def _count_step(self) -> None:
        self.steps += 1
        self.meter.on_request()

    def _finish_message(self) -> None:
        if self._words.strip():
            self.progress.said = self._words.strip()
            self._run.log("text", self.progress.said)
        self._words = ""

    async def session_update(self, update: Any, **_: Any) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._words += text
                self.last_piece = text or self.last_piece
                self.meter.on_tokens((update.field_meta or {}).get("usage"))  # where Qwen Code puts them
            case schema.SessionUpdateTokenUsage():
                self.meter.on_tokens(update.usage.model_dump(by_alias=True))
            case schema.UsageUpdate():
                if self._agent.sizes_each_request:
                    self.steps += 1
                    self.meter.on_context(update.used)
                if update.cost and update.cost.currency == "USD":
                    self.meter.on_cost(update.cost.amount)
            case schema.ToolCallStart() | schema.ToolCallUpdate():
                call = self._note(update)
                if update.status in ("completed", "failed") and not call.is_over:
                    self._on_call_over(call, update)
        if self.must_stop():
            await self._cancel()

    def _note(self, told: schema.ToolCallStart | schema.ToolCallUpdate) -> _AgentCall:
        known = self._calls.get(told.tool_call_id)
        is_new = known is None or (known.is_over and isinstance(told, schema.ToolCallStart))  # servers reuse ids
        if is_new:
            self._finish_message()
            self.last_piece = ""
            if not (self._agent.sizes_each_request or self.is_in_tool):
                self._count_step()
            self._calls[told.tool_call_id] = _AgentCall()
        call = self._calls[told.tool_call_id]
        call.update(told)
        return call

    def _on_call_over(self, call: _AgentCall, told: schema.ToolCallStart | schema.ToolCallUpdate) -> None:
        call.is_over = True
        action = " ".join([call.title, *dict.fromkeys(path for path in call.paths if path not in call.title)])
        self.progress.actions.append(action[:500])
        self._run.log("tool", action)
        blocks = [each.content for each in told.content or [] if isinstance(each, schema.ContentToolCallContent)]
        self._run.log("result", "\n".join(each.text for each in blocks if isinstance(each, schema.TextContentBlock)))
        if call.kind in CHANGES and told.status == "completed":
            self.progress.written += [self._run.tree / path for path in call.paths]
        if self._run.has_verdict() or self.is_in_tool:
            return
        self._stop_if_out_of_steps()
        may_interrupt = self._agent.remembers_cancelled and self.steps < self.last_step and not self.must_stop()
        news = self._run.news() if may_interrupt else ""
        if news:
            self._untold.append(news)
            self.stopped = End.FINISHED

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        call = self._note(tool_call)
        if call.kind != "other":
            self._stop_if_out_of_steps()
        if self.must_stop():
            await self._cancel()
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        refusal = self._gatekeeper.refusal(call.kind, call.paths)
        if call.kind == "read" and not call.paths and self._agent.command:  # OpenCode names it in an earlier message
            refusal = "covey was not told which file you want to read. Try again."
        if refusal:
            self._run.log("notice", f"Refused: {refusal}")
            self._untold.append(f"covey refused a tool call. {refusal}")
        # Never "always": the agent would stop asking.
        wanted = ("reject_once", "reject_always") if refusal else ("allow_once",)
        chosen = next((option for kind in wanted for option in options if option.kind == kind), None)
        if chosen is None:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        allowed = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        return schema.RequestPermissionResponse(outcome=allowed)

    def on_covey_tool(self, name: str, arguments: Mapping[str, Any]) -> VerbReply:
        """What the MCP server's channel serves. It is called on a thread of its own."""
        if name == channel.LIST_VERBS:
            return VerbReply(json.dumps(self._tools.tools))
        if all(verb.name != name for verb in self._run.verbs):
            self._stop_if_out_of_steps()
        if self.must_stop() or self._is_idle.is_set():
            self._is_idle.wait(CANCEL_SECONDS)
            return VerbReply("Not run: covey has interrupted you.", 1)
        reply = self._tools.use(name, arguments)
        if self._run.has_verdict():
            return reply
        self._stop_if_out_of_steps()
        if self.must_stop():  # an answer would set off the next request
            self._is_idle.wait(CANCEL_SECONDS)
            return reply
        parts = [self.take_untold(), self._run.news(), _LAST_STEP if self.steps == self.last_step else ""]
        return reply._replace(news="\n\n".join(filter(None, parts)))
