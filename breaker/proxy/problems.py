"""Why the proxy answers a request itself. Each wire format words a problem in its own error form."""

from breaker.engine.answers import Refusal
from breaker.engine.errors import BreakerError
from breaker.gate import replies
from breaker.gate.http import Headers

LONGEST_RETRY_SECONDS = 60

_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
}


class ClientGone(Exception):
    """The agent has hung up, so there is nobody to answer."""


class Problem(Exception):
    def __init__(
        self, status: int, message: str, *, reason: str | None = None, retry_after_seconds: int | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.reason = reason  # set only if Breaker refused the call
        self.retry_after_seconds = retry_after_seconds

    @classmethod
    def of_refusal(cls, refusal: Refusal) -> "Problem":
        """400 is the one status that stops every client at once: most retry or change model on the others."""
        message = f"{refusal.detail} See {replies.link_to(refusal)}"
        if lifts_soon(refusal):
            return cls(429, message, reason=refusal.reason, retry_after_seconds=refusal.retry_after_seconds)
        return cls(400, message, reason=refusal.reason)

    @classmethod
    def of_error(cls, error: BreakerError) -> "Problem":
        return cls(error.status, error.detail, retry_after_seconds=1 if error.status == 503 else None)

    @property
    def type(self) -> str:
        if self.reason and self.status == 400:
            return "billing_error"  # with any other, Claude Code falls back to older models
        return _TYPES.get(self.status, "api_error" if self.status >= 500 else "invalid_request_error")

    @property
    def is_upstreams_fault(self) -> bool:
        """In a stream, only these problems leave the client free to try again."""
        return self.status == 502

    def headers(self) -> Headers:
        headers = [(b"content-type", b"application/json")]
        if self.reason:
            headers.append((b"breaker-reason", self.reason.encode()))
        if self.retry_after_seconds:
            headers.append((b"retry-after", b"%d" % self.retry_after_seconds))
        elif self.status < 500:
            headers.append((b"x-should-retry", b"false"))
        return tuple(headers)


class UpstreamFailed(Problem):
    """`sent` says whether the request may have reached the provider, which then bills it."""

    def __init__(self, what: str, *, sent: bool = True) -> None:
        super().__init__(502, f"The upstream {what}.")
        self.sent = sent


def lifts_soon(refusal: Refusal) -> bool:
    seconds = refusal.retry_after_seconds
    return refusal.reason != "held" and seconds is not None and seconds <= LONGEST_RETRY_SECONDS
