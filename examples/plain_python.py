"""A retry loop that would never give up."""

from breaker_client import Breaker, Stopped

breaker = Breaker(agent="billing")


@breaker.guard(target="payments")
def refund(order: int) -> None:
    raise ConnectionError("the payment service is down")


try:
    with breaker.run():
        while True:
            try:
                refund(17)
            except Exception as error:  # A stop is not an Exception, so it gets past this.
                print("Trying again:", error)
except Stopped as stop:
    print("Stopped:", stop.detail, stop.url)
