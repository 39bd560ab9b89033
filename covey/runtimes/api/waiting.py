"""Waiting for the network in a way that can be broken off.

A blocked socket cannot be interrupted from another thread, so the clients are the asynchronous ones. Their loop runs
only while synchronous code waits here.
"""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")
_POLL_SECONDS = 0.1


class Halted(Exception):
    pass


class Waiter:
    def __init__(self, halted: Callable[[], bool]) -> None:
        self.halted = halted
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)

    def check(self) -> None:
        if self.halted():
            raise Halted

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        """The work's result. Raises `Halted`, with the work cancelled, as soon as the run is halted."""
        return self._runner.run(self._watch(work))

    def sleep(self, seconds: float) -> None:
        self.wait(asyncio.sleep(seconds))

    def finish(self, work: Coroutine[Any, Any, T]) -> T:
        """For cleaning up, which a halt must not cut short."""
        return self._runner.run(work)

    def close(self) -> None:
        self._runner.close()

    async def _watch(self, work: Coroutine[Any, Any, T]) -> T:
        task = asyncio.create_task(work)
        try:
            while not (await asyncio.wait([task], timeout=_POLL_SECONDS))[0]:
                self.check()
            return task.result()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
