"""What covey's MCP server offers an agent: the role's verbs, the confined shell, and the servers that it is granted.

They all run in covey's process, outside the agent's sandbox, so the agent holds none of their tokens.
"""

import base64
import json
import threading
from collections.abc import Mapping
from typing import Any

from covey.runtimes.api.conversation import Call
from covey.runtimes.api.grants import Grants
from covey.runtimes.api.toolbox import Toolbox
from covey.runtimes.api.waiting import Halted, Waiter
from covey.runtimes.contract import Run, Tool, VerbReply


class LentTools:
    def __init__(self, run: Run) -> None:
        self._is_closing = False
        self._waiter = Waiter(lambda: self._is_closing or run.halted())
        self._toolbox = Toolbox(run, self._waiter)
        self._grants = Grants(run, self._waiter, self._toolbox)
        self._one_at_a_time = threading.Lock()
        kept = {"shell", *(verb.name for verb in run.verbs)}
        self._file_tools = {tool.name for tool in self._toolbox.tools} - kept  # the agent has its own

    def connect(self) -> None:
        self._grants.connect()

    @property
    def tools(self) -> list[Tool]:
        return [tool for tool in self._toolbox.tools if tool.name not in self._file_tools]

    def use(self, name: str, arguments: Mapping[str, Any]) -> VerbReply:
        if all(tool.name != name for tool in self.tools):
            return VerbReply(f"There is no tool `{name}`.", 2)
        try:
            with self._one_at_a_time:
                self._waiter.check()
                result = self._toolbox.use(Call("", name, json.dumps(arguments)))
        except Halted:
            return VerbReply("This turn is over. Stop working.", 1)
        file = base64.b64encode(result.media.data).decode() if result.media else ""
        return VerbReply(result.text, 1 if result.failed else 0, file=file)

    def wait(self) -> None:
        """Return once no call is under way."""
        with self._one_at_a_time:
            return

    def close(self) -> None:
        self._is_closing = True
        with self._one_at_a_time:
            self._grants.close()
            self._waiter.close()
