import random
from collections import defaultdict
from decimal import Decimal

import msgspec
import pytest

from breaker.engine.clock import HOUR, MINUTE
from breaker.engine.state.subjects import RECENT_ACTIONS, Subject
from breaker.engine.state.totals import CHART_LENGTH, Totals
from tests.engine.memory import TUESDAY_NOON


@pytest.mark.parametrize("seed", range(10))
def test_each_bar_holds_its_own_hour_however_late_the_reports(seed):
    chance = random.Random(seed)
    subject, plain, now = Subject(first_at=TUESDAY_NOON), defaultdict(Totals), TUESDAY_NOON
    for _ in range(300):
        now += chance.choices([1, 40, 2000], [60, 40, 1])[0] * MINUTE
        at = now - chance.choice([0, 0, chance.randrange(30 * HOUR)])
        added = Totals(1, chance.randrange(2), Decimal(chance.randrange(-5, 99)) / 100)
        plain[at - at % HOUR] += added
        subject.add_to_totals("agent", at, added)
        subject = msgspec.json.decode(msgspec.json.encode(subject), type=Subject)

        assert subject.bars() == {bar: one for bar, one in plain.items() if bar >= max(plain) - CHART_LENGTH}
        assert subject.totals == sum(plain.values(), Totals())


def test_a_run_keeps_totals_and_no_chart():
    run = Subject(first_at=TUESDAY_NOON)
    run.add_to_totals("run", TUESDAY_NOON, Totals(1))

    assert (run.totals.actions, run.bars()) == (1, {})


@pytest.mark.parametrize("first", [1, TUESDAY_NOON])
def test_a_subject_keeps_the_numbers_of_its_latest_actions_and_stays_small(first):
    subject, numbers = Subject(first_at=0), tuple(range(first, first + 500))

    for count, number in enumerate(numbers, 1):
        subject.add_to_recent(number)
        assert subject.recent == numbers[:count][-RECENT_ACTIONS:]

    assert len(subject.recent_json) < 400
