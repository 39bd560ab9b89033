"""An agent's process, and the protocol's connection to it."""

import asyncio
import logging
import os
import re
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import acp
import psutil
from acp import schema
from acp.connection import StreamDirection, StreamEvent

from covey import stragglers
from covey.errors import CoveyError
from covey.protocol.settings.agents import KnownAgent
from covey.runtimes.acp.launching import AgentLaunch, AgentPlace
from covey.runtimes.headless.wiring import VERBS_SERVER

START_SECONDS = 90
_TAIL_BYTES = 8192

# The SDK logs each message of an agent's own that it does not know, and that would reach the terminal.
logging.getLogger("acp").addHandler(logging.NullHandler())


def _choices(option: schema.SessionConfigOptionSelect) -> list[str]:
    groups = [each.options if isinstance(each, schema.SessionConfigSelectGroup) else [each] for each in option.options]
    return [choice.value for group in groups for choice in group]


class AgentConnection:
    """Its coroutines must all run on one loop."""

    def __init__(self, agent: KnownAgent, client: object) -> None:
        """`client` has those methods of `acp.Client` that covey offers."""
        self._agent = agent
        self._client = client
        self._child: asyncio.subprocess.Process | None = None
        self._session = ""
        self._errors = b""
        self._totals: Any = None
        self._paused: set[psutil.Process] = set()
        self.retrying = ""
        """The provider's refusal that the agent is waiting out, if it has said nothing since."""
        self.heard = 0
        """How many messages have come."""

    @property
    def is_open(self) -> bool:
        return self._child is not None and self._child.returncode is None

    async def open(self, launch: AgentLaunch, place: AgentPlace) -> None:
        """Start the agent, and a session on the role's model."""
        await self._start(launch, place.tree)
        greeting = await self._peer.initialize(acp.PROTOCOL_VERSION)
        if greeting.protocol_version != acp.PROTOCOL_VERSION:
            raise CoveyError(f"{self._agent.title} speaks version {greeting.protocol_version} of the protocol.")
        servers: list[Any] = []
        if place.server:
            program, *arguments = place.server
            servers.append(schema.McpServerStdio(name=VERBS_SERVER, command=program, args=arguments, env=[]))
        session = await self._peer.new_session(cwd=str(place.tree), mcp_servers=servers)
        self._session = session.session_id
        options = session.config_options or []
        if place.role.model and not self._agent.with_model:
            options = await self._choose(options, "model", place.role.model, "model")
        if place.role.effort:
            await self._choose(options, "thought_level", place.role.effort, "effort")

    async def _start(self, launch: AgentLaunch, tree: Path) -> None:
        self._mark = stragglers.ProcessMark(launch.env)
        pipe = asyncio.subprocess.PIPE
        self._child = await asyncio.create_subprocess_exec(
            *self._mark.self_marking(launch.argv),
            cwd=tree,
            env=self._mark.env,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
        assert self._child.stderr
        self._reading_errors = asyncio.create_task(self._read_errors(self._child.stderr))
        client = cast("acp.Client", self._client)
        self._peer = acp.connect_to_agent(client, self._child.stdin, self._child.stdout, observers=[self._observe])

    async def _choose(self, options: list[Any], category: str, wanted: str, setting: str) -> list[Any]:
        """Set one of the session's options, and return them all as they are then."""
        for option in options:
            if isinstance(option, schema.SessionConfigOptionSelect) and option.category == category:
                if wanted not in _choices(option):
                    offered = ", ".join(_choices(option)[:20])
                    raise CoveyError(f"{self._agent.title} has no {setting} `{wanted}`.", f"It offers {offered}.")
                changed = await self._peer.set_config_option(option.id, self._session, wanted)
                return list(changed.config_options)
        raise CoveyError(f"{self._agent.title} offers no choice of {setting}.", f"Remove `{setting}:` from the role.")

    async def _read_errors(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(_TAIL_BYTES):
            unfinished = self._errors.rpartition(b"\n")[2]
            self._errors = (self._errors + chunk)[-_TAIL_BYTES:]
            if self._agent.retry_notice:
                notice = re.search(self._agent.retry_notice, (unfinished + chunk).decode(errors="replace"))
                self.retrying = notice["text"] if notice else self.retrying

    def _observe(self, event: StreamEvent) -> None:
        if event.direction is StreamDirection.INCOMING:
            self.heard += 1
            self.retrying = ""
            match event.message:
                case {"result": {"stopReason": _, "usage": totals}}:  # the SDK's own type has no such field
                    self._totals = totals

    async def prompt(self, text: str) -> tuple[str, Any]:
        """Why the agent stopped, and the tokens that it reported, if any."""
        self._totals = None
        answer = await self._peer.prompt(self._session, [schema.TextContentBlock(type="text", text=text)])
        return answer.stop_reason, self._totals

    async def cancel(self) -> None:
        with suppress(ConnectionError):
            await self._peer.cancel(self._session)

    def pause(self) -> None:
        """Stop the agent and all that it started, so that nothing changes the tree while covey works in it."""
        if self._child is None:
            return
        with suppress(psutil.Error):
            agent = psutil.Process(self._child.pid)
            while running := {agent, *agent.children(recursive=True)} - self._paused:  # one may have forked meanwhile
                self._paused |= running
                for each in running:
                    with suppress(psutil.Error):
                        each.suspend()

    def resume(self) -> None:
        while self._paused:
            with suppress(psutil.Error):
                self._paused.pop().resume()

    @property
    def last_errors(self) -> str:
        """The last whole lines of its standard error."""
        lines = self._errors.decode(errors="replace").splitlines()
        return " ".join(line.strip() for line in lines[-5:] if len(line) < 500).strip()

    async def close(self) -> None:
        """End the agent and all that it started."""
        child = self._child
        if child is None:
            return
        self._child = None
        if child.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
        self._mark.end_all()
        with suppress(ConnectionError):
            await self._peer.close()
        await asyncio.wait([self._reading_errors, asyncio.create_task(child.wait())], timeout=2)
