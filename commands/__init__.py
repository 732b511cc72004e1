"""Subcommands of `fdd`. Each module has `register(subcommands)`, and each parser sets `run`."""
