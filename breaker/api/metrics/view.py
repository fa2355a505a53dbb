from collections.abc import Iterator

from django.http import HttpResponse
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from rest_framework.request import Request

from breaker.api.base import Endpoint, operation
from breaker.api.metrics import fleets, health
from breaker.api.metrics.families import Metric
from breaker.store.accounts.access import Access
from breaker.store.models import Scope


class Metrics(Endpoint):
    schema = None

    @operation("get_metrics", Scope.READ, {})
    def get(self, request: Request) -> HttpResponse:
        return scrape(self.caller)


def scrape(access: Access) -> HttpResponse:
    response, length = HttpResponse(content_type=CONTENT_TYPE_PLAIN_0_0_4), 0
    for metric in _metrics(access):
        for piece in metric.text():
            response.write(piece)
            length += len(piece)
    response["Content-Length"] = length  # or a middleware would copy the whole text to measure it
    return response


def _metrics(access: Access) -> Iterator[Metric]:
    """Their labels are fleets, rules, channels and jobs, which people make. None comes from an agent."""
    visible = list(access.fleets())
    for collect in (*fleets.COLLECTORS, *health.COLLECTORS):
        yield from collect(visible)
    if access.sees_every_fleet:
        yield from health.audit_log()
