"""Wraps a function of any kind so that each call is one action."""

import contextvars
import functools
import inspect
import threading
from collections.abc import AsyncIterator, Callable, Generator
from concurrent.futures import Future, wait
from contextlib import aclosing
from typing import Any

from breaker_client.action import Action

Begin = Callable[[dict[str, Any]], Action]


def wrap(function: Callable[..., Any], begin: Begin, timeout: float | None) -> Callable[..., Any]:
    """`begin` makes the action for a call, from its arguments by name."""
    name_arguments = _namer(function)

    def blocking(*args: Any, **kwargs: Any) -> Any:
        with begin(name_arguments(args, kwargs)) as action:
            call = functools.partial(function, *args, **kwargs)
            action.result = call() if timeout is None else _within(timeout, call, action)
            return action.result

    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        async with begin(name_arguments(args, kwargs)) as action:
            action.result = await function(*args, **kwargs)
            return action.result

    def generating(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with begin(name_arguments(args, kwargs)):
            return (yield from function(*args, **kwargs))

    async def streaming(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        # Not `async with`: between items the task runs the consumer's code, which is not ours to cancel.
        action = await begin(name_arguments(args, kwargs)).astart()
        try:
            async with aclosing(function(*args, **kwargs)) as items:
                async for item in items:
                    yield item
        except BaseException as error:
            action.finish(error)
            raise
        action.finish()

    wrapper: Callable[..., Any] = blocking
    if inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__):
        wrapper = awaiting
    elif inspect.isasyncgenfunction(function):
        wrapper = streaming
    elif inspect.isgeneratorfunction(function):
        wrapper = generating
    return functools.wraps(function)(wrapper)


def _namer(function: Callable[..., Any]) -> Callable[[tuple[Any, ...], dict[str, Any]], dict[str, Any]]:
    """Names a call's arguments, so that `f(1)` and `f(order=1)` are the same call to the server."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some built-ins have none.
        signature = inspect.Signature()

    def name_arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError:  # Another decorator may supply the rest. If not, the call itself will say so.
            return {"args": args, **kwargs}
        bound.apply_defaults()
        return {name: value for name, value in bound.arguments.items() if name not in ("self", "cls")}

    return name_arguments


def _within(seconds: float, call: Callable[[], Any], action: Action) -> Any:
    """Python cannot interrupt a thread, so the call gets one of its own and is left behind if it is late."""
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
    if not wait([future], seconds).done:
        raise action.timed_out()
    return future.result()
