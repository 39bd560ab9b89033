"""One answer from a model: retried, priced and accounted for, whichever API gives it."""

import dataclasses
from collections.abc import Callable
from datetime import UTC, datetime

from msgspec.structs import replace

from covey.protocol.settings.role import Api, Runtime
from covey.protocol.team.usage import Usage
from covey.runtimes.api.conversation import ModelReply, ModelStep, Request, RequestMeter, StopReason, Wire
from covey.runtimes.api.endpoint import Endpoint
from covey.runtimes.api.extras import Extras
from covey.runtimes.api.faults import Failure, FaultKind, explain, unusable_connection
from covey.runtimes.api.waiting import Halted, Waiter
from covey.runtimes.prices import at_most, charged, from_length

RETRY_SECONDS = (0.5, 2.0, 6.0)


def _wire(endpoint: Endpoint, extras: Extras) -> Wire:
    if endpoint.settings.runtime is Runtime.ANTHROPIC:
        from covey.runtimes.api.anthropic_wire import Messages

        return Messages(endpoint, extras)
    from covey.runtimes.api.chat_wire import Chat
    from covey.runtimes.api.openai_wire import Responses

    return Chat(endpoint, extras) if endpoint.api is Api.CHAT else Responses(endpoint, extras)


def _tokens(request: Request, meter: RequestMeter) -> Usage:
    """What the server counted. Where it counted nothing or broke off, the text's length fills in."""
    counted = meter.usage
    if meter.final and counted.input > 0 and (counted.output > 0 or not meter.written):
        return counted
    guess = from_length(request.characters, meter.written)
    read = counted.input if counted.input > 0 else guess.input
    return replace(counted, input=read, output=max(counted.output, guess.output), estimated=True)


class Model:
    def __init__(
        self,
        endpoint: Endpoint,
        waiter: Waiter,
        spend: Callable[[Usage], None],
        notice: Callable[[str], None] = lambda text: None,
        expect: Callable[[Usage], None] = lambda usage: None,
    ) -> None:
        self._endpoint = endpoint
        self._waiter = waiter
        self._spend = spend
        self._notice = notice
        self._expect = expect
        self._extras = Extras()
        self._wire: Wire | None = None

    def answer(self, request: Request, patience: float) -> ModelReply:
        """Waits at most `patience` seconds in all between attempts. Raises `Failure` or `Halted`."""
        pauses = iter(RETRY_SECONDS)
        while True:
            try:
                return self._attempt(request)
            except Failure as failure:
                if failure.kind is FaultKind.GARBLED:
                    return ModelReply(stop=StopReason.GARBLED)
                if failure.kind is FaultKind.REFUSED:
                    return ModelReply(failure.message, stop=StopReason.REFUSED)
                if self._adapt(failure, request):
                    continue
                pause = next(pauses, None)
                if failure.kind is not FaultKind.TRANSIENT or pause is None:
                    raise
                if failure.retry_at:
                    pause = max(pause, (failure.retry_at - datetime.now(UTC)).total_seconds())
                patience -= pause
                if patience < 0:
                    raise
                self._notice(f"{failure} Trying again in {pause:.1f} s.")
            self._waiter.sleep(pause)

    def _adapt(self, failure: Failure, request: Request) -> bool:
        """Change what covey chose by itself and the server refuses. False if there is no such thing."""
        if failure.kind is FaultKind.NEEDS_RESPONSES:
            has_begun = any(isinstance(part, ModelStep) for part in request.history)
            if self._endpoint.settings.api or self._endpoint.api is Api.RESPONSES or has_begun:
                return False
            self.close()
            self._endpoint = dataclasses.replace(self._endpoint, api=Api.RESPONSES)
            self._notice(f"{failure.message} Trying the Responses API.")
            return True
        refused = self._extras.give_up(failure.complaint) if failure.kind is FaultKind.INVALID else []
        if refused:
            self._notice(f"{failure.message} Trying again without {', '.join(refused)}.")
        return bool(refused)

    def _connected(self) -> Wire:
        if self._wire is None:
            try:
                self._wire = _wire(self._endpoint, self._extras)
            except Exception as error:  # the HTTP client reads the proxy and certificate variables here
                raise unusable_connection(error) from None
        return self._wire

    def _attempt(self, request: Request) -> ModelReply:
        self._waiter.check()
        wire = self._connected()
        self._expect(self._charged(at_most(request.characters, request.max_tokens)))
        meter = RequestMeter()
        try:
            answer = self._waiter.wait(self._guarded(wire, request, meter))
        except (Failure, Halted) as error:
            if isinstance(error, Failure) and not error.billed:
                self._spend(Usage(requests=1))
            else:
                self._account(request, meter)
            raise
        meter.written = max(meter.written, len(answer.text) + sum(len(call.raw) for call in answer.calls))
        self._account(request, meter)
        return answer

    async def _guarded(self, wire: Wire, request: Request, meter: RequestMeter) -> ModelReply:
        try:
            return await wire.answer(request, meter)
        except Exception as error:  # a stream's faults come from the SDK, its HTTP client or the JSON parser
            raise explain(error, self._endpoint) from None

    def _account(self, request: Request, meter: RequestMeter) -> None:
        usage = replace(_tokens(request, meter), requests=1)
        if meter.cost is None:
            self._spend(self._charged(usage))
        else:
            self._spend(replace(usage, usd=meter.cost, estimated=False))

    def _charged(self, usage: Usage) -> Usage:
        return charged(usage, self._endpoint.settings, self._endpoint.url)

    def close(self) -> None:
        if self._wire:
            self._waiter.finish(self._wire.close())
            self._wire = None
