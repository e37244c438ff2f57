"""The predicates of role inference, on the name and values of one column."""

import re
from functools import cached_property

import numpy as np

from sargent.compute.sampling import sample_stratified_indices
from sargent.preprocessing import column_names as words
from sargent.tables.table import Column

_SAMPLE_SIZE = 5_000
# Below this many rows, a pattern in the values may be chance.
_MIN_PATTERN_ROWS = 20
_MAX_COUNT_LEVELS, _MAX_CODE_LEVELS = 30, 200
_NITROGEN_OXIDE = re.compile(r"NO[23]?\b")


class ColumnClassifier:
    """Predicates on one column. Most read a sample, so their cost does not grow with the row count."""

    def __init__(self, column: Column, is_first_column: bool = False) -> None:
        self.column, self.is_first_column = column, is_first_column
        self.row_count = len(column.raw_cells)
        self.values = np.empty(0) if column.values is None else column.values
        self.name_tokens = words.tokenize_column_name(column.name)
        self.is_nameless = not column.header.strip() or self.name_tokens == ["column"]
        self.has_quantity_name = not words.QUANTITY_WORDS.isdisjoint(self.name_tokens)
        self.has_class_name = not words.CLASS_WORDS.isdisjoint(self.name_tokens[-1:])
        sample = self.values[sample_stratified_indices(len(self.values), _SAMPLE_SIZE)]
        self.sample = sample[~np.isnan(sample)]
        self.is_integer_valued = len(self.sample) > 0 and bool((self.sample == np.rint(self.sample)).all())

    @cached_property
    def distinct_values(self) -> np.ndarray:
        return np.unique(self.sample)

    @cached_property
    def value_range(self) -> tuple[float, float]:
        return float(np.fmin.reduce(self.values)), float(np.fmax.reduce(self.values))

    @cached_property
    def text_sample(self) -> list[str]:
        """The cells of a sample of the rows, without the empty ones."""
        cells = self.column.get_texts(sample_stratified_indices(self.row_count, 1_000))
        return [text for cell in cells if (text := cell.strip())]

    @cached_property
    def digit_count(self) -> int:
        """The number of digits that all values have; 0 if they differ or one is not positive."""
        low, high = self.distinct_values[0], self.distinct_values[-1]
        return len(f"{low:.0f}") if low > 0 and len(f"{low:.0f}") == len(f"{high:.0f}") else 0

    def is_constant(self) -> bool:
        if self.column.values is None:
            return len(set(self.text_sample)) < 2 and len(self.column.get_categories()[1]) < 2
        return bool((self.sample == self.sample[:1]).all()) and self.value_range[0] == self.value_range[1]

    def is_mostly_empty(self) -> bool:
        return self.column.missing_count > self.row_count / 2

    def is_mostly_unique(self) -> bool:
        is_complete = self.column.missing_count < self.row_count / 10
        return is_complete and len(set(self.text_sample)) > len(self.text_sample) / 2

    def has_levels(self, max_level_count: int) -> bool:
        """Test for repeated values, of which at most `max_level_count` are distinct."""
        cells = self.text_sample if self.column.values is None else self.sample.tolist()
        return len(set(cells)) <= min(max_level_count, max(2, len(cells) / 2))

    def is_dataframe_index(self) -> bool:
        """Test for the index that pandas and R write without a name, even after sampling or sorting."""
        is_unnamed = self.is_first_column and not self.column.header.strip()
        is_unique_index = self.name_tokens == ["index"] and len(self.distinct_values) == len(self.sample)
        return self.is_integer_valued and (is_unnamed or is_unique_index or self.name_tokens == ["index", "level"])

    def has_identifier_name(self) -> bool:
        tokens = self.name_tokens
        if words.ID_WORDS & {*tokens[:1], *tokens[-1:]} and tokens[-1] not in words.QUANTITY_WORDS - words.ID_SUFFIXES:
            return True
        return bool(words.COMPOUND_ID_PATTERN.fullmatch("".join(tokens)))

    def is_identifier(self) -> bool:
        if not self.is_integer_valued or _NITROGEN_OXIDE.match(self.column.name):
            return False
        tokens = self.name_tokens
        if self.has_identifier_name():
            return True
        if self.column.is_unformatted and tokens and self._has_numbered_name():
            return True
        # No measurement has leading zeros, a phone prefix, or more digits than a float holds.
        cells = self.column.get_texts(np.arange(min(len(self.values), 20)))
        return sum(bool(re.fullmatch(r"0\d+|\+\d{10,}|\d{16,}", cell or "")) for cell in cells) > len(cells) / 2

    def _has_numbered_name(self) -> bool:
        """Test for a name that suggests an identifier, with values that agree."""
        tokens, level_count = self.name_tokens, len(self.distinct_values)
        is_noun = " ".join(tokens) in words.ENTITY_WORDS | words.CODE_WORDS - {"target"}
        if is_noun or words.NUMBERED_WORD_PATTERN.fullmatch(tokens[-1]):
            # Few values may be a count, as in `family` for its size, or the codes of a category.
            has_many_levels = level_count > _MAX_COUNT_LEVELS or level_count == len(self.sample) >= _MIN_PATTERN_ROWS
            return (has_many_levels or self.digit_count >= 5) and not self.is_named_code()
        if tokens[-1] not in words.ID_SUFFIXES:
            return False
        is_unique = len(self.sample) >= _MIN_PATTERN_ROWS and level_count >= 0.95 * len(self.sample)
        if tokens[-1] not in words.QUANTITY_WORDS or not words.ENTITY_WORDS.isdisjoint(tokens):
            return is_unique or self.digit_count >= 5
        # `Number` and `cetane number` may be quantities.
        is_dense = self.value_range[1] - self.value_range[0] < 2 * len(self.values)
        return self.digit_count >= 7 or (is_unique and (is_dense or (self.is_first_column and self.is_increasing())))

    def is_increasing(self) -> bool:
        return bool(np.mean(np.diff(self.sample) > 0) >= 0.9)

    def has_serial_values(self) -> bool:
        """Test for nearly unique integers that are long or ascending, and are neither rounded nor formatted."""
        if not self.is_integer_valued or not self.column.is_unformatted or len(self.sample) < _MIN_PATTERN_ROWS:
            return False
        if len(self.distinct_values) < 0.85 * len(self.sample) or np.abs(self.sample).max() > 2**53:
            return False
        is_long = np.quantile(self.sample, 0.1) >= 10_000 or self.digit_count >= 4
        return bool(np.mean(self.sample % 10 == 0) < 0.4 and (is_long or self.is_increasing()))

    def is_group_key(self) -> bool:
        """Test for the number of a subject or group by which the rows are sorted, whatever its name.

        A sorted measurement also rises in steps, but it rarely takes each value from 1, or each equally often.
        """
        if not self.is_integer_valued or self.column.missing_count or self.has_quantity_name:
            return False
        if (self.sample[1:] < self.sample[:-1]).any() or not words.COORDINATE_WORDS.isdisjoint(self.name_tokens):
            return False
        levels, counts = np.unique(self.values[: 20 * _SAMPLE_SIZE], return_counts=True)
        if len(levels) < _MIN_PATTERN_ROWS or np.median(counts) < 2 or levels[0] < 1:
            return False
        is_numbered = levels[0] == 1 and len(levels) >= 0.85 * levels[-1]
        # The counts of a measurement vary smoothly from one value to the next; the sizes of groups do not.
        ranks = counts.argsort(kind="stable").argsort()
        is_balanced = np.bincount(counts).max() >= 0.8 * len(counts)
        if is_balanced:  # Evenly spaced values with another step are the settings of an experiment.
            return bool(is_numbered or (self.is_first_column and len(np.unique(np.diff(levels))) > 3))
        return bool(is_numbered and np.corrcoef(ranks[1:], ranks[:-1])[0, 1] < 0.5)

    def is_row_counter(self) -> bool:
        count, tokens = len(self.values) - self.column.missing_count, self.name_tokens
        if not self.is_integer_valued or count < (5 if self.is_first_column else 10):
            return False
        if words.MEASUREMENT_WORDS & set(tokens) and tokens[-1] not in words.ENTITY_WORDS | words.ID_SUFFIXES:
            return False
        if np.mean(np.diff(self.values[:_SAMPLE_SIZE]) == 1) >= 0.9 and len(self.distinct_values) >= min(count, 10):
            return True
        # A shuffled or subsampled counter: measurements in so narrow a range would repeat.
        if count < _MIN_PATTERN_ROWS or len(self.distinct_values) < len(self.sample):
            return False
        return self.value_range[1] - self.value_range[0] < 1.5 * count

    def is_year(self) -> bool:
        if not self.is_integer_valued:
            return False
        if not words.YEAR_WORDS.isdisjoint(self.name_tokens) and "per" not in self.name_tokens:
            if self.name_tokens in (["year"], ["yr"]) and self.digit_count == 2:
                return True
            # A year of birth is an age.
            is_birth_year = not words.BIRTH_WORDS.isdisjoint(self.name_tokens)
            return bool(np.mean((self.sample >= 1500) & (self.sample <= 2200)) >= 0.9) and not is_birth_year
        low, high = self.distinct_values[0], self.distinct_values[-1]
        return len(self.sample) >= _MIN_PATTERN_ROWS and not self.has_quantity_name and low >= 1950 and high <= 2035

    def is_date(self) -> bool:
        if not len(self.sample):
            return False
        low, high = self.sample.min(), self.sample.max()
        if (
            not words.DATE_WORDS.isdisjoint(self.name_tokens[:1] + self.name_tokens[-1:])
            and "to" not in self.name_tokens
        ):
            return bool(low >= 10_000)
        if not words.TIMESTAMP_WORDS.isdisjoint(self.name_tokens) and any(
            low >= 9e8 * unit and high <= 2.2e9 * unit for unit in (1, 1e3, 1e6, 1e9)
        ):
            return True  # Seconds since 1970, or finer units.
        if not self.is_integer_valued:
            return False
        if low >= 190001 and high <= 210012 and len(self.sample) >= _MIN_PATTERN_ROWS and not self.has_quantity_name:
            return bool(np.isin(self.sample % 100, range(1, 13)).all())
        if low < 19000101 or high > 21001231:
            return False
        month, day = self.sample // 100 % 100, self.sample % 100
        return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())

    def is_named_code(self) -> bool:
        if not self.is_integer_valued or not self.name_tokens or len(self.distinct_values) > _MAX_CODE_LEVELS:
            return False
        last = self.name_tokens[-1]
        has_code_name = last in words.CODE_WORDS or bool(words.COMPOUND_CODE_PATTERN.fullmatch(last))
        # `race_mother` is a code if its values are small, which those of `race_time` are not.
        is_small = self.distinct_values[0] >= 0 and self.distinct_values[-1] < 10 and not self.has_quantity_name
        has_code_name |= bool(self.name_tokens[0] in words.DEMOGRAPHIC_WORDS and is_small)
        has_code_name &= {"of", "per", "n", "num"}.isdisjoint(self.name_tokens)
        return has_code_name and len(self.distinct_values) <= max(2, len(self.sample) / 2)

    def is_outcome(self) -> bool:
        has_outcome_name = not words.OUTCOME_WORDS.isdisjoint(self.name_tokens[-1:])
        return has_outcome_name and (self.is_named_code() or self.is_binary() or self.has_levels(10))

    def get_series_stem(self) -> str | None:
        """Return the common stem of `channel 1`, `channel 2`, …; None for an unnumbered name or that of a code."""
        is_numbered = re.search(r"\d", self.column.name) and words.CATEGORY_WORDS.isdisjoint(self.name_tokens)
        return " ".join(self.name_tokens) if is_numbered and len(self.distinct_values) > 2 else None

    def is_binary(self) -> bool:
        """Test for the values 0 and 1, or for 1 and 2 or −1 and 1 under a name that is no quantity."""
        levels = tuple(self.distinct_values.tolist())
        is_pair = levels == (0, 1) or (levels in ((1, 2), (-1, 1)) and not self.has_quantity_name)
        return is_pair and len(self.sample) >= _MIN_PATTERN_ROWS and self.value_range == levels

    def is_unnamed_class(self, is_last_column: bool) -> bool:
        """Test the first or last feature for class numbers, which stand before or after the measurements."""
        if self.column.values is None:
            return self.is_nameless and is_last_column
        if not self.is_integer_valued or len(self.sample) < _MIN_PATTERN_ROWS or self.has_quantity_name:
            return False
        level_count, low, high = len(self.distinct_values), self.distinct_values[0], self.distinct_values[-1]
        if level_count == 2 and is_last_column and (self.is_nameless or self.name_tokens == ["y"]):
            return True
        if low not in (0, 1) or high - low + 1 != level_count or level_count > len(self.sample) / 5:
            return False
        is_blocked = np.count_nonzero(np.diff(self.sample)) == level_count - 1
        is_class = (level_count == 3 and low == 1) or (is_blocked and (is_last_column or self.is_nameless))
        return bool(is_class) and self.value_range == (low, high)
