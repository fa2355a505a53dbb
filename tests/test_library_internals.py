"""A library may change a private name in any release, so each one that we use has a test."""

import ast
import inspect
import pkgutil
import sqlite3
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest
from django.db.utils import ConnectionHandler

from tests.support.processes import ROOT

PACKAGES = ("breaker", "dashboard")
DOCUMENTED = {"_asdict", "_replace", "_fields", "_make", "_meta", "_exit"}
TESTED = {
    "_get_login_attempts_cache_key": "test_five_failures_stop_that_source_and_no_other",
    "_make_hash_value": "test_an_invitation_outlives_a_new_address_but_not_its_use",
    "_map_basic_serializer": "test_the_schema_says_that_unknown_fields_are_refused",
    "_request": "test_a_session_changes_things_only_with_its_csrf_token",
    "_start_transaction_under_autocommit": "test_a_sqlite_transaction_takes_the_write_lock_at_its_start",
    "allauth.mfa.totp.internal.auth": "test_an_authenticator_keeps_its_key_on_a_reload",
}


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name != "_"


def is_ours(module):
    return module.partition(".")[0] in (*PACKAGES, "breaker_client")


def attributes_and_imports():
    """Private attributes that a file reads but does not define, and imports from private modules.

    What it reads on `self` may also be defined by a base class in the same folder.
    """
    inherited, in_folder = set(), set()
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        read, read_on_self, defined = set(), set(), set()
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Attribute(ctx=ast.Store(), value=ast.Name("self" | "cls"), attr=name):
                    defined.add(name)
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.Name(name, ast.Store()):
                    defined.add(name)
                case ast.Attribute(value=ast.Name("self"), attr=name) if is_private(name):
                    read_on_self.add(name)
                case ast.Attribute(attr=name) if is_private(name):
                    read.add(name)
                case ast.ImportFrom(str(module), names) if not is_ours(module):
                    parts = [*module.split("."), *(alias.name for alias in names)]
                    if "internal" in parts or any(map(is_private, parts)):
                        yield module
        yield from read - defined - DOCUMENTED
        inherited |= {(path.parent, name) for name in read_on_self - DOCUMENTED}
        in_folder |= {(path.parent, name) for name in defined}
    yield from (name for _, name in inherited - in_folder)


def overridden_methods():
    for package in PACKAGES:
        for found in pkgutil.walk_packages([str(ROOT / package)], f"{package}."):
            if found.name.endswith("__main__"):
                continue
            for _, ours in inspect.getmembers(import_module(found.name), inspect.isclass):
                if ours.__module__ == found.name:
                    theirs = [base for base in ours.__mro__ if not is_ours(base.__module__)]
                    for name, value in vars(ours).items():
                        is_written_here = inspect.isfunction(value) and is_ours(value.__module__ or "")
                        if is_private(name) and is_written_here and any(name in vars(b) for b in theirs):
                            yield name


def test_each_private_name_of_a_library_has_its_test():
    """An override whose method has left the library fails here too, since nothing would call it."""
    assert {*attributes_and_imports(), *overridden_methods()} == TESTED.keys()
    tests = "".join(map(Path.read_text, ROOT.glob("tests/**/test_*.py")))
    assert [name for name in TESTED.values() if f"def {name}" not in tests] == []


def test_a_sqlite_transaction_takes_the_write_lock_at_its_start(tmp_path, django_db_blocker):
    file = tmp_path / "database"
    ours = ConnectionHandler({"default": {"ENGINE": "breaker.store.sqlite", "NAME": file}})["default"]
    with django_db_blocker.unblock(), closing(ours), closing(sqlite3.connect(file, timeout=0)) as other:
        ours.set_autocommit(False, force_begin_transaction_with_broken_autocommit=True)  # as `atomic` does

        with pytest.raises(sqlite3.OperationalError, match="locked"):
            other.execute("BEGIN IMMEDIATE")


def test_the_schema_says_that_unknown_fields_are_refused(client):
    schemas = client.get("/api/schema", headers={"Accept": "application/json"}).json()["components"][
        "schemas"
    ]

    assert schemas["KillRequest"]["additionalProperties"] is False
    assert "readOnly" not in str(schemas["Kill"])
