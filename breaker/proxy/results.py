"""A tool's result as the report that settles its permit, without what clients add to it."""

import re

from breaker.engine.commands import Report
from breaker.proxy import reports
from breaker.proxy.formats import ToolResult
from breaker.proxy.formats.base import text_of

EDGE_CHARS = 1000  # Clients add their own lines at a result's two ends, so only those are searched.

_REMINDER, _REMINDER_END = "<system-reminder>", "</system-reminder>"
_ADDED = re.compile(
    r"^(?:Chunk ID|Wall time|Process Group PGID|Background PIDs|agentId)\b.*\n?"
    r'|"(?:chunk_id|wall_time_seconds|duration_seconds)": ?(?:"\w*"|[\d.e+-]+),? ?'
    r"|<usage>[^<]*</usage>"
    r"|(?<=[Oo]utput saved to: )\S+",
    re.MULTILINE,
)
_FAILED = re.compile(
    r"\A(?:Exit code:? -?[1-9]|Script failed)"  # Claude Code, and Codex's scripts
    r"|\A(?:.*\n){0,3}Process exited with code -?[1-9]"  # Codex
    r'|[{,] ?"exit_code": ?-?[1-9]'
    r"|^Exit Code: -?[1-9]",  # Gemini CLI
    re.MULTILINE,
)


def report_of(permit: str, result: ToolResult) -> Report:
    text = without_reminders(text_of(result.content))
    head, middle, tail = text[:EDGE_CHARS], text[EDGE_CHARS:-EDGE_CHARS], text[EDGE_CHARS:][-EDGE_CHARS:]
    if not middle:
        head, tail = text, ""
    head, tail = _ADDED.sub("", head), _ADDED.sub("", tail)
    content = (head + middle + tail).strip()
    if result.failed or _FAILED.search(f"{head}\n{tail}"):
        return reports.failed(permit, content)
    return reports.succeeded(permit, content)


def without_reminders(text: str) -> str:
    """Claude Code adds notes of its own to results and to what people type."""
    if _REMINDER in text:
        first, *pieces = text.split(_REMINDER)
        text = first + "".join(piece.rpartition(_REMINDER_END)[2] for piece in pieces)
    return text.strip()
