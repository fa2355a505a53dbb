"""Settings of the background jobs."""

from breaker import environment

BREAKER_REDIS_URL = environment.redis_url()
# A new monthly budget starts from 31 days of history. Ids are promised for 7 days after a day-long permit.
BREAKER_RETENTION_DAYS = environment.number("BREAKER_RETENTION_DAYS", 35, minimum=8, maximum=36_500)
# A drill that runs inside `breaker serve` proves that very server.
BREAKER_DRILL_URL = environment.address("BREAKER_DRILL_URL") or environment.text("_BREAKER_LOCAL_URL")
