"""An audit entry in words."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from breaker.engine.sentences import reworded
from breaker.store.audit import verify
from breaker.store.models import AuditEntry
from dashboard.exports import record_of

LABELS = {
    "reauthorized": "Re-authorized",
    "would_trip": "Would have tripped",
    "sign_in_failed": "Sign-in failed",
}
TONES = {
    "tripped": "bad",
    "killed": "killed",
    "drill_failed": "bad",
    "audit_broken": "bad",
    "would_trip": "warn",
    "audit_key_adopted": "warn",
    "approvals_raised": "warn",
    "sign_in_failed": "warn",
    "approval_given": "info",
    "probe_started": "info",
    "probe_ended": "info",
    "reauthorized": "good",
    "released": "good",
    "drill_passed": "good",
    "held": "warn",
    "hold_approved": "good",
    "hold_denied": "bad",
}
# What is worth a glance, in this order. The rest is under the entry's details.
SUMMARIZED = (
    "user",
    "role",
    "version",
    "mode",
    "rule",
    "verdict",
    "name",
    "agent",
    "scopes",
    "in_flight_count",
    "cause",
    "methods",
    "address",
    "note",
)
FIELD_LABELS = {
    "is_active": "active",
    "in_flight_count": "in flight",
    "totp": "authenticator",
    "methods": "with",
}


def label_of(kind: str) -> str:
    return LABELS.get(kind) or kind.replace("_", " ").capitalize()


@dataclass
class Entry:
    row: AuditEntry
    problem: str

    @cached_property
    def record(self) -> dict[str, Any]:
        return record_of(self.row)

    @property
    def label(self) -> str:
        return label_of(self.row.kind)

    @property
    def tone(self) -> str:
        return TONES.get(self.row.kind, "quiet")

    @property
    def is_damaged(self) -> bool:
        return self.problem not in ("", verify.UNCHECKED)

    @property
    def hold(self) -> str:
        """The id of the hold that it is about. A damaged entry links to nothing."""
        return "" if self.problem else self.record["data"].get("hold", "")

    @property
    def summary(self) -> str:
        data = self.record["data"]
        if data.get("detail"):
            return reworded(str(data["detail"]))
        facts = {key: data[key] for key in SUMMARIZED if data.get(key)}
        if isinstance(changes := data.get("changes"), dict):
            facts |= changes
        return " · ".join(
            f"{FIELD_LABELS.get(key, key).replace('_', ' ')}: {_word(facts[key])}" for key in facts
        )

    @property
    def details(self) -> str:
        return json.dumps(self.record, indent=2, ensure_ascii=False)


def _word(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value) or "none"
