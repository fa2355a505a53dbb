#!/usr/bin/env python
"""Runs Breaker's commands (`serve`, `kill`, ...) and Django's own (`shell`, `makemigrations`, ...)."""

import sys

from breaker.cli import COMMANDS, main

if __name__ == "__main__":
    arguments = sys.argv[1:]
    is_djangos = arguments and arguments[0] not in COMMANDS and not arguments[0].startswith("-")
    sys.exit(main(["manage", *arguments] if is_djangos else arguments))
