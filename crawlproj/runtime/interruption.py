"""A stretch of a task's work that another task may cut short."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Interruption:
    def __init__(self) -> None:
        self._scope: asyncio.Timeout | None = None

    @asynccontextmanager
    async def allowed(self) -> AsyncIterator[None]:
        """Run the block, and raise InterruptedError from it if `interrupt` is called meanwhile."""
        scope = asyncio.timeout(None)
        try:
            async with scope:
                self._scope = scope
                yield
        except TimeoutError:
            if scope.expired():
                raise InterruptedError from None
            raise
        finally:
            self._scope = None

    def forbid(self) -> None:
        """Let the rest of the block run to its end."""
        self._reschedule(None)
        self._scope = None

    def interrupt(self) -> None:
        self._reschedule(0)

    def _reschedule(self, when: float | None) -> None:
        if self._scope and not self._scope.expired():
            self._scope.reschedule(when)
