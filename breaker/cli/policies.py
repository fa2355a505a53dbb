"""Where `breaker policy` finds policies: in the local database, or on a server."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from breaker.cli import actor, database, remote, safeguards
from breaker.engine.parsing import parse_policy


class Version(NamedTuple):
    fleet: str
    number: int
    text: str


class Applied(NamedTuple):
    fleet: str
    number: int
    created: bool  # the fleet
    changed: bool  # the policy
    warnings: list[str]


class LocalPolicies:
    @property
    def place(self) -> str:
        return database.describe()

    def read(self, name: str, number: int | None = None) -> Version:
        from breaker.store import fleets

        fleet = fleets.get(name)
        version = fleets.version_of(fleet, fleet.policy_version if number is None else number)
        return Version(fleet.name, version.number, version.text)

    def compare(self, name: str, text: str) -> tuple[Version | None, list[str]]:
        """What is in force, unless the fleet would be new, and the warnings that the text would get."""
        from breaker.store import fleets, warnings

        preview = fleets.preview(name, text)
        notices = warnings.about_policy(parse_policy(text), preview.fleet)
        return None if preview.created else self.read(name), [notice.text for notice in notices]

    def apply(self, name: str, text: str, reason: str) -> Applied:
        from breaker.store import fleets, warnings

        safeguards.refuse_mismatch()
        fleet, version, created, changed = fleets.save(name, text, actor(), reason)
        notices = warnings.about_policy(fleets.policy_of(fleet), fleet)
        return Applied(fleet.name, version.number, created, changed, [notice.text for notice in notices])


class RemotePolicies:
    def __init__(self, server: remote.Server) -> None:
        self.server, self.place = server, server.url

    def read(self, name: str, number: int | None = None) -> Version:
        found = self.server.json("GET", "fleets", name, *(() if number is None else ("versions", number)))
        return Version(name.strip().lower(), found["version"], found["policy"])

    def compare(self, name: str, text: str) -> tuple[Version | None, list[str]]:
        try:
            preview = self.server.json("PUT", "fleets", name, body={"policy": text}, dry_run=1)
        except remote.Refused as refusal:
            if refusal.status != 403:
                raise
            return self.read(name), []  # a token that only reads is enough to see a difference
        is_new = preview["changed"] and preview["version"] == 1
        return None if is_new else self.read(name), preview["warnings"]

    def apply(self, name: str, text: str, reason: str) -> Applied:
        changed = self.server.json("PUT", "fleets", name, body={"policy": text}, dry_run=1)["changed"]
        saved = self.server.json("PUT", "fleets", name, body={"policy": text, "reason": reason})
        return Applied(
            saved["name"], saved["version"], changed and saved["version"] == 1, changed, saved["warnings"]
        )


@contextmanager
def opened(args: argparse.Namespace) -> Iterator[LocalPolicies | RemotePolicies]:
    if server := remote.server_for(args):
        yield RemotePolicies(server)
    else:
        with database.opened():
            yield LocalPolicies()
