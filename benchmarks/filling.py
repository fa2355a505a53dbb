"""Writes straight to a server's database what would take too long over HTTP."""

import multiprocessing
import os


def fill(server, write):
    """Runs `write` on the server's database, in a process of its own. It returns tokens."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_with_django, [server.env, write])


def _with_django(variables, write):
    os.environ.update(variables, DJANGO_SETTINGS_MODULE="breaker.settings")
    import django

    django.setup()
    from django.db import transaction

    with transaction.atomic():
        return write()


def add_fleet(name, policy):
    from breaker.engine.commands import SYSTEM
    from breaker.store import fleets
    from breaker.store.accounts import tokens
    from breaker.store.models import Fleet

    fleets.save(name, policy, SYSTEM)
    return tokens.create_for_agents(Fleet.objects.get(name=name), SYSTEM)[1]
