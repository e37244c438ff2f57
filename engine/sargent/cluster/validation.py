"""Input checks that every clustering method shares."""

from numbers import Integral

from sargent.arrays import Floats
from sargent.compute.hashing import count_distinct_rows
from sargent.errors import InputError


def require_positive_integer(name: str, value: object) -> int:
    """Return `value`, which may be a NumPy integer, as an `int`. Raise `InputError` unless it is at least 1."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{name} must be an integer, not {value!r}.")
    if int(value) < 1:
        raise InputError(f"{name} must be at least 1, not {value}.")
    return int(value)


def require_distinct_rows(X: Floats, k: int) -> int:
    """Return `k` as an `int`. Raise `InputError` unless it is positive and `X` has that many distinct rows."""
    k = require_positive_integer("k", k)
    if (distinct_count := count_distinct_rows(X, k)) < k:
        amount = "is only 1 distinct row" if distinct_count == 1 else f"are only {distinct_count:,} distinct rows"
        raise InputError(f"There {amount}, too few for k = {k}.")
    return k
