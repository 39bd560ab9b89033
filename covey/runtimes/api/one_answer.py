"""Asking a model one question outside any turn, as triage does."""

import os

from covey import process
from covey.errors import CoveyError
from covey.protocol.settings.role import RuntimeSettings
from covey.protocol.team.usage import Usage
from covey.runtimes.api.endpoint import locate


class NoAnswer(CoveyError):
    """`ask` got no usable answer. The attempt may still have cost something."""

    def __init__(self, message: str, usage: Usage) -> None:
        super().__init__(message)
        self.usage = usage


def ask(settings: RuntimeSettings, system: str, prompt: str, max_tokens: int, seconds: float = 30) -> tuple[str, Usage]:
    """One whole answer, with no tools, within `seconds`. Raises `NoAnswer`. Call it outside any event loop."""
    from contextlib import closing

    from covey.runtimes.api.conversation import Request, StopReason
    from covey.runtimes.api.model import Model
    from covey.runtimes.api.waiting import Halted, Waiter

    spent: list[Usage] = []
    try:
        endpoint = locate(settings, os.environ)
        with closing(Waiter(process.after(seconds))) as waiter, closing(Model(endpoint, waiter, spent.append)) as model:
            answer = model.answer(Request(system, [prompt], max_tokens=max_tokens), patience=1)
        if answer.stop is StopReason.COMPLETE and answer.text.strip():
            return answer.text.strip(), sum(spent, Usage())
        problem = (
            f"The answer of {settings.model} was {'empty' if answer.stop is StopReason.COMPLETE else answer.stop}."
        )
    except Halted:
        problem = f"{settings.model} did not answer within {seconds:g} seconds."
    except CoveyError as error:
        problem = str(error)
    raise NoAnswer(problem, sum(spent, Usage()))
