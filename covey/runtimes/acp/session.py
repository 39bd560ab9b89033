"""One conversation with an agent. Its process lives from the first prompt to the end of the turn."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import acp

from covey.errors import CoveyError
from covey.protocol.formats.times import show_duration
from covey.protocol.settings.agents import agent_of
from covey.runtimes import channel
from covey.runtimes.acp import failures, launching
from covey.runtimes.acp.client import CANCEL_SECONDS, AgentClient
from covey.runtimes.acp.connection import START_SECONDS, AgentConnection
from covey.runtimes.acp.home import AgentHome
from covey.runtimes.acp.tools import LentTools
from covey.runtimes.api.grants import ServerUnavailable
from covey.runtimes.api.waiting import Halted
from covey.runtimes.contract import End, Run, RunResult, steps_allowed
from covey.runtimes.headless.wiring import VERBS_SERVER, session_folder
from covey.sandbox.installation import PYTHON

T = TypeVar("T")

SILENCE_SECONDS = 600.0
"""Agents wait out a provider's limit without a word, for hours if need be. Then the task would time out."""
RETRY_SECONDS = 20.0
"""How long an agent may go on retrying once it is known that a request was refused."""
_POLL_SECONDS = 0.05
_TOOLS_NOTE = (
    f"covey's tools, such as `done`, are those of the MCP server `{VERBS_SERVER}`. New entries come with them."
)


class _Unanswered(Exception):
    """The agent was told to stop, or has been silent for too long, and its answer is not waited for."""


class AgentSession:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._agent = agent_of(run.role.command)
        self._prompts: list[str] = []
        self._is_cancelled = False
        self._silence = ""
        with ExitStack() as stack:
            self._loop = stack.enter_context(asyncio.Runner(loop_factory=asyncio.new_event_loop))
            self._tools = LentTools(run)
            stack.callback(self._tools.close)
            self._client = AgentClient(run, self._agent, self._tools, self._cancel)
            self._connection = AgentConnection(self._agent, self._client)
            # Not in `scratch`, where the role's shell would find it. A socket's path must be short.
            sockets = Path(stack.enter_context(TemporaryDirectory(prefix="covey-", dir=run.scratch.parent)))
            stack.enter_context(channel.serve(sockets / "tools", self._client.on_covey_tool))
            bridge = [*PYTHON, "-m", "covey.runtimes.bridge"]
            self._place = launching.AgentPlace(
                role=run.role,
                tree=run.tree,
                scratch=run.scratch,
                private=run.private,
                env=run.env,
                readable=[*run.readable, sockets],
                writers=run.writers,
                server=["/usr/bin/env", f"{channel.VARIABLE}={sockets / 'tools'}", *bridge],
            )
            self._process = stack.enter_context(ExitStack())
            self.close = stack.pop_all().close

    def send(self, prompt: str) -> RunResult:
        client = self._client
        client.last_step = client.steps + steps_allowed(self._run.role.max_turns, client.steps)
        prompt = f"{client.take_untold()}\n\n{prompt}".strip()
        self._connection.resume()
        while True:
            result = self._ask(prompt)
            if result.end is not End.FINISHED or self._run.has_verdict():
                break
            if client.steps > client.last_step:
                result = RunResult(End.MAX_TURNS)
                break
            # Some agents end the prompt at a refusal, and covey ends it to show new entries.
            untold = client.take_untold()
            if not untold:
                break
            prompt = f"{untold}\n\nGo on with your task."
        if result.end is End.FINISHED:
            self._connection.pause()
        else:
            self._process.close()
        self._tools.wait()
        if self._run.has_verdict() and result.end is not End.HALTED:
            return RunResult(End.FINISHED, client.progress.said)
        return RunResult(End.MAX_TURNS, client.progress.hand_over()) if result.end is End.MAX_TURNS else result

    def _ask(self, prompt: str) -> RunResult:
        client = self._client
        client.begin()
        self._is_cancelled = False
        self._silence = ""
        self._prompts.append(prompt)
        totals = None
        try:
            # An agent takes a leading slash for one of its commands.
            text = f"From covey:\n{prompt}"
            if not self._connection.is_open:
                self._open()
                text = "\n\n".join(["From covey:", self._run.system, _TOOLS_NOTE, *self._prompts])
            sendable = text.encode(errors="replace").decode()
            reason, totals = self._wait(self._connection.prompt(sendable), SILENCE_SECONDS)
        except (_Unanswered, Halted, CoveyError, OSError, acp.RequestError, ValueError) as error:
            if not isinstance(error, acp.RequestError):
                self._process.close()
            client.end(None)
            return self._stopped() or self._failure(error)
        client.end(totals)
        return self._stopped() or self._ending(reason)

    def _open(self) -> None:
        """A new process knows nothing, so its first prompt repeats all the earlier ones."""
        self._process.close()
        self._tools.connect()
        # A fresh home each time: covey must not write where an agent may have left links.
        home = AgentHome(Path(self._process.enter_context(session_folder())), self._agent)
        launch = launching.prepare(self._agent, self._place, home)
        self._process.callback(home.return_login)
        self._process.callback(lambda: self._loop.run(self._connection.close()))
        self._is_cancelled = True  # there is no prompt to cancel yet
        try:
            self._wait(self._connection.open(launch, self._place), START_SECONDS)
        except _Unanswered:
            self._silence = ""
            raise CoveyError(f"{self._agent.title} did not start a session. {self._connection.last_errors}") from None
        self._is_cancelled = False

    def _wait(self, work: Coroutine[Any, Any, T], patience: float) -> T:
        return self._loop.run(self._watch(work, patience))

    async def _watch(self, work: Coroutine[Any, Any, T], patience: float) -> T:
        """The work's result. If it has to stop, the agent gets a moment to answer, and so to tell what it used."""
        connection = self._connection
        task = asyncio.create_task(work)
        heard = connection.heard
        active = time.monotonic()
        try:
            while not (await asyncio.wait([task], timeout=_POLL_SECONDS))[0]:
                if connection.heard != heard or self._client.is_in_tool:
                    heard = connection.heard
                    active = time.monotonic()
                if time.monotonic() - active > (RETRY_SECONDS if connection.retrying else patience):
                    silent = f"{self._agent.title} has been silent for {show_duration(patience)}."
                    self._silence = connection.retrying or f"{silent} It may be waiting for its provider."
                if self._silence or self._client.must_stop():
                    await self._cancel()
                    if not (await asyncio.wait([task], timeout=CANCEL_SECONDS))[0]:
                        raise _Unanswered
            return task.result()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def _cancel(self) -> None:
        if not self._is_cancelled:
            self._is_cancelled = True
            await self._connection.cancel()

    def _stopped(self) -> RunResult | None:
        """The result, if it was covey that ended the prompt."""
        if self._client.stopped:
            return RunResult(self._client.stopped)
        return RunResult(End.LIMITED, self._silence) if self._silence else None

    def _ending(self, reason: str) -> RunResult:
        said = self._client.progress.said
        prefix = self._agent.error_prefix
        if prefix and self._client.last_piece.startswith(prefix):
            return self._refused(0, self._client.last_piece.removeprefix(prefix))
        if reason in ("max_tokens", "max_turn_requests"):
            return RunResult(End.MAX_TURNS)
        if reason == "refusal":
            return RunResult(End.FAILED, f"The model refused. {said}".strip())
        return RunResult(End.FINISHED, said)

    def _failure(self, error: Exception) -> RunResult:
        title = self._agent.title
        match error:
            case Halted():
                return RunResult(End.HALTED)
            case ServerUnavailable():
                return RunResult(error.end, str(error))
            case acp.RequestError():
                return self._refused(error.code, failures.described(str(error), error.data))
            case ConnectionError():
                return self._unexplained(f"{title} ended without an answer. {self._connection.last_errors}".strip())
            case ValueError():
                return self._unexplained(f"{title} gave an answer that the protocol does not allow.")
        return RunResult(End.REJECTED, str(error).strip())

    def _refused(self, code: int, text: str) -> RunResult:
        end = failures.meaning(code, text)
        text = f"{self._agent.title}: {text}"
        if end is End.REJECTED:
            return RunResult(end, f"{text} ({failures.account_remedy(self._run.role)})")
        return RunResult(end, text) if end else self._unexplained(text)

    def _unexplained(self, text: str) -> RunResult:
        """Before the first tool call an error is about the role or its account, whatever the task."""
        return RunResult(End.FAILED if self._client.progress.actions else End.REJECTED, text)
