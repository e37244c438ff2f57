"""The user's preprocessing settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sargent.errors import InputError
from sargent.formatting import format_count
from sargent.options import COLUMN_WEIGHTS, MISSING_VALUE_STRATEGIES, SCALING_METHODS
from sargent.tables.schema import NO_OVERRIDES, SchemaOverrides
lazy from sargent.tables.table import Table

MIN_REFERENCE_ROWS = 30


@dataclass(frozen=True)
class PreprocessingOptions:
    """How a table becomes a feature matrix."""

    roles: Mapping[str, str] = field(default_factory=dict)
    """Roles by column name, where they differ from the suggested ones."""
    scale: str = "auto"
    """With "auto", a run chooses it, `log` and `weights`. Until then it acts as "standard"."""
    log: bool = False
    """Take the logarithm of skewed columns."""
    missing: str | None = None
    """None imputes the rows that have most of their features, and all rows if over a third would be left out."""
    component_count: int | None = None
    """Fit on this many principal components."""
    excluded_rows: frozenset[int] = frozenset()
    """Table rows that the user left out."""
    held_out_fraction: float = 0.0
    """The fraction of rows that are labelled but not fitted, as a test set."""
    feature_order: tuple[str, ...] = ()
    """Features to put first, in this order; the others follow in table order. It affects only `prefix` and grids."""
    schema: SchemaOverrides = NO_OVERRIDES
    """Column types and missing-value codes, where they differ from the inferred ones."""
    weights: str | None = None
    """One of `COLUMN_WEIGHTS`. None is chosen with an automatic scale, and otherwise equal."""

    use_categories: bool = True
    """False leaves out the categories that `roles` does not name, unless most features would be numeric codes."""
    reference_rows: frozenset[int] = frozenset()
    """The healthy table rows of a time-ordered table. If there are any, only they are fitted."""

    def validate_against(self, table: Table) -> None:
        """Raise `InputError` if an option is invalid for `table`."""
        if not table.row_count:
            raise InputError(f"{table.name} has no rows.")
        if self.scale not in SCALING_METHODS:
            raise InputError(f"The scaling must be one of {', '.join(SCALING_METHODS)}, not {self.scale}.")
        if self.weights not in (None, *COLUMN_WEIGHTS):
            raise InputError(f"The weights must be one of {', '.join(COLUMN_WEIGHTS)}, not {self.weights}.")
        if self.missing not in (None, *MISSING_VALUE_STRATEGIES):
            strategies = " or ".join(MISSING_VALUE_STRATEGIES)
            raise InputError(f"Missing cells can be handled by {strategies}, not {self.missing}.")
        if self.component_count is not None and self.component_count < 1:
            raise InputError(f"The number of components must be at least 1, not {self.component_count}.")
        if not 0 <= self.held_out_fraction < 1:
            raise InputError(f"The held-out fraction must be at least 0 and below 1, not {self.held_out_fraction:g}.")
        for row in (min(self.excluded_rows, default=0), max(self.excluded_rows, default=0)):
            if not 0 <= row < table.row_count:
                size = format_count(table.row_count, "row")
                raise InputError(f"Row {row + 1:,} cannot be excluded: the table has {size}.")
        for row in (min(self.reference_rows, default=0), max(self.reference_rows, default=0)):
            if not 0 <= row < table.row_count:
                size = format_count(table.row_count, "row")
                raise InputError(f"Row {row + 1:,} cannot be in the reference period: the table has {size}.")
