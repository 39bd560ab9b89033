"""One answer from a model: retried, priced and accounted for, whichever API gives it."""

from collections.abc import Callable
from datetime import UTC, datetime

from msgspec.structs import replace

from covey.protocol.settings.role import Api, Runtime
from covey.protocol.team.usage import Usage
from covey.runtimes.api.conversation import ModelReply, Request, RequestMeter, StopReason, Wire
from covey.runtimes.api.endpoint import Endpoint
from covey.runtimes.api.faults import Failure, FaultKind, explain
from covey.runtimes.api.waiting import Halted, Waiter
from covey.runtimes.prices import at_most, charged, from_length

RETRY_SECONDS = (0.5, 2.0, 6.0)


def _wire(endpoint: Endpoint) -> Wire:
    if endpoint.settings.runtime is Runtime.ANTHROPIC:
        from covey.runtimes.api.anthropic_wire import Messages

        return Messages(endpoint)
    from covey.runtimes.api.openai_wire import Chat, Responses

    return Chat(endpoint) if endpoint.api is Api.CHAT else Responses(endpoint)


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
        self._wire = _wire(endpoint)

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

    def _attempt(self, request: Request) -> ModelReply:
        self._waiter.check()
        self._expect(self._charged(at_most(request.characters, request.max_tokens)))
        meter = RequestMeter()
        try:
            answer = self._waiter.wait(self._guarded(request, meter))
        except (Failure, Halted) as error:
            if isinstance(error, Failure) and not error.billed:
                self._spend(Usage(requests=1))
            else:
                self._account(request, meter)
            raise
        meter.written = max(meter.written, len(answer.text) + sum(len(call.raw) for call in answer.calls))
        self._account(request, meter)
        return answer

    async def _guarded(self, request: Request, meter: RequestMeter) -> ModelReply:
        try:
            return await self._wire.answer(request, meter)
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
        self._waiter.finish(self._wire.close())
