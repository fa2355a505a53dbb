"""The public Python names still exist, and take the arguments that they were released with."""

import inspect
import pkgutil
from pathlib import Path

import pytest

# A line for each name, followed by its parameters in order. A keyword-only parameter ends in "=".
PUBLISHED = Path(__file__).with_name("python_names.txt").read_text().splitlines()


@pytest.mark.parametrize("line", PUBLISHED, ids=lambda line: line.split()[0])
def test_a_public_name_takes_its_released_arguments(line):
    name, *parameters = line.split()
    found = pkgutil.resolve_name(name)
    if parameters:
        positional = [one for one in parameters if not one.endswith("=")]
        keywords = {one[:-1]: one[:-1] for one in parameters if one.endswith("=")}
        bound = inspect.signature(found).bind(*positional, **keywords).arguments
        assert {one: bound.get(one) for one in positional} == {one: one for one in positional}
