"""Diagnostics of the command line."""

from sargent.diagnostics import define_diagnostic
from sargent.formatting import format_list


@define_diagnostic("unused-flags", "warning")
def report_unused_flags(flags: list[str]) -> str:
    return f"{format_list(flags)} had no effect with the other settings."
