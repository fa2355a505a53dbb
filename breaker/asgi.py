"""The server: the proxy and the gate for agents, and behind them Django for everyone else."""

import gc
import os
from typing import cast

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "breaker.settings")
django_application = get_asgi_application()

from breaker.engine.parsing import warm_prices  # noqa: E402 - the models need Django to be set up
from breaker.gate.app import Gate  # noqa: E402
from breaker.gate.http import Application  # noqa: E402
from breaker.jobs import timer  # noqa: E402
from breaker.proxy.app import Proxy  # noqa: E402

warm_prices()
# A batch makes thousands of short-lived objects and no cycles: collecting at Python's usual pace is waste.
gc.freeze()
gc.set_threshold(20_000)
gate = Gate(cast(Application, django_application), on_start=timer.start, on_stop=timer.stop)
application = Proxy(gate)
