import random
from collections import defaultdict
from decimal import Decimal

import msgspec
import pytest

from breaker.engine import clock
from breaker.engine.state.tally import EMPTY, Tally
from breaker.engine.state.windows import Sliding
from tests.engine.memory import TUESDAY_NOON

AMOUNTS = [0, 1, 7, -1, Decimal(5), Decimal("0.30"), Decimal("-0.30"), Decimal("1e-9"), Decimal(10**12)]


@pytest.mark.parametrize("seed", range(10))
def test_a_stored_tally_holds_exactly_what_a_plain_dict_would(seed):
    chance = random.Random(seed)
    window, tally, plain, now = Sliding(clock.MINUTE), EMPTY, defaultdict(int), TUESDAY_NOON
    for _ in range(600):
        now += chance.choices([0, 1, 5, 70], [30, 40, 10, 1])[0] * clock.SECOND
        at, amount = now - chance.choice([0, 0, chance.randrange(70 * clock.SECOND)]), chance.choice(AMOUNTS)
        plain[window.bucket(at)] += amount
        tally = tally.plus(amount, window, at, now)
        tally = msgspec.json.decode(msgspec.json.encode(tally), type=Tally)

        later = now + chance.randrange(70 * clock.SECOND)
        live = sorted(entry for entry in plain.items() if entry[0] >= window.oldest(later) and entry[1])
        assert [entry for entry in tally.live(window, later) if entry[1]] == live
        assert tally.total(window, later) == sum(value for _, value in live)
        assert tally.sum == tally.total(window, now)
