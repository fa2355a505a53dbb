import json

from breaker.engine.commands import Actor
from breaker.engine.parsing import parse_ask
from breaker.jobs.notifications.dispatcher import Dispatcher
from breaker.store import channels, fleets, kills, ledger
from tests.support import policy

ANA = Actor("ana", "session")


def deliver():
    """One run of the job, by a sender that has just started."""
    Dispatcher().run()


def texts(inbox):
    """What a json:// channel told people."""
    return [f"{one.json['title']}\n{one.json['message']}" for one in inbox.received]


class Shop:
    """An in-process fleet in which every ask trips its agent."""

    def __init__(self, name, **options):
        self.name = name
        self.fleet = fleets.save(
            name, policy("name: nothing, signal: actions, limit: 0"), ANA, **options
        ).fleet

    def channel(self, url, **options):
        channel, self.secret = channels.create(self.fleet, url, ANA, **options)
        return channel

    def people(self, inbox, **options):
        return self.channel(f"json://{inbox.host}/", **options)

    def trip(self, *agents):
        """Returns the first trip's id."""
        asks = [parse_ask(json.dumps({"agent": one, "action": "work"}).encode()) for one in agents or ["bot"]]
        return ledger.apply(self.name, asks)[0].trip

    def kill(self, subject="fleet", reason=""):
        return kills.engage(ANA, self.name, subject, reason)[0]
