"""An upgrade happens whole or not at all, and its migrations go on working when the code changes."""

import ast
import signal
import subprocess
import sys

from tests.compatibility.frozen import FIRST, install, opened_whole, query
from tests.support.processes import ROOT

# Runs a command that migrates, and kills it just before the first statement that matches a pattern.
KILLED_BEFORE = """
import os, re, signal, sys
from django.db.backends.signals import connection_created
from breaker.cli import main

def watch(execute, sql, values, *rest):
    if re.search(sys.argv[1], f"{sql} {values}"):
        os.kill(os.getpid(), signal.SIGKILL)
    return execute(sql, values, *rest)

connection_created.connect(lambda connection, **_: connection.execute_wrappers.append(watch), weak=False)
main(["kill", "--subject", "agent:never-reached"])
"""
MOMENTS = {
    "a migration has made its tables and indexes, and is not yet recorded": "django_migrations.*0002_teams",
    "the second fleet's totals are filled, and its trips are not": r'"store_trip"\."data".*\(2,\)',
}
APPLIED = "SELECT app, name FROM django_migrations ORDER BY id"


def test_an_upgrade_that_is_killed_changes_nothing_and_can_be_run_again(any_installation):
    server = install(FIRST, any_installation)
    applied = query(server, APPLIED)

    for moment, pattern in MOMENTS.items():
        command = [sys.executable, "-c", KILLED_BEFORE, pattern]
        done = subprocess.run(command, env=server.env, capture_output=True, text=True, timeout=180)
        assert done.returncode == -signal.SIGKILL, f"{moment}: {done.stderr}"
        assert query(server, APPLIED) == applied

    with server:
        opened_whole(FIRST, server)
        assert "Upgrading the database" in server.process.output


def test_migrations_import_none_of_the_code_that_may_change():
    imports = {
        ast.unparse(node)
        for path in ROOT.glob("[bd]*/**/migrations/*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    }

    ours = {line for line in imports if line.split()[1].startswith(("breaker", "dashboard", "."))}
    assert ours == {"import breaker.store.models.fleets"}  # the first migration names a field's default
