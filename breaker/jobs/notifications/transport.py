"""What all senders share. A failure is told in our own words: a library's would quote the address."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from breaker import __version__

if TYPE_CHECKING:
    from requests import Response

TIMEOUT_SECONDS = 10
NO_ANSWER = f"The receiver did not answer within {TIMEOUT_SECONDS} seconds."
NO_CONNECTION = "The receiver could not be reached."


class Undelivered(Exception):
    """Its message is safe to store, show and log."""


def refusal(status: int) -> Undelivered:
    advice = " Redirects are not followed: give the final address." if 300 <= status < 400 else ""
    return Undelivered(f"The receiver answered with status {status}.{advice}")


@contextmanager
def post(url: str, body: bytes, headers: dict[str, str], **options: Any) -> Iterator["Response"]:
    """Send JSON, and yield a 2xx answer whose body has not been read."""
    import requests

    headers = {"Content-Type": "application/json", "User-Agent": f"Breaker/{__version__}", **headers}
    try:
        with requests.post(
            url, body, headers=headers, timeout=TIMEOUT_SECONDS, allow_redirects=False, stream=True, **options
        ) as response:
            if not 200 <= response.status_code < 300:
                raise refusal(response.status_code)
            yield response
    except requests.Timeout:
        raise Undelivered(NO_ANSWER) from None
    except requests.exceptions.SSLError:
        raise Undelivered("No secure connection could be made. Check the receiver's certificate.") from None
    except requests.RequestException:
        raise Undelivered(NO_CONNECTION) from None
