"""The server declares what it uses, and the pinned versions install from whichever index pip is set to."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.processes import ROOT

PACKAGES = ("breaker", "dashboard")
NAMESPACES = {
    "google": "protobuf",
    "opentelemetry": "opentelemetry-proto",
}  # several distributions share each
NAMED_IN_SETTINGS = {"django-csp", "django-htmx", "servestatic"}
USED_BY_OTHERS = {"redis", "tzdata"}  # Celery and zoneinfo
DECLARED = [
    Requirement(line)
    for line in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
]


def imported_modules():
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Import(names):
                    yield from (alias.name for alias in names)
                case ast.ImportFrom(str(module), level=0):
                    yield module


def test_the_server_declares_what_it_imports_and_nothing_else():
    outside = {name.partition(".")[0] for name in imported_modules()} - {*sys.stdlib_module_names, *PACKAGES}
    owners = packages_distributions()
    imported = {canonicalize_name(NAMESPACES.get(name) or owners[name][0]) for name in outside}

    assert imported | NAMED_IN_SETTINGS | USED_BY_OTHERS == {one.name for one in DECLARED}


def test_each_dependency_is_pinned_within_its_declared_range():
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE))

    assert [str(one) for one in DECLARED if pins[one.name] not in one.specifier] == []


@pytest.mark.parametrize("name", ["requirements.txt", "requirements-dev.txt", "client/requirements-dev.txt"])
def test_requirements_hold_only_names_and_versions(name):
    allowed = re.compile(r"#.*|-r requirements\.txt|[\w-]+==[\w.]+|")

    assert [line for line in (ROOT / name).read_text().splitlines() if not allowed.fullmatch(line)] == []
