import asyncio

from breaker.gate.watcher import Watcher


def test_nobody_goes_to_sleep_once_the_server_is_stopping():
    """A request that was reading the kills at that moment would otherwise miss the shutdown."""

    async def sleep_after_closing():
        watcher = Watcher(reader=None)
        watcher.close()
        sleeping = asyncio.create_task(watcher.sleep(1, (0, 0), asyncio.Event()))
        await asyncio.sleep(0)
        return sleeping.done()

    assert asyncio.run(sleep_after_closing())
