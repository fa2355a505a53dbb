"""The `breaker` command, with seconds where the proxy waits for minutes, and little room for bodies."""

import sys

from breaker.cli import main, webserver

run = webserver.WebServer.run


def run_impatiently(server):
    from breaker.proxy import exchange, permits, relay, upstream  # They need Django to be set up.

    exchange.UPLOAD_SECONDS = 3
    exchange.FLEET_WAITING_BYTES = 20 * 1024**2
    permits.CAP_WAIT_SECONDS = 0.5
    relay.MODEL_TTL_SECONDS = 3
    upstream.SILENCE_SECONDS = 2
    run(server)


webserver.WebServer.run = run_impatiently
sys.exit(main())
