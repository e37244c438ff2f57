"""The ordered rules that decide which columns are features."""

from collections import Counter
from collections.abc import Callable

from sargent.compute.progress import raise_if_cancelled
from sargent.preprocessing import table_rules
from sargent.preprocessing.category_selection import select_categories
from sargent.preprocessing.column_classifier import ColumnClassifier
from sargent.preprocessing.time_axis import get_calendar_period
from sargent.tables.table import Table

FEATURE, CATEGORY, CYCLIC_TIME = "", "category", "cyclic-time"
"""The outcomes of rules that do not leave a column out. The last two are features only if they are related."""

_TABLE_RULES: tuple[tuple[str, Callable[[Table], set[str]]], ...] = (
    ("exported", table_rules.find_exported_columns),
    ("empty", lambda table: {column.name for column in table.columns if column.missing_count == table.row_count}),
    ("survey-metadata", table_rules.find_survey_metadata),
    ("date-part", table_rules.find_date_part_columns),
)

_ANY = frozenset({"number", "ordinal", "duration", "angle", "time", "category", "boolean", "text"})
_LEVELS = frozenset({"ordinal", "category", "boolean"})
_UNDECLARED_NUMBER = frozenset({"undeclared number"})
"""A column whose type the user or the file set to number is a measurement, whatever its name and values suggest."""

_COLUMN_RULES: tuple[tuple[str, frozenset[str], Callable[[ColumnClassifier], bool]], ...] = (
    ("date", frozenset({"date"}), lambda _: True),
    ("constant", _ANY, ColumnClassifier.is_constant),
    ("mostly-empty", _ANY, ColumnClassifier.is_mostly_empty),
    ("year", _UNDECLARED_NUMBER, ColumnClassifier.is_year),
    ("date", _UNDECLARED_NUMBER, ColumnClassifier.is_date),
    ("identifier", _UNDECLARED_NUMBER, ColumnClassifier.is_identifier),
    ("row-counter", _UNDECLARED_NUMBER, ColumnClassifier.is_row_counter),
    ("row-counter", _UNDECLARED_NUMBER, ColumnClassifier.is_dataframe_index),
    ("class-label", _UNDECLARED_NUMBER, lambda c: c.has_class_name and c.is_named_code()),
    ("class-label", _LEVELS | {"text"}, lambda c: c.has_class_name and not c.is_mostly_unique()),
    ("outcome", _LEVELS | _UNDECLARED_NUMBER, ColumnClassifier.is_outcome),
    ("identifier", frozenset({"category"}), ColumnClassifier.has_identifier_name),
    ("identifier", _UNDECLARED_NUMBER, lambda c: c.is_group_key() and not c.is_named_code()),
    ("text", frozenset({"text"}), lambda _: True),
    (CYCLIC_TIME, frozenset({"time"}), lambda _: True),
    (CYCLIC_TIME, _UNDECLARED_NUMBER, lambda c: get_calendar_period(c.column) > 0),
    (CATEGORY, frozenset({"category", "boolean"}), lambda _: True),
    (CATEGORY, _UNDECLARED_NUMBER, ColumnClassifier.is_named_code),
    (CATEGORY, _UNDECLARED_NUMBER, ColumnClassifier.is_binary),
)
"""The name, the column types and the predicate of each rule. The first match applies, after `_TABLE_RULES`."""

_FALLBACK_RULES = (
    ("unnamed-class", "outcome", "survey-metadata", "date-part", "year", "date"),
    ("mostly-empty",),
    ("row-counter", "identifier", "class-label"),
    ("exported",),
    ("constant",),
)
"""If no feature is left, the number columns of the first of these groups that has any are used."""


def apply_role_rules(table: Table) -> tuple[dict[str, str], set[str]]:
    """Apply the rules to every column.

    Returns
    -------
    rules : dict
        For each column, by name, the rule that leaves it out, or "" for a feature.
    category_names : set of str
        The columns that hold categories, as text or as codes.
    """
    if table.dataset_spec is not None:
        return {column.name: "class-label" if column.name == "class" else FEATURE for column in table.columns}, set()
    rules: dict[str, str] = {}
    for rule, find_columns in _TABLE_RULES:
        rules = dict.fromkeys(find_columns(table), rule) | rules
    columns = [column for column in table.columns if rules.get(column.name) not in ("exported", "empty")]
    classifiers = {c.name: ColumnClassifier(c, c is columns[0]) for c in columns if c.name not in rules}
    rules |= {name: _match_column_rule(classifier) for name, classifier in classifiers.items()}
    rules = {column.name: rules[column.name] for column in table.columns}

    def get_classifiers(*outcomes: str) -> list[ColumnClassifier]:
        return [classifier for name, classifier in classifiers.items() if rules[name] in outcomes]

    rules |= dict.fromkeys(_find_measurement_series(get_classifiers(CATEGORY)), FEATURE)
    rules |= dict.fromkeys(table_rules.find_serial_numbers(get_classifiers(FEATURE)), "identifier")
    last_name = columns[-1].name if columns else ""
    rules |= dict.fromkeys(_find_unnamed_classes(get_classifiers(FEATURE, CATEGORY), last_name), "unnamed-class")
    category_names = {name for name, rule in rules.items() if rule == CATEGORY}
    rules |= select_categories(
        [(c.column, c.column.name in category_names) for c in get_classifiers(CATEGORY, CYCLIC_TIME)],
        [c.column for c in get_classifiers(FEATURE)],
        [c.column for c in get_classifiers("class-label", "outcome")[:2]],
    )
    for group in _FALLBACK_RULES:
        if all(rules.values()):
            rules |= {c.name: FEATURE for c in table.columns if c.kind == "number" and rules[c.name] in group}
    return rules, category_names


def _match_column_rule(classifier: ColumnClassifier) -> str:
    raise_if_cancelled()
    column_types: set[str] = {classifier.column.type}
    if classifier.column.type == "number" and not classifier.column.is_type_declared:
        column_types |= _UNDECLARED_NUMBER
    return next((rule for rule, types, matches in _COLUMN_RULES if types & column_types and matches(classifier)), "")


def _find_measurement_series(codes: list[ColumnClassifier]) -> list[str]:
    """`channel` is a code, but `channel 1` to `channel 8` hold measurements."""
    stems = {code.column.name: code.get_series_stem() for code in codes}
    stem_counts = Counter(stems.values())
    return [name for name, stem in stems.items() if stem and stem_counts[stem] > 2]


def _find_unnamed_classes(features: list[ColumnClassifier], last_name: str) -> list[str]:
    """Test the first and the last of `features`, unless most have as few levels, as in a survey."""
    ends = [
        end
        for end in features[:1] + features[-1:]
        if not end.column.is_type_declared
        and end.column.type != "ordinal"
        and (end.is_nameless or not end.is_named_code())
        and end.is_unnamed_class(is_last_column=end.column.name == last_name)
    ]
    if not ends or 2 * sum(c.column.values is None or len(c.distinct_values) <= 3 for c in features) > len(features):
        return []
    return [end.column.name for end in ends]
