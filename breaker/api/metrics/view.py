from collections.abc import Iterator

from django.http import HttpResponse
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.metrics_core import Metric
from rest_framework.request import Request

from breaker.api.base import Endpoint, operation
from breaker.api.metrics import fleets, health
from breaker.store.accounts.access import Access
from breaker.store.models import Scope


class Snapshot:
    """Its labels are fleets, rules, channels and jobs, which people make. None comes from an agent."""

    def __init__(self, access: Access) -> None:
        self.access = access

    def collect(self) -> Iterator[Metric]:
        real = list(self.access.fleets())
        for collect in (*fleets.COLLECTORS, *health.COLLECTORS):
            yield from collect(real)
        if self.access.sees_every_fleet:
            yield from health.audit_log()


class Metrics(Endpoint):
    schema = None

    @operation("get_metrics", Scope.READ, {})
    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(Snapshot(self.caller)), content_type=CONTENT_TYPE_PLAIN_0_0_4)
