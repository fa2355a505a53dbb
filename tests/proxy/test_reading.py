"""The readers of streams, conversations and results, with no server."""

import json
from contextlib import suppress
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breaker.engine.errors import Invalid
from breaker.proxy import formats, jsontext, sse
from breaker.proxy.formats import ToolCall, ToolResult
from breaker.proxy.prompt import Prompt
from breaker.proxy.results import report_of
from breaker.proxy.stream import Stream
from tests.support import wire_formats
from tests.support.provider import Call, Say

FORMATS = {
    "chat": (formats.CHAT, wire_formats.Chat),
    "responses": (formats.RESPONSES, wire_formats.Responses),
    "messages": (formats.MESSAGES, wire_formats.Messages),
    "gemini": (formats.GEMINI, wire_formats.Gemini),
}
REQUEST = {"model": "m-1", "stream": True, "stream_options": {"include_usage": True}}
WORDS = ["role", "content", "type", "text", "parts", "user", "assistant", "model", "tool", "id", "name"]
WORDS += ["tool_calls", "tool_use", "tool_result", "function_call", "function_call_output", "functionCall"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from([*WORDS, 'a,"[\\']),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=4),
    max_leaves=12,
)
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def read(wire_format, chunks):
    """What is sent at once, what is held back, and the answer."""
    answer, splitter = wire_format.answer(REQUEST), sse.Splitter()
    stream = Stream(answer, hold_calls=True)
    passed = b"".join(stream.take(splitter.feed(chunk)) for chunk in chunks)
    return passed, b"".join(stream.held), answer


@pytest.mark.parametrize("name", FORMATS)
@quick
@given(size=st.integers(1, 400), text=st.text('ab\n"_{:é', min_size=1), crlf=st.booleans())
def test_a_stream_reads_the_same_however_the_network_cuts_it(name, size, text, crlf):
    wire_format, writer = FORMATS[name]
    say = Say(f'{text} "error" tool_calls [DONE]', calls=[Call("wire", {"to": text}), Call("read")])
    written = writer(SimpleNamespace(json=REQUEST, path=""), say)
    opening = b"".join(map(written.frame, written.opening()))
    rest = b"".join(map(written.frame, [*written.calling(), *written.closing()]))
    if crlf and name != "gemini":
        opening, rest = opening.replace(b"\n", b"\r\n"), rest.replace(b"\n", b"\r\n")
    whole = opening + rest

    passed, held, answer = read(wire_format, [whole[at : at + size] for at in range(0, len(whole), size)])

    assert (passed, held) == (opening, rest) and answer.finished and answer.usage
    assert [(call.name, call.args()) for call in answer.calls()] == [("wire", {"to": text}), ("read", {})]


def test_chat_calls_that_share_an_index_are_told_apart_by_their_ids():
    pieces = [{"index": 0, "id": name, "function": {"name": name, "arguments": "{}"}} for name in ("a", "b")]

    _, _, answer = read(
        formats.CHAT, [sse.event({"choices": [{"delta": {"tool_calls": [one]}}]}) for one in pieces]
    )

    assert [call.name for call in answer.calls()] == ["a", "b"]


def test_only_the_calls_that_the_agent_runs_are_asked_for():
    answer = formats.RESPONSES.answer({})
    output = [
        {"type": "web_search_call", "id": "ws_1"},
        {"type": "mcp_call", "id": "mcp_1", "name": "remote"},
        {"type": "custom_tool_call", "call_id": "c1", "name": "exec", "input": "text(1)"},
        {"type": "local_shell_call", "call_id": "c2", "action": {"command": ["ls"]}},
    ]

    answer.read_body(json.dumps({"status": "completed", "output": output}).encode())

    calls = [(call.name, call.args()) for call in answer.calls()]
    assert calls == [("exec", "text(1)"), ("local_shell", {"command": ["ls"]})]


@pytest.mark.parametrize("name", FORMATS)
@quick
@given(items=st.lists(JSON, max_size=3))
def test_any_conversation_is_read_or_refused_as_malformed(name, items):
    raw = json.dumps({"model": "m", "messages": items, "input": items, "contents": items}).encode()

    with suppress(Invalid):
        assert b"Pinned." in Prompt(FORMATS[name][0], raw, None).for_upstream(("Pinned.",), "Note.")


@quick
@given(value=JSON)
def test_values_are_counted_outside_strings_only(value):
    def count(item):
        members = list(item.values()) if isinstance(item, dict) else item if isinstance(item, list) else None
        return 0 if members is None else max(len(members), 1) + sum(map(count, members))

    assert jsontext.count_values(json.dumps(value).encode()) == count(value)


@pytest.mark.parametrize(
    ("template", "outcome"),
    [
        ("Chunk ID: {n}a\nWall time: 0.{n} seconds\nProcess exited with code 1\nOutput:\nno file", "error"),
        ('{{"chunk_id":"a{n}","wall_time_seconds":0.{n},"exit_code":0,"output":"done"}}', "ok"),
        ("Exit code 2\nno file\n<system-reminder>{n} tasks</system-reminder>", "error"),
        ("Output: no file\nExit Code: 1\nProcess Group PGID: {n}", "error"),
        ("Found it.\nagentId: a{n} (for resuming)\n<usage>total_tokens: {n}</usage>", "ok"),
        ("Output too large. Full output saved to: /tmp/{n}.txt", "ok"),
    ],
)
def test_what_clients_add_to_a_result_is_left_out(template, outcome):
    first, second = (report_of("p", ToolResult(ToolCall("c"), template.format(n=n))) for n in (17, 402))

    assert first == second and first.outcome == outcome
