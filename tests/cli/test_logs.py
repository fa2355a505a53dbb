import json
import logging

import pytest

from breaker.logs import Formatter


def line(message, *, as_json=True, error=None, **extra):
    exc_info = (type(error), error, None) if error else None
    record = logging.makeLogRecord({"msg": message, "levelname": "ERROR", "exc_info": exc_info, **extra})
    return Formatter(as_json, secrets=["the-audit-key"]).format(record)


def test_a_json_line_has_the_message_and_plain_extras():
    entry = json.loads(line("Job failed", name="breaker.jobs", job="expiry", request=object()))

    assert entry.keys() == {"at", "level", "logger", "message", "job"}
    assert (entry["level"], entry["message"], entry["job"]) == ("error", "Job failed", "expiry")


@pytest.mark.parametrize("as_json", [True, False])
@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("cannot reach postgresql://breaker:hunter2@db/breaker", "hunter2"),
        ("cannot reach redis://:hunter2@cache:6379/0", "hunter2"),
        ("POST https://hooks.example.com/T0/hunter2 failed", "hunter2"),
        ("POST https://me:hunter2@hooks.example.com failed", "hunter2"),
        ("bad channel slack://hunter2/B/C", "hunter2"),
        ("Authorization: Bearer hunter2hunter2", "hunter2"),
        ("password=hunter2", "hunter2"),
        ("signed with the-audit-key", "the-audit-key"),
    ],
)
def test_secrets_are_masked_wherever_they_stand(text, secret, as_json):
    assert secret not in line(text, as_json=as_json, error=ValueError(text), detail=text)


def test_the_host_of_an_address_stays_readable():
    assert "https://hooks.example.com/***" in line("POST https://hooks.example.com/T0/B0")


def test_a_name_cannot_forge_a_line_or_steer_the_terminal():
    assert line("agent a\nERROR \x1b[2Jforged", as_json=False).endswith(r"agent a\nERROR \x1b[2Jforged")
