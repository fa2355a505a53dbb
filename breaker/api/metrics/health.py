"""Whether Breaker itself works: channels, jobs, drills and the audit log."""

from collections import Counter
from collections.abc import Iterator

from django.db.models import Count, Min
from django.utils import timezone

from breaker import __version__
from breaker.api.metrics.families import Metric, counter, gauge
from breaker.jobs import health
from breaker.jobs.notifications.events import Head
from breaker.store import channels
from breaker.store.audit import background_check
from breaker.store.models import Channel, Delivery, Drill, Fleet


def notifications(fleets: list[Fleet]) -> Iterator[Metric]:
    now = timezone.now()
    names = {fleet.id: fleet.name for fleet in fleets}
    found = list(Channel.objects.filter(fleet__in=fleets).defer("sealed").order_by("id"))
    listening = Counter(channel.fleet_id for channel in found if "tripped" in channel.events)
    yield gauge("channels", "Channels that hear of trips.", "fleet", ((f, listening[f.id]) for f in fleets))
    queues = Delivery.objects.pending().values_list("channel_id").annotate(Count("id"), Min("created_at"))
    waiting = {number: (count, max(0, (now - oldest).total_seconds())) for number, count, oldest in queues}
    labels = "fleet channel"
    failing = ((names[one.fleet_id], one.id, bool(channels.problem(one))) for one in found)
    yield gauge("channel_failing", "1 if the channel's latest attempt failed.", labels, failing)
    counts = ((names[one.fleet_id], one.id, waiting.get(one.id, (0, 0))[0]) for one in found)
    yield gauge("notifications_pending", "Events that wait to be sent.", labels, counts)
    ages = ((names[one.fleet_id], one.id, waiting.get(one.id, (0, 0))[1]) for one in found)
    yield gauge(
        "oldest_pending_notification_seconds", "How long the oldest of those has waited.", labels, ages
    )


def jobs(fleets: list[Fleet]) -> Iterator[Metric]:
    # Prometheus keeps the label `job` for the target.
    statuses = health.statuses()
    stalled = ((status.name, status.is_stalled) for status in statuses)
    yield gauge("job_stalled", "1 if a background job is overdue.", "name", stalled)
    times = ((one.name, one.succeeded_at.timestamp() if one.succeeded_at else 0) for one in statuses)
    yield gauge("job_last_success_timestamp_seconds", "When it last succeeded, or 0.", "name", times)


def drills(fleets: list[Fleet]) -> Iterator[Metric]:
    failing = set(Drill.objects.failing().values_list("fleet_id", flat=True))
    rows = ((fleet, fleet.id in failing) for fleet in fleets)
    yield gauge("drill_failing", "1 if the fleet's latest drill failed.", "fleet", rows)


def version(fleets: list[Fleet]) -> Iterator[Metric]:
    yield gauge("build_info", "The version of the server that answered.", "version", [(__version__, 1)])


def audit_log() -> Iterator[Metric]:
    """About all fleets at once, so only for the installation's roles."""
    yield gauge(
        "audit_broken", "1 if the audit log does not verify.", "", [[bool(background_check.state().problem)]]
    )
    yield counter("audit_entries", "The length of the audit log.", "", [[Head.latest().number]])


COLLECTORS = (notifications, jobs, drills, version)
