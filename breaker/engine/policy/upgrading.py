"""Moves a policy from the starter of release 1.0 to today's, and keeps whatever its owner has changed."""

from functools import cache
from importlib.resources import files

import yaml
from msgspec.structs import replace

from breaker.engine.policy.file.parser import PolicyError, parse_policy, starter_text
from breaker.engine.policy.model import Policy
from breaker.engine.rules.rule import Rule

# The rules of today's starter that take each older rule's place. An edited rule gets none of them, since
# their limits would undercut the one that its owner chose.
SUCCESSORS = {
    "failing-tools": ("failing-tools", "failing-tools-without-run", "service-down"),
    "failing-models": ("provider-down", "failing-models"),
    "daily-budget": ("daily-budget", "run-budget"),
    "burn-rate": ("burn-rate", "runaway-spend"),
    "flood": ("flood", "runaway-flood"),
    "steps": ("steps",),
    "same-retry": ("same-failure",),
    "loop": ("loop",),
    "hand-offs": ("hand-offs",),
    "tripping-runs": ("tripping-runs",),
}
FEWEST_OUTDATED = 3  # With fewer, the policy may have been written by hand.


def older_starter_text() -> str:
    return files("breaker.engine.policy").joinpath("starter-1.0.yaml").read_text(encoding="utf-8")


def is_older_starter(policy: Policy) -> bool:
    """Whether nobody has touched any of the rules that today's starter changes."""
    return len(_outdated(policy)) == len(SUCCESSORS)


def has_older_rules(policy: Policy) -> bool:
    """Whether enough of the older starter is left for today's to be offered."""
    return len(_outdated(policy)) >= FEWEST_OUTDATED


def with_new_starter(text: str) -> str | None:
    """A valid policy with each untouched rule of the older starter replaced. None if it has too few."""
    if text.strip() == older_starter_text().strip():
        return starter_text()
    policy = parse_policy(text)
    if not has_older_rules(policy):
        return None
    outdated = _outdated(policy)
    names = [rule.name for rule in policy.rules]
    kept = set(names) - outdated
    successors = {name: [new for new in SUCCESSORS[name] if new not in kept] for name in outdated}
    try:
        edited = _with_successors(text, names, successors)
        found = [rule.name for rule in parse_policy(edited).rules]
    except (yaml.YAMLError, PolicyError):
        return None  # other rules refer to these by an anchor, say
    return edited if found == [new for name in names for new in successors.get(name) or [name]] else None


def _outdated(policy: Policy) -> set[str]:
    older = _older_rules()
    return {rule.name for rule in policy.rules if older.get(rule.name) == replace(rule, line=0)}


@cache
def _older_rules() -> dict[str, Rule]:
    rules = parse_policy(older_starter_text()).rules
    return {rule.name: replace(rule, line=0) for rule in rules if rule.name in SUCCESSORS}


def _with_successors(text: str, names: list[str], successors: dict[str, list[str]]) -> str:
    sources, rules = _starter_sources(), _rules_node(text)
    for name, node in reversed(list(zip(names, rules.value, strict=False))):
        if successors.get(name):
            start, end = _span(node)
            between = ", " if rules.flow_style else f"\n{' ' * rules.start_mark.column}- "
            text = text[:start] + between.join(sources[new] for new in successors[name]) + text[end:]
    return text


@cache
def _starter_sources() -> dict[str, str]:
    """Each rule of today's starter as it is written, on one line."""
    text = starter_text()
    written = zip(parse_policy(text).rules, _rules_node(text).value, strict=True)
    return {rule.name: " ".join(text[slice(*_span(node))].split()) for rule, node in written}


def _rules_node(text: str) -> yaml.SequenceNode:
    root = yaml.compose(text, yaml.BaseLoader)
    for key, value in root.value if root else ():
        if key.value.lower() == "rules" and isinstance(value, yaml.SequenceNode):
            return value
    raise yaml.YAMLError("The rules are not written out as a list.")


def _span(node: yaml.Node) -> tuple[int, int]:
    """PyYAML ends a block where the next thing begins, which would take in the comments above that."""
    last = node
    while isinstance(last, yaml.CollectionNode) and not last.flow_style:
        last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
    return node.start_mark.index, last.end_mark.index
