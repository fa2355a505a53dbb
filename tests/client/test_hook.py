import json
import subprocess

import pytest

from tests.client.helpers import environment, history, in_background, waiting_hold
from tests.support.processes import ROOT

SETTINGS = json.loads((ROOT / "examples/claude_code_settings.json").read_text())["hooks"]
COMMON = {
    "session_id": "abc123",
    "transcript_path": "/home/user/.claude/projects/demo/abc123.jsonl",
    "cwd": "/home/user/demo",
    "permission_mode": "default",
    "tool_name": "WebFetch",
    "tool_input": {"url": "https://docs.example.com/a", "prompt": "Sum it up"},
    "tool_use_id": "toolu_01",
}


def call(fleet, stdin, command, **variables):
    return subprocess.run(
        ["/bin/sh", "-c", command],
        input=stdin,
        env=environment(fleet) | variables,
        capture_output=True,
        timeout=120,
    )


def hook(fleet, name, command=None, variables=None, **fields):
    """Run the hook as the example settings do, and return its answer."""
    event = json.dumps({**COMMON, "hook_event_name": name, **fields}).encode()
    done = call(fleet, event, command or SETTINGS[name][0]["hooks"][0]["command"], **(variables or {}))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_stops(answer, words):
    assert answer["continue"] is False and words in answer["stopReason"]
    assert answer["hookSpecificOutput"] == {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": answer["stopReason"],
    }


@pytest.mark.parametrize(
    ("event", "fields", "outcome"),
    [
        ("PostToolUse", {"tool_response": {"result": "A page"}, "duration_ms": 12}, "ok"),
        ("PostToolUseFailure", {"error": "Request failed", "is_interrupt": False}, "error"),
        ("PostToolUseFailure", {"error": "Interrupted", "is_interrupt": True}, "cancelled"),
    ],
)
def test_a_permitted_call_leaves_the_users_own_prompt_in_place_and_is_settled(fleet, event, fields, outcome):
    assert hook(fleet, "PreToolUse", agent_id="a1", agent_type="Explore") == {}
    assert hook(fleet, event, **fields) == {}

    expected = ("claude-code", "abc123", "webfetch", "docs.example.com", outcome)
    assert history(fleet, None, "agent", "run", "action", "target", "outcome") == [expected]


def test_a_stop_both_denies_the_tool_and_ends_the_session(fleet):
    trip = fleet.trip("agent:claude-code")

    assert_stops(hook(fleet, "PreToolUse"), trip)


def test_a_cap_denies_only_the_call_and_a_warning_reaches_the_model(server):
    fleet = server.fleet("name: steps, signal: actions, limit: 1, effect: cap")
    warned, capped = (hook(fleet, "PreToolUse", tool_use_id=call_id) for call_id in "ab")

    assert list(warned["hookSpecificOutput"]) == ["hookEventName", "additionalContext"]
    assert capped["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert "continue" not in capped


def test_a_loops_warning_reaches_the_model_before_its_next_call(fleet):
    same = {"agent": "claude-code", "run": "abc123", "action": "webfetch", "target": "docs.example.com"}
    for _ in range(2):
        fleet.report(**same, args=COMMON["tool_input"], result="A page").expect(200)
    assert hook(fleet, "PreToolUse") == {}
    answer = hook(fleet, "PostToolUse", tool_response="A page")["hookSpecificOutput"]

    assert answer["hookEventName"] == "PostToolUse"
    assert 'near its limit "loop"' in answer["additionalContext"]


def test_every_failure_blocks(fleet, nowhere, tmp_path):
    away = hook(fleet, "PreToolUse", "breaker-hook --patience 0", {"BREAKER_URL": nowhere})
    assert_stops(away, "no decision")
    assert_stops(hook(fleet, "PreToolUse", variables={"BREAKER_TOKEN": ""}), "BREAKER_TOKEN")
    assert call(fleet, b"\xff not json", "breaker-hook").returncode == 2
    not_installed = call(fleet, b"{}", SETTINGS["PreToolUse"][0]["hooks"][0]["command"], PATH=str(tmp_path))
    assert not_installed.returncode == 2


def test_the_policy_reads_an_amount_from_the_tools_input(server):
    rule = "name: big-refund, signal: amounts.refund, limit: 500, window: action"
    fleet = server.fleet(rule, tools='{"*refund": {amounts: {refund: amount}}}')
    small, large = (
        hook(fleet, "PreToolUse", tool_name="mcp__shop__refund", tool_use_id=str(n), tool_input={"amount": n})
        for n in (20, 9000)
    )

    assert small == {}
    assert_stops(large, "big-refund")


def test_calls_for_different_prompts_are_not_repeats(server):
    def is_stopped(fleet, prompts):
        for number, prompt in enumerate(prompts):
            fields = {"tool_use_id": f"toolu_{number}", "prompt_id": prompt}
            hook(fleet, "PreToolUse", **fields)
            fleet.post("reports", {"id": f"abc123:toolu_{number}", "result": "A page"}).expect(200)
        return bool(fleet.list("trips"))

    rule = "name: loop, signal: repeats, limit: 2, per: run"

    assert [is_stopped(server.fleet(rule), prompts) for prompts in ("abc", "aaa")] == [False, True]


def test_a_held_call_waits_for_a_person_and_a_denial_tells_the_model_why(server, operator):
    fleet = server.fleet("name: fetches, signal: actions, limit: 0, effect: hold")

    undecided = hook(fleet, "PreToolUse", "breaker-hook --hold-patience 0")["hookSpecificOutput"]
    hold = waiting_hold(fleet)["id"]
    assert undecided["permissionDecision"] == "deny" and hold in undecided["permissionDecisionReason"]
    operator.approve(hold).expect(200)
    assert hook(fleet, "PreToolUse", tool_use_id="toolu_02") == {}

    calling = in_background(lambda: hook(fleet, "PreToolUse", tool_use_id="toolu_03"))
    operator.deny(waiting_hold(fleet, calling)["id"], "once is enough").expect(200)
    denied = calling.result(60)
    assert "once is enough" in denied["hookSpecificOutput"]["permissionDecisionReason"]
    assert "continue" not in denied


def test_observe_mode_is_explained_once_a_session_and_the_hook_can_fail_open(server, nowhere, tmp_path):
    fleet = server.fleet("name: steps, signal: actions, limit: 0", mode="observe")
    variables = {"TMPDIR": str(tmp_path)}
    first, second = (hook(fleet, "PreToolUse", variables=variables, tool_use_id=call) for call in "ab")

    assert "--fail-open" in first["systemMessage"] and second == {}
    assert hook(fleet, "PreToolUse", "breaker-hook --patience 0 --fail-open", {"BREAKER_URL": nowhere}) == {}
