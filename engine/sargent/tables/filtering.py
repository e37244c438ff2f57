"""Row filters such as ``price > 5000 and cut = Fair``."""

import operator
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sargent.arrays import Floats, Mask
from sargent.compute.progress import raise_if_cancelled
from sargent.errors import InputError
from sargent.formatting import quote_excerpt
from sargent.tables.conversion import convert_to_table
from sargent.tables.query import find_matching_rows
from sargent.tables.table import Column, Table
from sargent.tables.type_inference.parsing import parse_column

# Longer operators come first, since the pattern tries them in order.
_OPERATORS = {
    **dict.fromkeys(("!=", "<>", "≠", "is not "), operator.ne),
    **dict.fromkeys(("==", "=", "is "), operator.eq),
    **dict.fromkeys(("<=", "≤"), operator.le),
    **dict.fromkeys((">=", "≥"), operator.ge),
    "<": operator.lt,
    ">": operator.gt,
}


def filter_rows(table: Table, text: str, added_columns: tuple[Column, ...] = ()) -> Mask:
    """Return the mask of the rows that satisfy the conditions in `text`, or else that contain `text` in a cell.

    A condition is a column name, an operator and a value, in any letter case. The value is read like a cell of that
    column, and "missing" stands for a missing value, which satisfies no other comparison. Conditions are joined
    by "and" and "or", of which "and" binds more tightly.

    Parameters
    ----------
    table : Table
    text : str
    added_columns : tuple of Column
        More columns that a condition may name.

    Raises
    ------
    InputError
        If a value cannot be compared with its column.
    """
    exact_columns = {column.name: column for column in (*added_columns, *table.columns)}
    columns = {name.lower(): column for name, column in exact_columns.items()}
    # Splitting only where a known name follows lets names and values contain "and", "or" and operators.
    names = "|".join(map(re.escape, sorted(exact_columns, key=len, reverse=True)))
    pattern = (
        rf"(?:^|\s(and|or)\s)({names})\s?({'|'.join(rf'\b{each}' if each[0] == 'i' else each for each in _OPERATORS)})"
    )
    prefix, *parts = re.split(pattern, " ".join(text.split()), flags=re.IGNORECASE)
    if prefix or not parts:
        return find_matching_rows(table, text)
    alternatives: list[Mask] = []
    for conjunction, name, symbol, value in zip(*[iter(parts)] * 4, strict=True):
        raise_if_cancelled()
        column = exact_columns.get(name) or columns[name.lower()]
        mask = _evaluate_condition(column, symbol.lower(), value.strip())
        alternatives.append(alternatives.pop() & mask if conjunction and conjunction.lower() == "and" else mask)
    return np.logical_or.reduce(alternatives)


def _evaluate_condition(column: Column, symbol: str, text: str) -> Mask:
    compare = _OPERATORS[symbol]
    is_equality = compare in (operator.eq, operator.ne)
    if not text:
        raise InputError(f"Type a value to compare {column.name} with.")
    if text.lower() == "missing" and is_equality:
        return compare(column.get_categories()[0] < 0 if column.kind == "text" else np.isnan(_get_values(column)), True)
    text = text[1:-1] if len(text) > 1 and text[0] in "\"'“" and text[-1] in "\"'”" else text
    if column.kind == "text":
        if not is_equality:
            raise InputError(f"{column.name} has no order, so it can be compared only by = and !=.")
        codes, categories = column.get_categories()
        return np.array([*(compare(category.casefold(), text.casefold()) for category in categories), False])[codes]
    schema = replace(column.schema, missing_codes=())
    value = _get_values(parse_column(convert_to_table(pa.table({"value": [text]})).columns[0].base, schema))[0]
    if np.isnan(value):
        raise InputError(f"{quote_excerpt(text)} is not a value of the {column.type} column {column.name}.")
    # A missing-value code is still visible in the cells, so it can be searched for.
    has_codes = compare is operator.eq and column.schema.missing_codes
    values = _get_values(parse_column(column.base, schema) if has_codes else column)
    if column.type == "date" and value % 1 == 0 and ":" not in text:
        values = np.floor(values)  # A date without a time stands for the whole day.
    return compare(values, value) & ~np.isnan(values)


def _get_values(column: Column) -> Floats:
    return column.get_epoch_days() if column.values is None else column.values
