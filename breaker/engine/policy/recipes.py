"""Rules that many fleets want, to start a new one from."""

from typing import NamedTuple


class Recipe(NamedTuple):
    title: str
    purpose: str
    rule: str  # in YAML
    argument: str = ""  # of the tool, which holds the amount that the rule counts


RECIPES = {
    "customer-budget": Recipe(
        "Budget per customer",
        "Each customer gets a daily budget, which lifts at midnight without waking anyone.",
        "{name: customer-budget, signal: spend, per: labels.customer, limit: 10, window: day, effect: cap}",
    ),
    "large-refunds": Recipe(
        "Approval for large refunds",
        "A refund above a sum waits for a person. Everything else goes on.",
        "{name: large-refunds, signal: amounts.refund, match: {action: refund}, required: true,"
        " limit: 500, window: action, effect: hold}",
        argument="amount",
    ),
    "provider-outage": Recipe(
        "Provider outage",
        "Calls to a provider that is down are refused for a while, and its fallback keeps working.",
        "{name: provider-outage, signal: error_rate, per: target, limit: 80%, window: 2m, effect: cap}",
    ),
    "working-hours": Recipe(
        "Working hours",
        "Outside working hours, actions that cannot be undone (grade G3) wait for a person.",
        "{name: working-hours, signal: actions, match: {grade: G3},"
        " unless: {days: mon-fri, hours: '09:00-18:00'}, limit: 0, effect: hold}",
    ),
}
