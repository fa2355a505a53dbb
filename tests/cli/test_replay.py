import json
import os
import pty
import random
import subprocess
from contextlib import suppress

import pytest

from breaker.cli import main
from breaker.tuning import scratch
from tests.support import policy

BUDGET = "name: budget, signal: spend, limit: 2, window: 1h"


def line(second, **fields):
    at = f"2026-03-01T09:{second // 60:02}:{second % 60:02}Z"
    return json.dumps({"at": at, "agent": "bot", "action": "work", "cost": 1, **fields}, ensure_ascii=False)


@pytest.fixture
def replay(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "")  # `main` sets it

    def replay(lines, *options, rules=(BUDGET,), status=0, **top):
        (tmp_path / "in.jsonl").write_bytes(lines if isinstance(lines, bytes) else "\n".join(lines).encode())
        (tmp_path / "policy.yaml").write_text(policy(*rules, **top))
        assert main(["replay", "in.jsonl", "--policy", "policy.yaml", *options]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in options and not status else printed

    return replay


def tripped(answer):
    return [(trip["subject"], trip["rule"], trip["line"]) for trip in answer["trips"]]


def test_the_summary_says_what_would_have_tripped_and_been_saved(replay):
    out = replay([line(n) for n in range(10)]).out

    assert "Replayed 10 actions costing $10.00" in out
    assert "1 trip. Stopping would have saved 7 actions costing $7.00." in out
    assert "Line 3, 2026-03-01 09:00:02: bot has spent $" in out


def test_lines_go_by_their_time(replay):
    assert tripped(replay([line(n) for n in (5, 1, 9, 3)], "--json")) == [("agent:bot", "budget", 1)]


def test_lines_of_one_moment_keep_the_direction_of_their_file(replay):
    assert tripped(replay([line(n) for n in (1, 2, 2, 2)], "--json"))[0][2] == 3
    assert tripped(replay([line(n) for n in (2, 2, 2, 1)], "--json"))[0][2] == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_is_read_however_it_was_saved(replay, encoding, newline):
    text = newline.join(
        [line(1, agent="Zoë"), "", line(2, agent="Zoë", args="a\u2028b"), line(3, agent="Zoë"), " "]
    )

    assert tripped(replay(text.encode(encoding), "--json")) == [("agent:zoë", "budget", 4)]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ('{"agent": "bot"', "not valid JSON"),
        (line(3, cots=1), 'no field "cots"'),
        (line(3, cost=-1), "cost"),
        (line(3, at=None), "at is required"),
        (f"[{line(3)}]", "one report on each line"),
        ("x" * 5_000_000, "longer than 4 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_named_and_nothing_is_printed(replay, bad, message):
    printed = replay([line(1), line(2), line(3), bad], "--json", status=1)

    assert printed.out == ""
    assert printed.err.startswith("in.jsonl:4: ") and message in printed.err


def test_an_id_counts_once_and_what_is_left_out_is_told(replay):
    printed = replay([line(1, id="a"), line(2, id="a"), line(3, id="b"), '{"id": "c"}'])

    assert "Nothing would have tripped." in printed.out
    assert "1 line with the id of an earlier one" in printed.err and "no agent and action" in printed.err


def test_an_empty_file_has_no_trips(replay):
    assert replay([], "--json")["trips"] == []
    assert "nothing to replay" in replay([]).out


def test_an_action_that_asked_is_refused_rather_than_booked(replay):
    lines = [line(n, expires_at="2026-03-02T00:00:00Z") for n in range(5)]
    rules = [f"{BUDGET}, effect: cap", "name: all, signal: spend, per: fleet, limit: 3"]

    answer = replay(lines, "--json", rules=rules)

    assert answer["trips"] == []
    assert answer["rules"]["budget"]["capped"] == answer["saved"]["actions"] == 3


def test_rows_that_left_memory_count_all_the_same(replay, monkeypatch):
    rng = random.Random(1)
    lines = [
        line(n, agent=f"a{rng.randrange(30)}", run=f"r{n % 7}", args=n % 2, error="no") for n in range(400)
    ]
    rules = ["name: b, signal: spend, per: run, limit: 30", "name: s, signal: retry_streak, limit: 6"]
    roomy = replay(lines, "--json", rules=rules)

    monkeypatch.setattr(scratch, "ROWS_IN_MEMORY", 3)

    assert replay(lines, "--json", rules=rules) == roomy
    assert {trip["rule"] for trip in roomy["trips"]} == {"b", "s"}


def test_a_file_needs_no_database_and_may_come_from_stdin(installation):
    lines = "\n".join(line(n, run="r", cost=0, args="same", result="same") for n in range(9))

    done = installation.cli("replay", "-", "--json", stdin=lines)

    assert tripped(json.loads(done.stdout)) == [("run:r", "loop", 4)]
    assert done.stderr == "" and not installation.home.exists()


def test_a_terminal_gets_a_progress_bar(installation, tmp_path):
    (tmp_path / "in.jsonl").write_text(line(1))
    ours, theirs = pty.openpty()
    command = [installation.program, "replay", tmp_path / "in.jsonl"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):  # Linux ends it with an error
        while more := terminal.read(4096):
            shown += more

    assert b"Replaying [###" in shown


def test_a_fleet_and_its_export_trip_where_it_did_live(any_server):
    fleet = any_server.fleet()
    fleet.post("reports", {"id": "x", "agent": "bot", "anomaly": "odd"}).expect(200)
    live = next(n for n in range(2, 20) if not fleet.act(run="r", args={"q": n % 2}, result=n % 2).allowed)
    export = "\n".join(map(json.dumps, fleet.list("actions")))

    from_fleet = any_server.cli("replay", "--fleet", fleet.name, "--json")
    from_export = any_server.cli("replay", "-", "--json", stdin=export)

    assert tripped(json.loads(from_fleet.stdout)) == [("run:r", "loop", live)]
    assert tripped(json.loads(from_export.stdout)) == [("run:r", "loop", 1)]  # newest first


def test_facts_are_read_from_arguments_and_an_action_that_asked_is_held(replay):
    rule = "name: big, signal: amounts.refund, limit: 500, window: action, effect: hold"
    options = {"rules": [rule], "tools": "{work: {amounts: {refund: order.sum}}}"}
    asked = {"expires_at": "2026-03-01T10:00:00Z"}
    lines = [line(n, args={"order": {"sum": amount}}, **asked) for n, amount in enumerate([40, 900, 900])]
    lines.append(line(9, args={"order": {"sum": 700}}))

    big = replay(lines, "--json", **options)["rules"]["big"]

    assert (big["held"], big["warnings"], big["capped"], big["saved"]["actions"]) == (2, 1, 0, 0)
    assert 'Rule "big" would have held 2 actions for a person' in replay(lines, **options).out
