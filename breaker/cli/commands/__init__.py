"""One module for each subcommand of `breaker`."""
