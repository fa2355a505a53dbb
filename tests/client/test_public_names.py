"""The public surface, which releases may add to but never take from."""

import importlib
import inspect
import pickle
import pkgutil
import re
import subprocess

import pytest

import breaker_client
from breaker_client import (
    ActionOptions,
    Breaker,
    BreakerError,
    Capped,
    Denied,
    NearLimit,
    Rejected,
    RunStopped,
    Stopped,
    TimedOut,
)
from tests.support.processes import BIN, ROOT

MODULES = {
    "": "Action ActionOptions Breaker BreakerError Capped Denied NearLimit Rejected Run RunStopped Stopped"
    " TimedOut current_run",
    ".integrations": "",
    ".integrations.langchain": "BreakerCallback BreakerMiddleware",
    ".integrations.openai_agents": "guard",
    ".integrations.pydantic_ai": "BreakerCapability",
    ".integrations.sdk": "guard",
}
REFUSAL = "reason detail subject rule trip url"
MEMBERS = {
    "Breaker": "agent url run_id dropped_reports for_agent run action handoff guard anomaly on_kill flush",
    "Action": "result error outcome cost tokens amounts usage id warnings note probe"
    " start astart finish reject",
    "Run": "id labels turn stopped warnings check",
    "NearLimit": "rule subject used limit",
    "Stopped": REFUSAL,
    "RunStopped": REFUSAL,
    "Capped": f"{REFUSAL} retry_after",
    "Denied": f"{REFUSAL} retry_after hold",
}
OPTIONS = "kind target args labels cost tokens amounts usage attempt context run turn id ttl timeout"
REFUSAL_SIGNATURE = "(reason, detail, subject=None, rule=None, trip=None, url=None)"
SIGNATURES = {
    ":Breaker": "(agent=None, *, url=None, token=None, labels=None, wait=False, patience=10, fail_open=False,"
    " digests_only=False, on_warning=None, hold_patience=3600, tell_model=False)",
    ":Breaker.for_agent": "(self, agent)",
    ":Breaker.run": "(self, run_id=None, *, labels=None, on_kill=None, turn=None)",
    ":Breaker.action": "(self, name, **options)",
    ":Breaker.handoff": "(self, to, task=None, **options)",
    ":Breaker.guard": "(self, name=None, *, estimate=None, **options)",
    ":Breaker.anomaly": "(self, name, detail=None)",
    ":Breaker.on_kill": "(self, callback)",
    ":Breaker.flush": "(self, timeout=10)",
    ":Action.start": "(self)",
    ":Action.astart": "(self)",
    ":Action.finish": "(self, error=None)",
    ":Action.reject": "(self, why)",
    ":Run.check": "(self)",
    ":current_run": "()",
    ":NearLimit": "(rule, subject, used, limit)",
    ":Stopped": REFUSAL_SIGNATURE,
    ":RunStopped": REFUSAL_SIGNATURE,
    ":Capped": REFUSAL_SIGNATURE,
    ":Denied": REFUSAL_SIGNATURE,
    ".integrations.langchain:BreakerMiddleware": "(breaker, *, handoffs=None)",
    ".integrations.langchain:BreakerCallback": "(breaker, *, handoffs=None)",
    ".integrations.openai_agents:guard": "(agent, breaker, *, one_name=False)",
    ".integrations.pydantic_ai:BreakerCapability": "(breaker, *, handoffs=None)",
    ".integrations.sdk:guard": "(client, breaker)",
}
FLAGS = {
    "breaker-run": "agent run timeout grace stop-on-trip patience hold-patience fail-open",
    "breaker-hook": "agent digests-only patience hold-patience fail-open",
    "breaker-mcp": "agent name run digests-only patience hold-patience fail-open",
}


def test_the_modules_and_their_names():
    found = [module.name for module in pkgutil.walk_packages(breaker_client.__path__, "breaker_client.")]
    public = [importlib.import_module(name) for name in ["breaker_client", *found] if "._" not in name]
    names = {
        module.__name__.removeprefix("breaker_client"): {
            name for name in getattr(module, "__all__", ()) if hasattr(module, name)
        }
        for module in public
    }

    assert names == {module: set(listed.split()) for module, listed in MODULES.items()}


def test_the_members_and_options(nowhere):
    breaker = Breaker("bot", url=nowhere, token="any")
    refusals = [kind("open", "Stop.") for kind in (Stopped, RunStopped, Capped, Denied)]
    samples = [breaker, breaker.action("work"), breaker.run(), NearLimit("rule", "fleet", 4, 5), *refusals]
    members = {
        type(sample).__name__: {name for name in dir(sample) if name[0] != "_"} - set(dir(BaseException))
        for sample in samples
    }

    assert members == {kind: set(listed.split()) for kind, listed in MEMBERS.items()}
    assert ActionOptions.__optional_keys__ == set(OPTIONS.split())


@pytest.mark.parametrize("name", SIGNATURES)
def test_the_arguments_and_their_defaults(name):
    parameters = inspect.signature(pkgutil.resolve_name(f"breaker_client{name}")).parameters.values()
    untyped = inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters])

    assert str(untyped) == SIGNATURES[name]


@pytest.mark.parametrize(
    ("error", "caught_as"),
    [
        (Stopped("open", "Stop."), set()),
        (RunStopped("open", "Stop."), {Stopped, Exception}),
        (Capped("capped", "Less."), {Exception}),
        (Denied("denied", "No."), {Exception}),
        (TimedOut("Late."), {TimeoutError, Exception}),
        (Rejected("Not mine."), {Exception}),
        (BreakerError("No token."), {Exception}),
    ],
)
def test_what_catches_each_exception_and_that_it_is_stored_under_its_public_name(error, caught_as):
    bases = {Stopped, BreakerError, TimeoutError, Exception} - {type(error)}
    stored = pickle.dumps(error)

    assert {base for base in bases if isinstance(error, base)} == caught_as
    assert b"._" not in stored and repr(pickle.loads(stored)) == repr(error)


@pytest.mark.parametrize("program", FLAGS)
def test_the_commands_flags(program):
    usage = subprocess.run([BIN / program, "--help"], text=True, capture_output=True, check=True).stdout

    assert set(re.findall(r"^  --([\w-]+)", usage, re.MULTILINE)) == set(FLAGS[program].split())


def test_the_manual_names_all_of_it():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/reference/*.md"))
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", manual, re.DOTALL))
    names = " ".join([*MODULES.values(), *MEMBERS.values(), OPTIONS, *FLAGS.values()]).split()

    assert set(names) - set(re.findall(r"\w[\w-]*", code)) == set()
