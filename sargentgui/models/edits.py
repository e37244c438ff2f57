"""The user's work on a table, which no run can compute again."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from sargent.analysis.review import Review
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.schema import SchemaOverrides


@dataclass(frozen=True)
class Edits:
    review: Review
    excluded: frozenset[int]
    roles: Mapping[str, str]
    """Only those that were set explicitly."""
    resolved_roles: Mapping[str, str] | None
    """Every column's role, or None before the first result."""
    schema: SchemaOverrides
    reference_rows: frozenset[int]

    @classmethod
    def from_options(
        cls, review: Review, options: PreprocessingOptions, resolved_roles: Mapping[str, str] | None
    ) -> Self:
        return cls(review, options.excluded_rows, options.roles, resolved_roles, options.schema, options.reference_rows)

    def list_changes(self, baseline: Self) -> list[str]:
        """Return the display names of the parts that differ from `baseline`."""
        review, saved_review = self.review, baseline.review
        # A role that was changed and changed back is explicit, but resolves as before.
        has_same_roles = self.roles == baseline.roles or self.resolved_roles == baseline.resolved_roles
        changes = {
            "verdicts": _is_different(review.verdicts, saved_review.verdicts),
            "cluster names": review.names != saved_review.names,
            "excluded rows": _is_different(self.excluded, baseline.excluded),
            "outlier threshold": review.threshold != saved_review.threshold,
            "reference period": _is_different(self.reference_rows, baseline.reference_rows),
            "column roles": not has_same_roles,
            "column types and missing-value codes": self.schema != baseline.schema,
        }
        return [name for name, is_changed in changes.items() if is_changed]


def _is_different(first: object, second: object) -> bool:
    """Comparing a dict or set with itself visits every item, and these may hold a million."""
    return first is not second and first != second
