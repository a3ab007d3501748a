"""Naming layers."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from . import Error, _runtime
from ._arguments import plain_text

Function = TypeVar("Function", bound=Callable[..., Any])


class OpenScopes(threading.local):
    def __init__(self) -> None:
        self.stack: list[scope] = []


OPEN = OpenScopes()


class scope:
    """Names the commands that this thread enqueues during a block, or during a function that it decorates.

    Scopes nest into paths such as "block1/conv". Every distinct path is remembered, so keep counters out of names.
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise Error(f'a scope needs a name, as in kernlap.scope("block"), not {type(name).__name__}')
        self.name = plain_text(name)

    def __enter__(self) -> "scope":
        _runtime.begin_scope(self.name)
        OPEN.stack.append(self)
        return self

    def __exit__(self, *_exception: object) -> None:
        stack = OPEN.stack
        if self not in stack:
            raise Error(f"the scope {self.name!r} must end on the thread that began it")
        # Generators and coroutines may end scopes out of order. Those inside then go on without this one.
        inner = []
        while (ended := stack.pop()) is not self:
            _runtime.end_scope()
            inner.append(ended)
        _runtime.end_scope()
        for each in reversed(inner):
            each.__enter__()

    def __call__(self, function: Function) -> Function:
        def plain(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        async def awaited(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return await function(*arguments, **keywords)

        return cast(Function, functools.wraps(function)(awaited if inspect.iscoroutinefunction(function) else plain))
