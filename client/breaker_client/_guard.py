"""Wraps a function of any kind so that each call is one action."""

import functools
import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from concurrent.futures import wait
from contextlib import aclosing
from typing import Any

from breaker_client._action import Action
from breaker_client._interrupt import Interrupter
from breaker_client._run import using_run_id
from breaker_client._threads import on_own_thread

Begin = Callable[[dict[str, Any]], Action]
Step = Callable[[], Awaitable[Any]]

_ENDED = object()


def wrap(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    """`begin` makes the action for a call, from its arguments by name."""
    name_arguments = _argument_namer(function)

    def blocking(*args: Any, **kwargs: Any) -> Any:
        return _call(begin(name_arguments(args, kwargs)), functools.partial(function, *args, **kwargs))

    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        async with begin(name_arguments(args, kwargs)) as action:
            action.result = await function(*args, **kwargs)
            return action.result

    # Neither generator enters its action: the consumer's code runs between items, and is no part of it.
    def generating(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        action = begin(name_arguments(args, kwargs)).start()
        with action._reporting(), action._timed():
            return (yield from function(*args, **kwargs))

    async def streaming(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        action = await begin(name_arguments(args, kwargs)).astart()
        with action._reporting(), action._watching() as interrupter:
            async with aclosing(function(*args, **kwargs)) as items:
                step: Step = items.__anext__
                while (item := await _advance(step, interrupter)) is not _ENDED:
                    try:
                        step = functools.partial(items.asend, (yield item))
                    except Exception as error:
                        step = functools.partial(items.athrow, error)

    wrapper: Callable[..., Any] = blocking
    if inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__):
        wrapper = awaiting
    elif inspect.isasyncgenfunction(function):
        wrapper = streaming
    elif inspect.isgeneratorfunction(function):
        wrapper = generating
    return functools.wraps(function)(wrapper)


def name_of(function: object) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "__name__", type(function).__name__)


def _call(action: Action, call: Callable[[], Any]) -> Any:
    action.start()
    try:
        with using_run_id(action._fields["run"]):
            result = call() if action._timeout is None else _within_timeout(action, call)
    except BaseException as error:
        action.finish(error)
        raise
    if inspect.iscoroutine(result):  # An async function behind a lambda or a plain decorator has yet to run.
        return _complete(action, result)
    action.result = result
    action.finish()
    return result


async def _complete(action: Action, work: Awaitable[Any]) -> Any:
    with action._reporting(), using_run_id(action._fields["run"]), action._interruptible():
        action.result = await work
        return action.result


async def _advance(step: Step, interrupter: Interrupter) -> Any:
    with interrupter:
        try:
            return await step()
        except StopAsyncIteration:
            return _ENDED


def _within_timeout(action: Action, call: Callable[[], Any]) -> Any:
    """Python cannot interrupt a thread, so the call gets one of its own and is left behind if it is late."""
    future = on_own_thread(call, name="breaker-timed")
    if not wait([future], action._timeout).done:
        raise action._timed_out()
    return future.result()


def _argument_namer(
    function: Callable[..., Any],
) -> Callable[[tuple[Any, ...], dict[str, Any]], dict[str, Any]]:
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
