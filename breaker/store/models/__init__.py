from breaker.store.models.actions import ActionRow
from breaker.store.models.audit import AuditEntry, Installation
from breaker.store.models.cache import CacheEntry
from breaker.store.models.channels import Channel, Delivery
from breaker.store.models.drills import Drill, DrillSchedule
from breaker.store.models.fleets import Fleet, PolicyVersion
from breaker.store.models.holds import HoldRow
from breaker.store.models.idempotency import StoredAnswer
from breaker.store.models.jobs import JobRun
from breaker.store.models.kills import Kill
from breaker.store.models.spend import RefusalTotal, RunCost, SpendSummary, SpendTotal, SpendValue
from breaker.store.models.subjects import MarkRow, SubjectRow
from breaker.store.models.tokens import Token
from breaker.store.models.trips import TripRow
from breaker.store.models.upstreams import Upstream
from breaker.store.models.users import Membership, Role, Scope, User

__all__ = [
    "ActionRow",
    "AuditEntry",
    "CacheEntry",
    "Channel",
    "Delivery",
    "Drill",
    "DrillSchedule",
    "Fleet",
    "HoldRow",
    "Installation",
    "JobRun",
    "Kill",
    "MarkRow",
    "Membership",
    "PolicyVersion",
    "RefusalTotal",
    "Role",
    "RunCost",
    "Scope",
    "SpendSummary",
    "SpendTotal",
    "SpendValue",
    "StoredAnswer",
    "SubjectRow",
    "Token",
    "TripRow",
    "Upstream",
    "User",
]
