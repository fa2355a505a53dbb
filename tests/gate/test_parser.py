import asyncio
import sys
import threading

import pytest

from breaker.engine.errors import Unavailable
from breaker.gate import parser
from breaker.gate.parser import Parser

MIB = 1024 * 1024


def while_parsing(fleet_ids, size, check):
    """Runs `check` while these fleets' bodies are stuck in the parser."""

    async def run():
        shared, released = Parser(), threading.Event()
        stuck = [asyncio.create_task(shared.run(one, size, released.wait)) for one in fleet_ids]
        await asyncio.sleep(0)
        try:
            return await asyncio.wait_for(check(shared), 30)
        finally:
            released.set()
            await asyncio.gather(*stuck, return_exceptions=True)

    return asyncio.run(run())


def test_costly_bodies_hold_up_no_other_fleet():
    usual = sys.getswitchinterval()

    assert while_parsing([1, 2] * 10, MIB, lambda shared: shared.run(3, MIB, lambda: "parsed")) == "parsed"
    assert sys.getswitchinterval() == usual


def test_a_fleet_with_too_much_waiting_is_refused():
    with pytest.raises(Unavailable, match="too much"):
        while_parsing([1] * 8, 4 * MIB, lambda shared: shared.run(1, MIB, str))


def test_other_fleets_cannot_use_up_a_quiet_ones_share():
    floods = [1, 2] * (parser.WAITING_BYTES // MIB)

    assert while_parsing(floods, MIB, lambda shared: shared.run(3, MIB, lambda: "parsed")) == "parsed"
