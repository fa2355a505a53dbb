import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from breaker.engine import clock
from breaker.engine.state.tally import EMPTY
from breaker.engine.state.windows import BUCKETS, Day, Month, Sliding
from tests.engine.memory import TUESDAY_NOON


@pytest.mark.parametrize("seed", range(10))
def test_a_sliding_window_never_counts_too_little_and_at_most_a_sixtieth_too_far(seed):
    chance = random.Random(seed)
    length = chance.choice([1, 7, 300, 86_400]) * clock.SECOND
    window, tally, now, added = Sliding(length), EMPTY, TUESDAY_NOON, []
    for _ in range(400):
        now += int(chance.expovariate(40 / length))
        if chance.random() < 0.7:
            added.append(now - chance.choice([0, 0, chance.randrange(2 * length)]))
            tally = tally.plus(1, window, added[-1], now)

        least = sum(at >= now - length for at in added)
        most = sum(at >= now - length - length // 60 for at in added)
        assert least <= tally.total(window, now) <= most
        assert len(tally.buckets()) <= BUCKETS + 2


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Santiago", "Asia/Kathmandu", "Pacific/Apia"])
@pytest.mark.parametrize(("period", "form"), [(Day, "%F"), (Month, "%Y-%m")])
def test_periods_follow_the_local_calendar_through_clock_changes(zone, period, form):
    window = period(ZoneInfo(zone))
    names = {}
    for at in range(TUESDAY_NOON, TUESDAY_NOON + 370 * clock.DAY, 97 * clock.MINUTE):
        bucket = window.bucket(at)
        name = datetime.fromtimestamp(at / clock.SECOND, ZoneInfo(zone)).strftime(form)

        assert names.setdefault(bucket, name) == name
        assert window.starts(bucket) <= at < window.leaves(bucket)
    assert len(set(names.values())) == len(names)
