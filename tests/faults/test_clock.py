from tests.support import Server, eventually
from tests.support.faults import ShiftedClock
from tests.support.sessions import Session


def test_a_server_whose_clock_jumped_ahead_and_back_follows_it_and_says_so(tmp_path):
    clock = ShiftedClock(tmp_path)
    with Server(tmp_path, **clock.variables) as server:
        fleet = server.fleet(
            "name: budget, signal: spend, limit: 10, window: 24h",
            "name: rate, signal: actions, match: {agent: steady}, limit: 1, window: 1s, effect: cap",
        )
        fleet.act(cost=4)
        clock.set(365 * 86_400)
        fleet.act(cost=4)
        fleet.act("steady")
        clock.set(0)

        eventually(lambda: fleet.ask("steady").status == 200)
        assert fleet.ask(cost=4).rule == "budget"
        assert "clock had jumped ahead" in Session(server.admin).get("/").text
