"""Scripts and service files rely on every command, option and setting. None may leave."""

import argparse
import os
import re
import runpy
from pathlib import Path
from unittest.mock import patch

import pytest

from breaker import environment
from breaker.cli import COMMANDS, parser_for
from tests.support.processes import ROOT

PUBLISHED = Path(__file__).with_name("command_line.txt")


def forms(parser):
    """A line for each thing that the parser accepts. What it demands is on its own line."""
    demanded = []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for child in action.choices.values():
                yield from forms(child)
        elif not isinstance(action, argparse._HelpAction):
            names = action.option_strings or [action.dest.upper()]
            takes_value = action.option_strings and action.nargs != 0
            values = [f" {value}" for value in action.choices or ["VALUE"]] if takes_value else [""]
            yield from (f"{parser.prog} {name}{value}" for name in names for value in values)
            if action.required:
                demanded.append(names[0])
    yield f"{parser.prog} (needs {', '.join(demanded) or 'nothing'})"


def command_line():
    for name in COMMANDS:
        [commands] = parser_for(name)._subparsers._group_actions
        yield from forms(commands.choices[name])


def settings():
    """The variables that are read, with single sign-on turned on."""
    given = {"BREAKER_OIDC_ISSUER": "https://id.example.com"}
    given |= {"BREAKER_OIDC_CLIENT_ID": "id", "BREAKER_OIDC_CLIENT_SECRET": "secret"}
    with patch.dict(os.environ, given), patch.object(environment, "text", wraps=environment.text) as reading:
        for module in [*ROOT.glob("breaker/settings/*.py"), ROOT / "breaker/store/settings.py"]:
            runpy.run_path(module)
    return {call.args[0] for call in reading.call_args_list if call.args[0].startswith("BREAKER_")}


def surface():
    return {*command_line(), *settings()}


def test_nothing_that_was_published_has_left():
    assert set(PUBLISHED.read_text().splitlines()) - surface() == set()


def test_what_is_new_is_on_the_published_list():
    new = sorted(surface() - set(PUBLISHED.read_text().splitlines()))

    assert not new, f"If these are to be kept for ever, add them to {PUBLISHED.name}:\n" + "\n".join(new)


def test_all_of_it_is_in_the_docs():
    page = (ROOT / "docs/reference/cli.md").read_text()
    manual = "".join(map(Path.read_text, ROOT.glob("docs/**/*.md")))
    words = {
        word for line in command_line() for word in re.findall(r"^breaker[a-z -]*?(?= \()|--[\w-]+", line)
    }

    assert [word for word in words if word not in page] == []
    assert [name for name in settings() if name not in manual] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        parser_for(command).parse_args([command, "--help"])

    assert f"usage: breaker {command}" in capsys.readouterr().out


@pytest.mark.parametrize("typed", ["serve --work 2", "token create --fleet shop --ag bot"])
def test_an_option_cannot_be_shortened(typed, capsys):
    with pytest.raises(SystemExit, match="2"):
        parser_for(typed.split()[0]).parse_args(typed.split())

    assert "unrecognized arguments" in capsys.readouterr().err
