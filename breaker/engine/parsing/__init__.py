"""Turns what people and agents send into the engine's values, or into an error that names the cause."""

from breaker.engine.parsing.bodies import MAX_BODY_BYTES, MAX_DEPTH, MAX_REPORTS, body_too_large, decode_json
from breaker.engine.parsing.exporting import export_action
from breaker.engine.parsing.queries import StatusQuery, parse_status, parse_strict
from breaker.engine.parsing.requests import parse_ask, parse_report, parse_reports
from breaker.engine.policy.describing import describe_rule
from breaker.engine.policy.file.parser import PolicyError, Problem, parse_policy, starter_text
from breaker.engine.policy.file.yaml_tree import MAX_POLICY_BYTES, decode_policy
from breaker.engine.pricing.list_prices import warm_prices
from breaker.engine.values import parse_quantity, parse_time

__all__ = [
    "MAX_BODY_BYTES",
    "MAX_DEPTH",
    "MAX_POLICY_BYTES",
    "MAX_REPORTS",
    "PolicyError",
    "Problem",
    "StatusQuery",
    "body_too_large",
    "decode_json",
    "decode_policy",
    "describe_rule",
    "export_action",
    "parse_ask",
    "parse_policy",
    "parse_quantity",
    "parse_report",
    "parse_reports",
    "parse_status",
    "parse_strict",
    "parse_time",
    "starter_text",
    "warm_prices",
]
