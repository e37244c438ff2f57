"""What makes each cluster, or a selection of rows, differ from the rest."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from sargent.analysis.contrast.drivers import Driver, build_driver, format_rounded_percentage
from sargent.analysis.contrast.rules import Rule, find_rule
from sargent.analysis.contrast.sample import (
    OTHER,
    CategoryColumn,
    SampledColumn,
    is_near_copy,
    sample_column,
    sample_groups,
)
from sargent.analysis.scoring import Scores
from sargent.arrays import Indexes, Labels, Mask
from sargent.compute.progress import raise_if_cancelled, report_progress
from sargent.errors import InputError
from sargent.formatting import format_list

MAX_TRAITS, MAX_RULES = 4, 50
_MAX_RULE_COLUMNS, _MAX_NAMING_COLUMNS = 10, 60
_MIN_TRAIT_DISTANCE = 0.15
# Some of many columns differ by chance in a small group, by about this over the root of its size.
_MIN_TRAIT_Z_SCORE = 0.8
# Below this rank correlation, relative to its distance, a group lies between the others.
_MIN_RELATIVE_EFFECT = 0.6


class _Phrase(NamedTuple):
    level: str
    """Such as "High". Empty for a category."""
    text: str

    def __str__(self) -> str:
        return f"{self.level} {self.text}" if self.level else self.text


@dataclass(frozen=True)
class Card:
    """The summary of one group."""

    suggested_name: str
    size: int
    fraction: float
    traits: tuple[str, ...]
    """Strongest first, such as "High income: 71,000, against 51,000 overall"."""
    rule: Rule | None


@dataclass(frozen=True, eq=False)
class Contrast:
    drivers: list[Driver]
    """By descending separation."""
    cards: list[Card]
    """One per group."""
    omitted_names: tuple[str, ...]
    """The columns that have no distribution to compare: names, free text and constants."""
    is_sampled: bool


def contrast_clusters(result: Scores) -> Contrast:
    """Compare the clusters in every source column. Names and rules use only the features."""
    return _contrast_groups(result, result.labels, result.sizes, is_selection=False)


def contrast_selection(result: Scores, mask: Mask) -> Contrast:
    """Compare the table rows in `mask` (group 0) with all the others (group 1), in every source column."""
    size = int(np.count_nonzero(mask))
    if not 0 < size < len(mask):
        raise InputError("Select some rows, but not all, to compare them with the rest.")
    return _contrast_groups(result, (~mask).view(np.int8), np.array([size, len(mask) - size]), is_selection=True)


def _contrast_groups(result: Scores, labels: Labels, sizes: Indexes, is_selection: bool) -> Contrast:
    report_progress("Comparing the columns")
    table, roles = result.table, result.features.roles
    code_names = {encoder.source_name for encoder in result.features.preprocessor.encoders if encoder.is_categorical}
    sample = sample_groups(labels, sizes, len(table.columns))
    columns, drivers = {}, []
    for source in table.columns:
        raise_if_cancelled()
        if roles[source.name] != "name" and (column := sample_column(source, sample, source.name in code_names)):
            columns[source.name] = column
            drivers.append(build_driver(column, sample, roles[source.name] == "feature"))
    drivers.sort(key=lambda driver: (-driver.separation, not driver.is_feature))
    distances = np.reshape([driver.distances for driver in drivers], (len(drivers), len(sizes)))
    usable_drivers = [driver for driver in drivers if is_selection or driver.is_feature]
    usable_columns = [columns[driver.name] for driver in usable_drivers]
    phrases, cards = [], []
    for group, size in enumerate(sizes.tolist()):
        raise_if_cancelled()
        min_distance = max(_MIN_TRAIT_DISTANCE, _MIN_TRAIT_Z_SCORE / max(size, 1) ** 0.5)
        ranked = [drivers[index] for index in np.argsort(-distances[:, group].round(2), kind="stable")]
        # The rows outside a selection have no traits of their own.
        ranked = [
            driver for driver in ranked if driver.distances[group] >= min_distance and not (is_selection and group)
        ]
        usable = {columns[driver.name]: driver for driver in ranked if is_selection or driver.is_feature}
        rule_columns = list(islice(usable, _MAX_RULE_COLUMNS))
        name_columns = _drop_redundant(dict(islice(usable.items(), _MAX_RULE_COLUMNS)), group)
        if name_columns and len(sizes) > 2 and group < MAX_RULES:
            neighbor = _find_nearest_group(usable_drivers[:_MAX_NAMING_COLUMNS], sizes, group)
            name_columns = _select_name_columns(usable, name_columns[0], group, neighbor)
        phrases.append([_describe_trait(usable[column], group)[0] for column in name_columns])
        distinct = {columns[driver.name]: driver for driver in ranked[:_MAX_RULE_COLUMNS]}
        # The traits give the figures behind the name.
        trait_columns = _drop_redundant(distinct, group)
        if name_columns[1:2] and name_columns[1] not in trait_columns:
            trait_columns = [*trait_columns[: MAX_TRAITS - 1], name_columns[1]]
        traits = tuple(
            "{}: {}".format(*_describe_trait((distinct | usable)[column], group)) for column in trait_columns
        )
        rule = find_rule(rule_columns, sample, group, usable_columns) if usable and group < MAX_RULES else None
        cards.append(Card("", size, size / int(sizes.sum()), traits, rule))
    names = [_suggest_names(phrases)[0], "Other rows"] if is_selection else _suggest_names(phrases)
    cards = [replace(card, suggested_name=name) for card, name in zip(cards, names, strict=True)]
    omitted_names = tuple(column.name for column in table.columns if column.name not in columns)
    return Contrast(drivers, cards, omitted_names, bool(len(sample.groups) < sizes.sum()))


def _find_nearest_group(drivers: list[Driver], sizes: Indexes, group: int) -> int:
    distances = np.sum([driver.compute_pair_distances(group) ** 2 for driver in drivers], axis=0)
    return int(np.where((sizes > 0) & (np.arange(len(sizes)) != group), distances, np.inf).argmin())


def _select_name_columns(
    drivers: dict[SampledColumn, Driver], leading_column: SampledColumn, group: int, neighbor: int
) -> list[SampledColumn]:
    """Return `leading_column`, and then the columns of `drivers` that best tell `group` from `neighbor`."""

    def rank_column(column: SampledColumn) -> tuple[bool, bool, float]:
        driver = drivers[column]
        is_shared = _describe_trait(driver, group)[0] == _describe_trait(driver, neighbor)[0]
        is_minority = (
            bool(driver.categories) and driver.cells[group].fractions[_find_typical_category(driver, group)] < 0.5
        )
        # A column that follows the leading one adds little to the name.
        unexplained_fraction = 1 - float(column.standardized_ranks @ leading_column.standardized_ranks) ** 2
        score = unexplained_fraction * driver.compute_pair_distances(group)[neighbor]
        return column is not leading_column, is_shared or is_minority, -round(score, 2)

    ranked = sorted(islice(drivers, _MAX_NAMING_COLUMNS), key=rank_column)[:_MAX_RULE_COLUMNS]
    return _drop_redundant({column: drivers[column] for column in ranked}, group)


def _drop_redundant(drivers: dict[SampledColumn, Driver], group: int) -> list[SampledColumn]:
    """Return the first `MAX_TRAITS` columns of `drivers` that do not repeat an earlier one for `group`."""
    # Several columns may share a category such as "no subscription". The shortest name for those rows is kept.
    by_rows: dict[object, SampledColumn] = {}

    def get_category(column: SampledColumn) -> str:
        return drivers[column].categories[_find_typical_category(drivers[column], group)]

    for column, driver in drivers.items():
        if isinstance(column, CategoryColumn):
            key = np.packbits(column.codes == _find_typical_category(driver, group)).tobytes()
            by_rows[key] = min(by_rows.get(key, column), column, key=lambda each: len(get_category(each)))
        elif not any(is_near_copy(column, other) for other in by_rows.values()):
            by_rows[column] = column
    return list(by_rows.values())[:MAX_TRAITS]


def _find_typical_category(driver: Driver, group: int) -> int:
    """Return the index of the named category whose fraction in `group` most exceeds that in all rows."""
    excess = driver.cells[group].fractions - driver.overall.fractions
    return int(np.where([name != OTHER for name in driver.categories], excess, -1).argmax())


def _describe_trait(driver: Driver, group: int) -> tuple[_Phrase, str]:
    """Return a phrase for how `group` differs in `driver`, and the figures behind it."""
    cell, overall = driver.cells[group], driver.overall
    excess, missing_excess = cell.fractions - overall.fractions, cell.missing_fraction - overall.missing_fraction
    if missing_excess > np.abs(excess).sum() / 2:
        phrase, fractions = f"{driver.name} missing", (cell.missing_fraction, overall.missing_fraction)
    elif driver.categories:
        index = _find_typical_category(driver, group)
        phrase = f"{driver.name} is {driver.categories[index]}"
        fractions = cell.fractions[index], overall.fractions[index]
    else:
        levels = ("Mid-range", "Early", "Late") if driver.is_date else ("Mid-range", "Low", "High")
        is_between = abs(cell.effect) < _MIN_RELATIVE_EFFECT * driver.distances[group]
        level = levels[0 if is_between else 1 if cell.effect < 0 else 2]
        if is_between and cell.box and cell.box[3] - cell.box[1] > overall.box[3] - overall.box[1]:
            level = "Widely spread"
        comparison = (
            "as overall, but distributed differently"
            if cell.text == overall.text
            else f"against {overall.text} overall"
        )
        return _Phrase(level, driver.name), f"median {cell.text}, {comparison}"
    return _Phrase("", phrase), "{}, against {} overall".format(*map(format_rounded_percentage, fractions))


def _suggest_names(phrases: list[list[_Phrase]]) -> list[str]:
    """Join each group's two leading `phrases`, or more where two groups would get one name."""
    lengths = [2] * len(phrases)
    for _ in range(MAX_TRAITS):
        keys = [frozenset(items[:length]) for items, length in zip(phrases, lengths, strict=True)]
        counts = Counter(keys)
        lengths = [length + (counts[key] > 1) for key, length in zip(keys, lengths, strict=True)]
    default = "All rows" if len(phrases) == 1 else "Near the overall average"
    return [_join_phrases(items[:length]) or default for items, length in zip(phrases, lengths, strict=True)]


def _join_phrases(phrases: list[_Phrase]) -> str:
    """Join `phrases`, giving a level once for the consecutive columns that share it."""
    parts: list[str] = []
    for level, group in groupby(phrases, lambda phrase: phrase.level):
        texts = [phrase.text for phrase in group]
        parts += [f"{level} {format_list(texts)}"] if level else texts
    return ", ".join(parts)
