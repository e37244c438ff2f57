"""What is wrong with one row."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    reason: str
    """One or two sentences, in the source units."""
    cause: str
    """A phrase that rows with the same kind of error share, such as "z is 0"."""
    column: str | None = None
    """The column of the cell at fault, if one is."""
    expected: float = math.nan
    low: float = math.nan
    high: float = math.nan
    """The expected value of that cell and its range. NaN for a category."""
    expected_text: str = ""
    range_text: str = ""
    """The expected value or category, and the range, as the reason gives them."""
    predictors: tuple[str, ...] = ()
    """The columns that the expected value mostly follows from, best first."""
    is_conditional: bool = False
    """Whether the range follows from the row's other cells, rather than from a cluster."""
    is_single_cell: bool = False
    """Whether the row is typical apart from the cell in `column`."""
    is_swap: bool = False
    """Whether that cell and another seem to be exchanged."""
    is_ambiguous: bool = False
    """Whether the reason names another cell that would explain the row about as well."""
