"""Schemathesis against both APIs, on a server of its own. FUZZ_EXAMPLES and FUZZ_SEED make a longer run."""

import os
from collections import Counter

import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode

from tests.support.openapi import check_answer

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "6"))
SEED = int(os.environ.get("FUZZ_SEED", "1"))
# A made-up channel would send messages to a made-up address.
LEFT_OUT = {"create_channel", "test_channel"}


class Fuzzer:
    def __init__(self, server):
        self.server, self.fleet = server, server.fleet("name: budget, signal: spend, limit: 1000000")
        self.spare_token = server.admin.post("tokens", {"fleet": self.fleet.name}).id
        self.session = requests.Session()
        self.session.trust_env = False  # no proxy
        self.statuses = Counter()

    def run(self, operation, mode):
        @seed(SEED)
        @settings(
            max_examples=EXAMPLES,
            phases=[Phase.generate],
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(generation_mode=mode))
        def send(case):
            self.send(case, is_agent="agents" in operation.tags)

        send()

    def send(self, case, is_agent):
        self.aim(case)
        token = self.fleet.token if is_agent else self.server.admin.token
        reply = case.call(
            session=self.session, headers={"Authorization": f"Bearer {token}"}, allow_redirects=False
        )
        self.statuses[reply.status_code] += 1
        assert reply.status_code < 500 and reply.status_code != 401, (case.as_curl_command(), reply.text)
        if "json" in reply.headers.get("content-type", [""])[0]:
            check_answer(case.method, case.operation.path, reply.status_code, reply.json())

    def aim(self, case):
        """Most requests name real things, or they would all end at a 404."""
        path = case.path_parameters or {}
        if "token_id" in path:  # always, so that it never revokes a token that it uses
            path["token_id"] = self.spare_token
        if self.statuses.total() % 4 == 0:
            return
        for part in (case.query, case.body):
            if isinstance(part, dict) and "fleet" in part:
                part["fleet"] = self.fleet.name
            if isinstance(part, dict) and "subject" in part:
                part["subject"] = f"run:{part['subject']}"
        if case.query:
            case.query.pop("cursor", None)
        stop = {"fleet": self.fleet.name, "subject": "agent:bot"}
        for name, route in (("trip_id", "trips"), ("kill_id", "kills")):
            if name in path:
                path[name] = self.server.admin.post(route, stop).id


def test_no_request_gets_a_server_error_or_an_undocumented_answer(any_installation):
    with any_installation as server:
        schema = schemathesis.openapi.from_dict(server.request("GET", "/api/schema").json)
        schema.config.update(base_url=server.url)
        schema.config.generation.update(with_security_parameters=False)
        operations = [found.ok() for found in schema.get_all_operations()]
        fuzzer = Fuzzer(server)
        # Agents go first: afterwards, a kill would answer all of their asks.
        for operation in sorted(operations, key=lambda one: "agents" not in one.tags):
            if operation.definition.raw["operationId"] not in LEFT_OUT:
                fuzzer.run(operation, GenerationMode.POSITIVE)
                if operation.query or operation.body:
                    fuzzer.run(operation, GenerationMode.NEGATIVE)

        assert {200, 201, 204, 400, 404} <= set(fuzzer.statuses)
        assert server.admin.get("channels").results == []
        assert "Traceback" not in server.process.output
        server.cli("audit", "verify")
