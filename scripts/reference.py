"""Writes the parts of the reference that follow from the code. `make docs` runs it.

Each part stands in its page between `<!-- generated:NAME -->` and `<!-- /generated -->`.
"""

import argparse
import inspect
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import django

from breaker.cli import COMMANDS, parser_for
from breaker.engine.policy.file.fields import RULE_FIELDS, Field
from breaker.engine.signals import SIGNALS, Budget, Signal
from breaker.engine.wording import listed

PAGES = sorted((Path(__file__).parents[1] / "docs/reference").glob("*.md"))
PART = re.compile(r"(<!-- generated:(\w+) -->\n).*?(<!-- /generated -->)", re.DOTALL)
WIDTH = 100


def fields() -> str:
    rows = [(f"`{key}`", _default(field), _meaning(field)) for key, field in RULE_FIELDS.items()]
    return _table(("Key", "Default", "Meaning"), rows)


def _default(field: Field) -> str:
    if field.is_required:
        return "required"
    default = f"[{', '.join(field.default)}]" if isinstance(field.default, list) else field.default
    return f"`{default}`" if default else "none"


def _meaning(field: Field) -> str:
    sentences = [field.meaning]
    if field.choices and field.key != "signal":  # the signals have a table of their own
        sentences.append(f"It takes {_listed(field.choices, 'or')}.")
    if field.signals:
        sentences.append(f"It is only for {_listed(field.signals, 'and')}.")
    return " ".join(sentences)


def signals() -> str:
    rows = [(f"`{name}`", _first_paragraph(signal), _judged_at(signal)) for name, signal in SIGNALS.items()]
    return _table(("Signal", "Measures", "Judged at"), rows)


def _first_paragraph(signal: type[Signal]) -> str:
    return inspect.cleandoc(signal.__doc__ or "").partition("\n\n")[0].replace("\n", " ")


def _judged_at(signal: type[Signal]) -> str:
    if issubclass(signal, Budget):
        return "ask and report"
    if signal.implements("on_run_tripped"):
        return "a run's trip"
    return "ask" if signal.is_judged_at_ask() else "report"


def commands() -> str:
    entries = []
    for name, summary in COMMANDS.items():
        command = _subcommands(parser_for(name))[name]
        for parser in _subcommands(command).values() or [command]:
            purpose = f"{summary[0].upper()}{summary[1:]}." if parser is command else parser.description
            entries.append(f"# {purpose}\n{_usage(parser)}")
    return _block(["\n\n".join(entries)])


def _subcommands(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    # argparse has no public way to list a parser's arguments.
    found = (action.choices for action in parser._actions if isinstance(action, argparse._SubParsersAction))
    return next(found, {})


def _usage(parser: argparse.ArgumentParser) -> str:
    """Not `format_usage`, whose text differs between Python's versions."""
    lines = [parser.prog]
    for action in parser._actions:
        if action.dest != "help":
            argument = _argument(action) if action.required else f"[{_argument(action)}]"
            if len(f"{lines[-1]} {argument}") > WIDTH:
                lines.append("   ")
            lines[-1] += f" {argument}"
    return "\n".join(lines)


def _argument(action: argparse.Action) -> str:
    value = "|".join(action.choices) if action.choices else str(action.metavar or action.dest.upper())
    flags = "|".join(action.option_strings)
    return flags if action.nargs == 0 else f"{flags} {value}".lstrip()


def routes() -> str:
    from breaker.api.schema.document import document

    rows = [
        (method.upper(), path.removeprefix("/api/v1/"), _needs(operation["security"]), operation["summary"])
        for path, operations in document()["paths"].items()
        for method, operation in operations.items()
    ]
    rows.sort(key=lambda row: row[2] != "agent")  # the agent API first
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return _block("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _needs(security: list[dict[str, list[str]]]) -> str:
    match security:
        case [{"agentToken": _}, *_]:
            return "agent"
        case [{"personalToken": scopes}, *_]:
            return ",".join(scopes) or "any"
    return "none"


def _listed(names: Iterable[str], conjunction: str) -> str:
    return listed((f"`{name}`" for name in names), conjunction)


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = [f"| {' | '.join(row)} |\n" for row in (heading, *rows)]
    return f"{head}{'|---' * len(heading)}|\n{''.join(body)}"


def _block(lines: Iterable[str]) -> str:
    return "\n".join(["```text", *lines, "```\n"])


PARTS = {part.__name__: part for part in (fields, signals, commands, routes)}


def regenerated(page: Path) -> str:
    return PART.sub(lambda found: f"{found[1]}{PARTS[found[2]]()}{found[3]}", page.read_text())


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "breaker.settings"
    django.setup()
    for page in PAGES:
        page.write_text(regenerated(page))
