"""One conversation with a coding program, held to the run's limits.

The program is started for each prompt and resumes its own record. It is watched in two ways: its events tell what
happened, and its hooks make it wait for covey before each tool and before the next request.
"""

import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, ClassVar

from msgspec.structs import replace

from covey import process, stragglers
from covey.errors import CoveyError
from covey.protocol.settings.runtimes import CodingProgram
from covey.protocol.team.usage import Usage
from covey.runtimes import channel
from covey.runtimes.contract import End, Run, RunResult, VerbReply, steps_allowed
from covey.runtimes.headless.progress import Progress
from covey.runtimes.headless.wiring import MARK, Wiring, session_folder
from covey.runtimes.prices import at_most, charged, from_length

Json = Mapping[str, Any]

_LINGER_SECONDS = 2.0
_REPORT_SECONDS = 5.0
_LAST_STEP = "One step is left. Give your verdict, or say what is done, what is open and what comes next."
_OWN_CHARACTERS = 30_000
"""Roughly what a program adds to each request: its instructions and its tools' descriptions."""
_HOOK_CHARACTERS = 4000
"""Both programs cut a hook's text somewhere above this."""


def hook_output(event: str, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def text_of(content: str | Sequence[Json]) -> str:
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


class Headless(ABC):
    """A session with a coding program. Each program's subclass fills in the abstract methods."""

    program: ClassVar[CodingProgram]
    after_tools: ClassVar[str]
    """The hook that runs between a step's tools and the next request."""
    leftovers: ClassVar[Sequence[str]]
    """What the program may leave, empty, at the top of the tree."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.progress = Progress(run.tree)
        self.steps = self.last_step = 0
        self.gated_steps = 0
        """How many steps there were when the `after_tools` hook last ran."""
        self.billed = bool(run.role.api_key_env)
        self.state = threading.Condition()
        self.result: RunResult | None = None
        """What the program reported."""
        self.decision: RunResult | None = None
        """Why covey stopped the program. It overrides `result`."""
        self._hook_ran = self._kill = False
        self._next_prompt = ""
        self._linger_is_over: Callable[[], bool] | None = None
        self._partial_line = bytearray()
        self._read = _OWN_CHARACTERS + len(run.system)
        """The characters in the conversation."""
        self._written = 0
        """The characters that the model wrote since a request was last counted."""
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(session_folder()))
            self.wiring = Wiring(run, self.folder, self.program.key_variables)
            self.prepare()
            stack.enter_context(channel.serve(self.wiring.address, self._on_hook))
            self.close = stack.pop_all().close

    @abstractmethod
    def prepare(self) -> None:
        """Write the program's settings into `folder`, and add its variables to `wiring.env`."""

    @abstractmethod
    def arguments(self) -> list[str]: ...

    @abstractmethod
    def on_event(self, event: Json) -> None: ...

    @abstractmethod
    def reported(self) -> bool:
        """Take in any usage that is not among the events. True once that of the latest reply is known."""

    @abstractmethod
    def end_here(self) -> Json:
        """From within the `after_tools` hook, keep the program from making another request."""

    def before_tool(self, name: str, arguments: Json) -> Json:
        return {}

    def on_tools_done(self) -> None:
        """Called in the `after_tools` hook, before the step's usage is waited for."""
        return

    def send(self, prompt: str) -> RunResult:
        if self.wiring.problem:
            return RunResult(End.REJECTED, self.wiring.problem)
        self.last_step = self.steps + steps_allowed(self.run.role.max_turns, self.steps)
        while True:
            limit = self._limit()
            if limit:
                return self._explained(limit)
            result = self._explained(self._work(prompt))
            no_verdict = result.end is End.FINISHED and not self._next_prompt and not self.run.has_verdict()
            if no_verdict and self.steps >= self.last_step:  # told to hand over, the model answered in words alone
                result = self._explained(RunResult(End.MAX_TURNS))
            prompt = self._next_prompt
            self._next_prompt = ""
            if not prompt or result.end is not End.FINISHED:
                return result

    def spend(self, usage: Usage, model: str) -> None:
        """Charge for a request. If the server counted no tokens, estimate them from the conversation's length."""
        if not usage.tokens:
            usage = replace(from_length(self._read, self._written), requests=usage.requests)
        self._read = self._read + self._written
        self._written = 0
        self.run.spend(self._charged(usage, model))
        self._expect_request(model)

    def _expect_request(self, model: str) -> None:
        """The program does not say when a request leaves, so one counts as under way for as long as it runs."""
        self.run.expect(self._charged(at_most(self._read, self.run.role.max_tokens), model))

    def _charged(self, usage: Usage, model: str) -> Usage:
        if self.billed or self.run.role.price:
            return charged(usage, replace(self.run.role, model=model))
        return replace(usage, unpriced=True, estimated=False)

    def on_tool_result(self, content: str | Sequence[Json]) -> None:
        text = text_of(content)
        self._read += len(text)
        self.run.log("result", text)

    def refused(self, text: str) -> RunResult:
        """An error of no known kind. Before the first step it is about the role or its account, whatever the task."""
        return RunResult(End.FAILED if self.steps else End.REJECTED, text)

    def account_remedy(self) -> str:
        """What to do when the provider rejects the role's key or login."""
        variable = self.run.role.api_key_env
        return f"Check {variable} and its account." if variable else f"Check the login: `{self.program.login_command}`."

    def on_reply(self) -> None:
        """Count a step of the model."""
        self.steps += 1
        if not self._hook_ran:
            problem = f"`{self.program.command}` did not run covey's hooks, so its limits cannot be kept."
            self.stop(RunResult(End.REJECTED, f"{problem} Update it, and see that no managed policy turns hooks off."))
        elif self.steps > self.last_step:
            self.stop(self._limit())

    def say(self, text: str) -> None:
        self.progress.said = text
        self._written += len(text)
        self.run.log("text", text)

    def stop(self, decision: RunResult | None) -> None:
        self.decision = self.decision or decision
        self._kill = True

    def kill_in_hook(self) -> Json:
        """End the program while it waits for the hook."""
        self._kill = True
        self.state.wait_for(lambda: not self._kill)
        return {}

    def _limit(self) -> RunResult | None:
        if self.run.halted():
            return RunResult(End.HALTED)
        return RunResult(End.MAX_TURNS) if self.steps >= self.last_step else None

    def _work(self, prompt: str) -> RunResult:
        run = self.run
        self.result = self.decision = self._linger_is_over = None
        self._hook_ran = self._kill = False
        self._partial_line.clear()
        self._read += len(prompt)
        self._expect_request(run.role.model)
        leftovers = [run.tree / name for name in self.leftovers if not (run.tree / name).exists()]
        try:
            finished = process.run(
                [self.program.command, *self.arguments()],
                cwd=run.tree,
                env=self.wiring.env,
                stop=self._should_stop,
                stdin=prompt.encode(errors="replace"),
                on_output=self._on_output,
                merge=False,
            )
        except OSError as error:
            return RunResult(End.REJECTED, f"`{self.program.command}` could not start: {error}")
        finally:
            if not stragglers.marks_by_limit():  # its children get an environment without `process.run`'s mark
                stragglers.end_with_variable(MARK, self.wiring.mark)
            with self.state:
                self.reported()
                run.expect(None)
                self._kill = False
                self.state.notify_all()
            self.tidy(leftovers)
        result = self.decision or self.result
        if result is None:
            problem = f"`{self.program.command}` ended without a result (exit code {finished.code})."
            return self.refused(f"{problem} {finished.errors[-1000:]}".strip())
        return result

    def _explained(self, result: RunResult) -> RunResult:
        """A run that is out of steps has finished if it gave a verdict. Otherwise it gets a hand-over note."""
        if result.end is not End.MAX_TURNS:
            return result
        if self.run.has_verdict():
            return RunResult(End.FINISHED, self.progress.said)
        return RunResult(End.MAX_TURNS, self.progress.hand_over())

    def tidy(self, leftovers: Sequence[Path]) -> None:
        for path in leftovers:
            with suppress(OSError):
                if path.is_dir():
                    path.rmdir()
                elif not path.stat().st_size:
                    path.unlink()

    def _should_stop(self) -> bool:
        with self.state:
            self.reported()
            if self.result:
                self._linger_is_over = self._linger_is_over or process.after(_LINGER_SECONDS)
                return self._kill or self._linger_is_over()
            if self.run.halted():
                self.stop(RunResult(End.HALTED))
            return self._kill

    def _on_output(self, chunk: bytes) -> None:
        self._partial_line += chunk
        if b"\n" not in chunk:
            return
        *lines, self._partial_line = self._partial_line.split(b"\n")
        with self.state:
            for line in lines:
                try:
                    event = json.loads(line)
                except ValueError:
                    self.run.log("notice", line.decode(errors="replace"))
                else:
                    self.on_event(event)

    def _on_hook(self, event: str, details: Json) -> VerbReply:
        with self.state:
            self._hook_ran = True
            if event == "PreToolUse":
                return VerbReply(json.dumps(self._before_tool(details["tool_name"], details["tool_input"])))
            return VerbReply(json.dumps(self._after_tools() if event == self.after_tools else {}))

    def _before_tool(self, name: str, arguments: Json) -> Json:
        if self._kill:
            return self.kill_in_hook()
        action = f"{name} {json.dumps(arguments, ensure_ascii=False)}"
        self.run.log("tool", action)
        self._written += len(action)
        self.progress.actions.append(action[:500])
        try:
            for server in self.run.role.mcp:
                # Codex writes a hyphen in a server's name as an underscore.
                if name.replace("-", "_").startswith(f"mcp__{server.replace('-', '_')}__"):
                    self.run.touch_outside(server)
        except CoveyError as error:
            return hook_output("PreToolUse", permissionDecision="deny", permissionDecisionReason=str(error))
        return self.before_tool(name, arguments)

    def _after_tools(self) -> Json:
        self.on_tools_done()
        time_is_up = process.after(_REPORT_SECONDS)
        while not self.reported() and not time_is_up():
            self.state.wait(0.005)
        self.gated_steps = self.steps
        self.decision = self.decision or self._limit()
        if self.decision:
            return self.end_here()
        if self.run.has_verdict():
            return self.after_verdict()
        news = self.run.news()
        if len(news) > _HOOK_CHARACTERS:
            self._next_prompt = news
            self.decision = RunResult(End.FINISHED)
            return self.end_here()
        if self.steps + 1 == self.last_step:
            news = f"{news}\n\n{_LAST_STEP}".strip()
        return hook_output(self.after_tools, additionalContext=news) if news else {}

    def after_verdict(self) -> Json:
        return self.end_here()
