"""Messages for programs, in the Standard Webhooks format. Their fields are a public contract."""

import json
from typing import NamedTuple

from django.utils import timezone
from standardwebhooks.webhooks import Webhook

from breaker.engine import clock
from breaker.jobs.notifications import transport
from breaker.jobs.notifications.events import Facts
from breaker.store.channels import Credentials
from breaker.store.models import Channel


class Payload(NamedTuple):
    id: str  # the same at every attempt
    body: bytes

    def send(self, to: Credentials) -> None:
        now = timezone.now()
        headers = {
            "webhook-id": self.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(to.secret or "").sign(self.id, now, self.body),
        }
        with transport.post(to.url, self.body, headers):
            pass


def payload(channel: Channel, facts: Facts, number: int) -> Payload:
    at = clock.from_datetime(facts.at)
    data = facts.data | {
        "fleet": facts.fleet or None,
        "subject": facts.subject or None,
        "trip": facts.trip or None,
        "actor": facts.actor,
        "via": facts.via,
        "reason": facts.reason,
        "url": facts.url,
        "audit": facts.head._asdict(),
    }
    body = {"type": facts.kind, "timestamp": clock.rfc3339(at), "fleet": channel.fleet.name, "data": data}
    # The time is in the id because a restored database hands out its numbers again.
    return Payload(f"msg_{at:x}_{number}", json.dumps(body).encode())
