"""Commands and programs that connect a first agent."""

import json
import shlex

from django.conf import settings

from breaker.store.models import Fleet

PYTHON = """from breaker_client import Breaker

breaker = Breaker(agent={agent}, url={url}, token={token})

@breaker.guard()
def hello():
    return "world"

hello()"""


def curl(token: str, agent: str) -> str:
    url = f"{settings.BREAKER_URL}/api/v1/reports"
    report = json.dumps({"agent": agent, "action": "hello", "cost": 0.01}, ensure_ascii=False)
    program = "curl -g" if "[" in url else "curl"  # or it takes an IPv6 address for a range
    lines = (
        f"{program} {shlex.quote(url)}",
        f'-H "Authorization: Bearer {token}"',
        f"-d {shlex.quote(report)}",
    )
    return " \\\n  ".join(lines)


def python(token: str, agent: str) -> str:
    values = {"agent": agent, "url": settings.BREAKER_URL, "token": token}
    return PYTHON.format_map({name: json.dumps(value, ensure_ascii=False) for name, value in values.items()})


def first_report(fleet: Fleet | None) -> str:
    """For the server's own shell, where a token can be made."""
    token = f"export BREAKER_TOKEN=$(breaker token create --fleet {shlex.quote(str(fleet or 'default'))})"
    return f"{token}\n{curl('$BREAKER_TOKEN', 'demo')}"
