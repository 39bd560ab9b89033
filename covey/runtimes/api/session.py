"""The tool loop. It knows no vendor."""

from contextlib import ExitStack, closing
from dataclasses import replace

from covey.protocol.formats.text import one_line
from covey.runtimes.api.conversation import Call, History, ModelReply, ModelStep, Request, StopReason, ToolResult
from covey.runtimes.api.endpoint import Endpoint
from covey.runtimes.api.faults import Failure, FaultKind
from covey.runtimes.api.grants import Grants, ServerUnavailable
from covey.runtimes.api.history import droppable, handover, shortened, without_new_media
from covey.runtimes.api.model import Model
from covey.runtimes.api.toolbox import Toolbox
from covey.runtimes.api.waiting import Halted, Waiter
from covey.runtimes.contract import End, Run, RunResult, steps_allowed

_UNUSABLE_IN_A_ROW = 3
_PATIENCE_AT_FIRST = 10.0
"""Seconds to wait for a limit to lift before the first step, when stopping loses nothing."""
_PATIENCE_LATER = 70.0
"""Later, stopping loses the conversation, so a limit of one minute is waited out."""

_MAY_BE_ABOUT_MEDIA = (FaultKind.INVALID, FaultKind.NOT_FOUND, FaultKind.OVERFLOW)

_FEW_STEPS = 3
_FEW_LEFT = f"You have {_FEW_STEPS} steps left. Save your work now."
_LAST_STEP = (
    "This is your last step. If the task is finished, end your turn. If not, call no tool and write a hand-over note "
    "for the run that continues from your files: Done, Open, Next."
)
_AGAIN = {
    StopReason.TRUNCATED: "Your reply was cut off, and none of its tool calls ran. Work in smaller pieces: "
    "write the start of a long file, then append.",
    StopReason.GARBLED: "Your reply could not be read, and none of its tool calls ran. "
    "Send it again as valid tool calls.",
}
_REMEDIES = {
    StopReason.TRUNCATED: "Raise `max_tokens` in the role's file, or ask for less at once.",
    StopReason.GARBLED: "Choose a model that can call tools.",
}


class ApiSession:
    def __init__(self, run: Run, endpoint: Endpoint) -> None:
        self._run = run
        self._history: History = []
        self._steps = 0
        self._resources = ExitStack()
        self._waiter = self._resources.enter_context(closing(Waiter(run.halted)))
        self._toolbox = Toolbox(run, self._waiter)
        self._grants = self._resources.enter_context(closing(Grants(run, self._waiter, self._toolbox)))
        model = Model(endpoint, self._waiter, run.spend, self._notice, run.expect)
        self._model = self._resources.enter_context(closing(model))

    def send(self, prompt: str) -> RunResult:
        self._history.append(prompt)
        try:
            self._waiter.check()
            self._grants.connect()
            return self._work(steps_allowed(self._run.role.max_turns, self._steps))
        except Halted:
            return RunResult(End.HALTED)
        except ServerUnavailable as error:
            return RunResult(error.end, str(error))
        except Failure as failure:
            return self._failed(failure)

    def close(self) -> None:
        self._resources.close()

    def _notice(self, text: str) -> None:
        self._run.log("notice", text)

    def _work(self, steps: int) -> RunResult:
        run = self._run
        unusable = 0
        for left in range(steps, 0, -1):
            self._waiter.check()
            warning = {_FEW_STEPS: _FEW_LEFT, 1: _LAST_STEP}.get(left, "") if left < steps else ""
            self._history += filter(None, [run.news(), warning])
            answer = self._ask()
            self._steps += 1
            if answer.text.strip():
                run.log("text", answer.text)
            if answer.stop is StopReason.REFUSED:
                return RunResult(End.FAILED, f"The model refused. {one_line(answer.text, 500)}".strip())
            if answer.stop is not StopReason.COMPLETE:
                self._notice(f"The reply was {answer.stop}.")
                if answer.text.strip():
                    self._history.append(ModelStep(ModelReply(answer.text)))
                self._history.append(_AGAIN[answer.stop])
                unusable += 1
                if unusable == _UNUSABLE_IN_A_ROW:
                    return RunResult(
                        End.FAILED, f"{unusable} replies in a row were {answer.stop}. {_REMEDIES[answer.stop]}"
                    )
                continue
            unusable = 0
            if answer.calls or answer.text.strip():
                self._act(answer)
            if answer.calls and not run.has_verdict():
                continue
            if answer.calls or warning is not _LAST_STEP:
                return RunResult(End.FINISHED, answer.text.strip())
            if answer.text.strip():
                return RunResult(End.MAX_TURNS, answer.text.strip())
        return RunResult(End.MAX_TURNS, handover(self._history, f"the run used all of its {steps} steps."))

    def _ask(self) -> ModelReply:
        run = self._run
        while True:
            request = Request(run.system, self._history, self._toolbox.tools, run.role.max_tokens, run.role.effort)
            try:
                return self._model.answer(request, _PATIENCE_LATER if self._steps else _PATIENCE_AT_FIRST)
            except Failure as failure:
                plainer = without_new_media(self._history) if failure.kind in _MAY_BE_ABOUT_MEDIA else None
                if plainer:
                    self._notice(f"{failure.message} Trying again with text in place of an image or PDF.")
                    self._history = plainer
                    continue
                sizes = [droppable(part) for part in self._history]
                if failure.kind is not FaultKind.OVERFLOW or not any(sizes):
                    raise
                self._notice("The context is full. Older results are dropped.")
                self._toolbox.narrow(sum(sizes) // 3)
                self._history = shortened(self._history)

    def _act(self, answer: ModelReply) -> None:
        """Run the calls in order. The model wrote them all before it saw any result, so a verb may be out of date."""
        run = self._run
        verbs = {verb.name for verb in self._run.verbs}
        changing = {verb.name for verb in self._run.verbs if not verb.reads_only}
        # A verb's reply delivers inbox entries, and a verdict right behind it would pass them off as read.
        verb_calls = [call for call in answer.calls if call.name in verbs]
        news = run.news() if len(verb_calls) > 1 else ""
        why_skip_verbs = "there are new inbox entries" if news else ""
        results: list[ToolResult] = []
        for call in answer.calls:
            if results and run.has_verdict():
                results.append(ToolResult("Not run: you had ended your turn.", failed=True))
            elif why_skip_verbs and call.name in changing:
                results.append(ToolResult(f"Not run: {why_skip_verbs}. Call it again if it still holds.", failed=True))
            else:
                results.append(self._use(call))
                if results[-1].failed and not why_skip_verbs:
                    why_skip_verbs = f"`{call.name}` failed before it"
        self._history += [ModelStep(answer, tuple(results)), *filter(None, [news])]

    def _use(self, call: Call) -> ToolResult:
        self._run.log("tool", f"{call.name} {call.raw}")
        result = self._toolbox.use(call)
        self._run.log("result", result.text)
        return replace(result, text=self._run.for_model(result.text))

    def _failed(self, failure: Failure) -> RunResult:
        if failure.kind in (FaultKind.TRANSIENT, FaultKind.EXHAUSTED):
            return RunResult(End.LIMITED, str(failure), failure.retry_at)
        if failure.kind is FaultKind.OVERFLOW:
            if self._steps:
                return RunResult(End.MAX_TURNS, handover(self._history, "the model's context was full."))
            return RunResult(
                End.FAILED, f"The brief does not fit. {failure} Shorten it, or give the model more context."
            )
        # A request that is refused before the first step is refused for the role's settings, whatever the task.
        return RunResult(
            End.FAILED if failure.kind is FaultKind.INVALID and self._steps else End.REJECTED, str(failure)
        )
