"""Usage: python -m breaker.demo URL, with the server's BREAKER_HOME. It ends when its parent does."""

import os
import sys
import threading
import time
from contextlib import suppress
from importlib.resources import files

import django

from breaker.demo import coder, scripted_model
from breaker.demo.cast import FLEETS
from breaker.demo.history import past_day
from breaker.demo.worker import Link, Worker
from breaker.engine.commands import SYSTEM

BATCH = 200


def main(url: str) -> None:
    parent = os.getppid()
    threading.Thread(target=_start_agents, args=[url], daemon=True).start()
    while os.getppid() == parent:
        time.sleep(0.5)


def _start_agents(url: str) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "breaker.settings")
    django.setup()
    agent = coder.Coder(Link(url, _create_proxied_fleet(scripted_model.serve().server_port)))
    threading.Thread(target=agent.work, name=coder.UPSTREAM, daemon=True).start()
    for name, token in _create_fleets().items():
        link = Link(url, token)
        history = past_day(FLEETS[name], time.time())
        for start in range(0, len(history), BATCH):
            link.send("reports", history[start : start + BATCH])
        for part in FLEETS[name]:
            for _ in range(part.workers):
                threading.Thread(target=Worker(part, link).work, name=part.agent, daemon=True).start()


def _create_fleets() -> dict[str, str]:
    """Each fleet's agent token."""
    from breaker.store import fleets
    from breaker.store.accounts import tokens

    secrets = {}
    for name in FLEETS:
        policy = files("breaker.demo").joinpath(f"{name}.yaml").read_text(encoding="utf-8")
        fleet = fleets.save(name, policy, SYSTEM, "The demo's policy").fleet
        _, secrets[name] = tokens.create_for_agents(fleet, SYSTEM, name="simulated agents")
    return secrets


def _create_proxied_fleet(model_port: int) -> str:
    """Under the starter policy, with the scripted model as its upstream. Gives its agent token."""
    from breaker.store import fleets, upstreams
    from breaker.store.accounts import tokens

    fleet = fleets.save(coder.FLEET, None, SYSTEM).fleet
    url = f"http://127.0.0.1:{model_port}/v1"
    upstreams.save(fleet, coder.UPSTREAM, SYSTEM, api="openai", url=url, key="made-up-key")
    return tokens.create_for_agents(fleet, SYSTEM, name="simulated agents")[1]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with suppress(KeyboardInterrupt):
        main(sys.argv[1])
