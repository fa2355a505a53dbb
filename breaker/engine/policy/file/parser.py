"""A policy file as a Policy, or as the list of its mistakes."""

from collections.abc import Callable
from datetime import tzinfo
from decimal import Decimal
from functools import cache, partial
from importlib.resources import files
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from breaker.engine.errors import Invalid
from breaker.engine.names import clean_name
from breaker.engine.policy.file import nodes
from breaker.engine.policy.file.filters import GRADES, read_globs
from breaker.engine.policy.file.pinned import read_pinned
from breaker.engine.policy.file.rules import read_rule
from breaker.engine.policy.file.tools import read_tools
from breaker.engine.policy.file.units import read_measure
from breaker.engine.policy.file.yaml_tree import Items, Mistake, Node, Text, is_blank, read_tree
from breaker.engine.policy.model import Policy
from breaker.engine.pricing.prices import Price
from breaker.engine.quantities import Unit
from breaker.engine.rules.rule import Rule
from breaker.engine.wording import guess, quoted

MAX_RULES = 200
MAX_PROBLEMS = 20

_NO_RULES = 'the policy has no rules. If nothing is to be limited, write "rules: []".'
_PRICE_KEYS = ("input", "cached", "output")


class Problem(NamedTuple):
    line: int
    message: str


class PolicyError(Invalid):
    """Its detail has one "FILE:LINE: what is wrong" a line."""

    def __init__(self, source: str, problems: list[Problem]) -> None:
        detail = "\n".join(f"{source}:{line}: {message}" for line, message in problems)
        super().__init__(detail, field="policy", problems=[problem._asdict() for problem in problems])
        self.problems = problems


def starter_text() -> str:
    return files("breaker.engine.policy").joinpath("starter.yaml").read_text(encoding="utf-8")


def parse_policy(text: str | bytes, source: str = "policy") -> Policy:
    mistakes = nodes.Mistakes()
    settings: dict[str, Any] = {}
    with mistakes.noted():
        settings = _settings(read_tree(text), mistakes)
    if mistakes:
        problems = dict.fromkeys(Problem(mistake.line, mistake.message) for mistake in mistakes)
        raise PolicyError(source, sorted(problems, key=lambda problem: problem.line)[:MAX_PROBLEMS])
    return Policy(**settings)


def _settings(root: Node | None, mistakes: nodes.Mistakes) -> dict[str, Any]:
    if root is None:
        raise Mistake(1, _NO_RULES)
    if isinstance(root, Items):
        raise Mistake(root.line, 'put "rules:" on a line above the list of rules.')
    given = nodes.entries(root, "a policy")
    settings: dict[str, Any] = {}
    for name, (key, value) in given.items():
        with mistakes.noted():
            if name in SETTING_READERS:
                settings[name] = SETTING_READERS[name](value, name)
            elif name != "rules":
                raise nodes.unknown_key(key, value, [*SETTING_READERS, "rules"])
    if "rules" in given:
        settings["rules"] = _rules(given["rules"][1], settings.get("timezone", ZoneInfo("UTC")), mistakes)
    elif not mistakes:
        raise Mistake(root.line, _NO_RULES)
    return settings


def _rules(node: Node, zone: tzinfo, mistakes: nodes.Mistakes) -> tuple[Rule, ...]:
    if is_blank(node):
        raise Mistake(node.line, _NO_RULES)
    if not isinstance(node, Items):
        raise Mistake(node.line, 'rules must be a list. Start each rule with "- ".')
    if len(node.items) > MAX_RULES:
        raise Mistake(node.items[MAX_RULES].line, f"a policy holds at most {MAX_RULES} rules.")
    rules: dict[str, Rule] = {}
    for item in node.items:
        if len(mistakes) >= MAX_PROBLEMS:
            break
        with mistakes.noted():
            rule = read_rule(item, zone, mistakes)
            if rule and (first := rules.setdefault(rule.name.lower(), rule)) is not rule:
                raise Mistake(item.line, f"the rule on line {first.line} is also named {quoted(rule.name)}.")
    return tuple(rules.values())


def _timezone(node: Node, key: str) -> tzinfo:
    text = nodes.one(node, key)
    word = text.value.lower().replace(" ", "_")
    name = "UTC" if word == "utc" else _zone_names().get(word)
    if name is None:
        cities = {zone.rpartition("/")[2]: spelling for zone, spelling in _zone_names().items()}
        hint = f' Did you mean "{cities[word]}"?' if word in cities else guess(word, _zone_names().values())
        hint = hint or ' Use a name such as "Europe/Berlin" or "UTC".'
        raise Mistake(text.line, f"unknown timezone {quoted(text.value)}.{hint}")
    return ZoneInfo(name)


@cache
def _zone_names() -> dict[str, str]:
    """Without "localtime", which may differ between the machines that serve one fleet."""
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


def _money(node: Node, key: str) -> Decimal:
    return nodes.read(node, key, partial(read_measure, unit=Unit.MONEY))


def _prices(node: Node, key: str) -> dict[str, Price]:
    models = {} if is_blank(node) else nodes.entries(node, key, str.lower)
    return {
        nodes.read(model, "a model", clean_name): _price(model, value) for model, value in models.values()
    }


def _price(model: Text, node: Node) -> Price:
    what = f"the price of {quoted(model.value)}"
    rates = {}
    for name, (key, value) in nodes.entries(node, what).items():
        if name not in _PRICE_KEYS:
            raise nodes.unknown_key(key, value, _PRICE_KEYS)
        rates[name] = _money(value, name)
    for name in ("input", "output"):
        if name not in rates:
            raise Mistake(model.line, f'{what} needs "{name}", in USD per million tokens.')
    return Price(**rates)


def _grades(node: Node, key: str) -> dict[str, tuple[str, ...]]:
    grades = {}
    for name, value in ({} if is_blank(node) else nodes.entries(node, key)).values():
        grade = nodes.choice(name, "a grade", GRADES)
        unused = is_blank(value) or (isinstance(value, Items) and not value.items)
        grades[grade] = () if unused else read_globs(value, grade)
    return grades


SETTING_READERS: dict[str, Callable[[Node, str], object]] = {
    "mode": partial(nodes.choice, choices=("enforce", "observe")),
    "timezone": _timezone,
    "default_cost": _money,
    "prices": _prices,
    "grades": _grades,
    "tools": read_tools,
    "tell_model": nodes.boolean,
    "pinned": read_pinned,
}
