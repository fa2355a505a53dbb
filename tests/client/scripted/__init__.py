"""Real frameworks with scripted models. Fixtures import these modules, which keeps collection quick.

A script is a list of turns: a list of the tools to call at once, a final text, or an exception to raise.
Every model call and tool call is noted in a log, and every model call uses `USAGE`.
"""

from decimal import Decimal

USAGE = {"input": 1000, "cached": 600, "output": 100}
PRICES = "{scripted: {input: 10, cached: 1, output: 20}}"
COST = Decimal("0.0066")
