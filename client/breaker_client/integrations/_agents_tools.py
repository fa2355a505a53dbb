"""Guards the OpenAI Agents SDK's shell and patch tools where they run, since hooks see no arguments."""

import inspect
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from agents import ApplyPatchResult, ApplyPatchTool, LocalShellTool, ShellResult, ShellTool

from breaker_client._client import Breaker
from breaker_client._errors import Capped
from breaker_client.integrations._common import refusal_text

NativeTool = ShellTool | LocalShellTool | ApplyPatchTool


def guard_call(context: object, tool: NativeTool, breaker: Breaker) -> None:
    """Have the call that `tool` is about to run ask under `breaker`."""
    if isinstance(tool, ApplyPatchTool):
        if not isinstance(tool.editor, _Editor):
            tool.editor = _Editor(tool.editor)
    elif tool.executor and not isinstance(tool.executor, _Executor):
        tool.executor = _Executor(tool.executor)
    wrapper: Any = tool.editor if isinstance(tool, ApplyPatchTool) else tool.executor
    wrapper.callers[context] = breaker, tool.name


class _Wrapper:
    def __init__(self, own: Any) -> None:
        self._own = own
        # Agents can share a tool, so each run's context says whose call this is.
        self.callers: WeakKeyDictionary[object, tuple[Breaker, str]] = WeakKeyDictionary()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._own, name)

    async def _run(
        self, function: Callable[[Any], Any], request: Any, args: object, refuse: Callable[[str], object]
    ) -> Any:
        if (caller := self.callers.get(request.ctx_wrapper)) is None:
            return await _call(function, request)
        breaker, name = caller
        action = breaker.action(name, args=args)
        try:
            async with action:
                result = await _call(function, request)
                # Many commands print nothing when they succeed, which is no `empty` result.
                action.result = "(no output)" if isinstance(result, str) and not result.strip() else result
                action.error = _failure(result)
                return result
        except Capped as capped:
            if action.id is not None:  # The tool did run, and something inside it was capped.
                raise
            return refuse(refusal_text(capped))


class _Executor(_Wrapper):
    async def __call__(self, request: Any) -> Any:
        return await self._run(self._own, request, request.data.action, str)


class _Editor(_Wrapper):
    async def create_file(self, operation: Any) -> Any:
        return await self._edit(self._own.create_file, operation)

    async def update_file(self, operation: Any) -> Any:
        return await self._edit(self._own.update_file, operation)

    async def delete_file(self, operation: Any) -> Any:
        return await self._edit(self._own.delete_file, operation)

    async def _edit(self, function: Callable[[Any], Any], operation: Any) -> Any:
        args = {name: getattr(operation, name) for name in ("type", "path", "diff", "move_to")}
        return await self._run(function, operation, args, lambda why: ApplyPatchResult("failed", why))


async def _call(function: Callable[[Any], Any], request: object) -> Any:
    result = function(request)
    return await result if inspect.isawaitable(result) else result


def _failure(result: object) -> str | None:
    if isinstance(result, ShellResult) and any(ran.outcome.type == "timeout" for ran in result.output):
        return "The command timed out."
    if isinstance(result, ApplyPatchResult) and result.status == "failed":
        return result.output or "The patch failed."
    return None
