"""The command line."""

from sargent.cli.program import main

__all__ = ["main"]
