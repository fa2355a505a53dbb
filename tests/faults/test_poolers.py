from tests.support import Server
from tests.support.faults import PgBouncer

SHOW = (
    "from django.db import connection; cursor = connection.cursor();"
    "cursor.execute('SHOW idle_in_transaction_session_timeout'); print(*cursor.fetchone())"
)


def test_pgbouncer_works_in_session_mode_and_is_refused_in_transaction_mode_except_for_a_kill(
    postgres, tmp_path
):
    url = postgres.create_database()
    with PgBouncer(postgres, "session") as session, PgBouncer(postgres, "transaction") as transaction:
        refused = Server(tmp_path, BREAKER_DATABASE_URL=transaction.url(url))
        assert "transaction mode" in refused.cli("serve", "--port", refused.port, status=1).stderr

        with Server(tmp_path, BREAKER_DATABASE_URL=session.url(url)) as server:
            fleet = server.fleet()
            fleet.act()
            assert server.cli("manage", "shell", "--command", SHOW).stdout.split()[-1] == "8s"

            assert "pool_mode = session" in refused.cli("serve", "--port", refused.port, status=1).stderr
            refused.cli("kill")
            assert fleet.ask().reason == "killed"
