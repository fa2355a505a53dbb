import ast
from pkgutil import resolve_name

import pytest

from tests.support.processes import ROOT

BENCHMARKS = sorted((ROOT / "benchmarks").rglob("*.py"))


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("breaker", "dashboard")):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_all_that_the_benchmarks_import_from_the_product_exists():
    """No check runs the benchmarks, and many import inside functions, so a rename would break them unseen."""
    names = {name: path.name for path in BENCHMARKS for name in imported_names(path)}
    assert names

    for name, benchmark in names.items():
        try:
            resolve_name(name)
        except (AttributeError, ImportError):
            pytest.fail(f"{benchmark} imports {name}, which does not exist.")
