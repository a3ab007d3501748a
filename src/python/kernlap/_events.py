"""One kind of event for device work and host work, which mixes with pyopencl's."""

import importlib
import math
import os
import sys
from collections.abc import Generator, Iterable
from typing import Any

from . import Error, _runtime
from ._arguments import plain_text


def is_pyopencl(value: object, kind: str) -> bool:
    """Nobody has its objects without having imported it."""
    return "pyopencl" in sys.modules and isinstance(value, getattr(sys.modules["pyopencl"], kind))


def pyopencl() -> Any:
    try:
        return importlib.import_module("pyopencl")
    except ImportError as error:
        raise Error(f"this needs pyopencl: {error}") from error


def native_event(source: Any) -> _runtime.Event:
    if isinstance(source, Event):
        return source._native
    if isinstance(source, _runtime.Event):
        return source
    if is_pyopencl(source, "CommandQueue"):
        source = pyopencl().enqueue_marker(source)
    if not is_pyopencl(source, "Event"):
        raise Error(f"an event must be kernlap's, or an event or queue of pyopencl's, not {type(source).__name__}")
    return _runtime.Event.from_opencl(source.int_ptr)


class Event:
    """Something that is pending, and then complete or failed for good. It can be awaited.

    It follows an event of pyopencl's, or all that has been enqueued so far on a queue of pyopencl's.
    """

    def __init__(self, source: Any) -> None:
        self._native = native_event(source)
        self._spins = False

    @property
    def state(self) -> str:
        """One of "pending", "complete" and "failed"."""
        return self._native.state()

    def wait(self, timeout: float | None = None) -> bool:
        """False if the time, in seconds, ran out. Raises Error if the event failed. Ctrl-C interrupts it."""
        if timeout is not None and (not isinstance(timeout, int | float) or math.isnan(timeout)):
            raise Error(f"a timeout must be a number of seconds, not {timeout!r}")
        return self._native.wait(math.inf if timeout is None else timeout, self._spins)

    def __await__(self) -> Generator[Any, None, None]:
        import asyncio

        if self.state == "pending":
            loop, woken = asyncio.get_running_loop(), asyncio.Event()
            descriptor = self._native.descriptor()
            try:
                loop.add_reader(descriptor, woken.set)
                yield from woken.wait().__await__()
            finally:
                loop.remove_reader(descriptor)
                os.close(descriptor)
        self.wait()

    def intervals(self) -> dict[str, int | None]:
        """In nanoseconds, as in C++. Each is None if it does not apply or was not measured."""
        names = ("submission", "starting", "executing", "duration")
        return {name: self._native.interval(kind) for kind, name in enumerate(names)}

    def to_pyopencl(self, context: Any) -> Any:
        """For a `wait_for` list in that context. It completes even if this event fails."""
        if not is_pyopencl(context, "Context"):
            raise Error(f"this needs a pyopencl.Context, not {type(context).__name__}")
        return pyopencl().Event.from_int_ptr(self._native.to_opencl(context.int_ptr), retain=False)


class UserEvent(Event):
    """An event that you set or fail, once. Dropped while it is pending, it fails."""

    def __init__(self) -> None:
        super().__init__(_runtime.Event.create())

    def set(self) -> None:
        self._native.set()

    def fail(self, reason: str) -> None:
        self._native.fail(plain_text(reason))


def listed_events(events: Any) -> list[Any]:
    return list(events) if isinstance(events, Iterable) else [events]


def when_all(events: Iterable[Any]) -> Event:
    """Done when all are, and failed if any failed. They may be whatever `Event` takes."""
    return Event(_runtime.Event.when_all([native_event(event) for event in listed_events(events)]))
