"""A short conjunction of conditions that picks out one group, found by a greedy search for the F1 score."""

import re
from dataclasses import dataclass

import numpy as np

from sargent.analysis.contrast.drivers import format_rounded_percentage
from sargent.analysis.contrast.sample import OTHER, CategoryColumn, GroupSample, NumberColumn, SampledColumn
from sargent.arrays import Floats, Indexes, Mask
from sargent.formatting import format_list

MAX_CONDITIONS, MAX_LISTED_CATEGORIES = 3, 3
_MIN_F1_GAIN = 0.02
"""What a further condition must add to be worth reading."""
_MIN_F1 = 0.3
_NEGATION_PATTERN = re.compile(r"(no|non|none|not|never|without)\b", re.IGNORECASE)
_OVERALL_LEVELS = np.linspace(0, 1, 41)
_GROUP_LEVELS = [0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.8, 0.9, 0.95, 0.98, 0.99, 1]


@dataclass(frozen=True)
class Rule:
    text: str
    coverage: float
    """The fraction of the group's rows that match."""
    precision: float
    """The fraction of the matching rows that are in the group."""

    def format_sentence(self, group_name: str = "this cluster") -> str:
        """Return the rule with its coverage and precision, in words."""
        coverage, precision = map(format_rounded_percentage, (self.coverage, self.precision))
        return f"{self.text}. It finds {coverage} of {group_name}, and is right {precision} of the time."


@dataclass(frozen=True, eq=False)
class _Candidates:
    """The conditions on one column: intervals between `thresholds`, or sets of categories."""

    column: SampledColumn
    codes: Indexes
    """The bin or category of each sampled row. Missing cells have the last code, which no condition accepts."""
    thresholds: Floats
    code_count: int

    def list_accepted_codes(self, group_counts: Floats, counts: Floats) -> Mask:
        """Return the conditions as masks over the codes, of shape (n_conditions, code_count)."""
        codes = np.arange(self.code_count)
        if isinstance(self.column, NumberColumn):
            first, last = np.triu_indices(self.code_count - 1)
            return (first[:, None] <= codes) & (codes <= last[:, None])
        is_named = np.array([*(name != OTHER for name in self.column.categories), False])
        order = np.argsort(np.where(is_named, -group_counts / counts.clip(1e-9), np.inf), kind="stable")
        ranks = np.argsort(order)
        named_count = int(is_named.sum())
        lengths = np.arange(1, min(MAX_LISTED_CATEGORIES, named_count) + 1)[:, None]
        is_excluded = is_named & (ranks >= named_count - lengths)
        return np.vstack([ranks < lengths, ~is_excluded & (codes < self.code_count - 1)])

    def describe_condition(self, is_accepted: Mask) -> str:
        column = self.column
        if isinstance(column, CategoryColumn):
            names = np.array(column.categories, object)
            accepted, rejected = names[is_accepted[:-1]].tolist(), names[~is_accepted[:-1]].tolist()
            is_negation_clearer = 0 < len(rejected) < len(accepted) and OTHER not in rejected
            if len(accepted) <= MAX_LISTED_CATEGORIES and any(map(_NEGATION_PATTERN.match, rejected)):
                is_negation_clearer = False
            if OTHER in accepted or is_negation_clearer:
                quoted = [f"“{name}”" if " " in name else name for name in rejected]
                return f"{column.name} is not {format_list(quoted, 'or')}"
            return f"{column.name} is {format_list(accepted, 'or')}"
        values = column.values[is_accepted[self.codes]]
        if values.min() == values.max() == column.round_value(values[0]):
            return f"{column.name} is {column.format_value(values[0])}"
        first, last = np.flatnonzero(is_accepted)[[0, -1]]
        lower_word, upper_word = ("after", "until") if column.source.kind == "date" else ("over", "at most")
        bounds = [f"{lower_word} {column.format_value(self.thresholds[first - 1])}"] if first else []
        bounds += [f"{upper_word} {column.format_value(self.thresholds[last])}"] if last < len(self.thresholds) else []
        return f"{column.name} {' but '.join(bounds) or 'is not missing'}"


def _build_candidates(column: SampledColumn, rows: slice) -> _Candidates:
    if isinstance(column, CategoryColumn):
        code_count = len(column.categories) + 1
        return _Candidates(column, column.codes % code_count, np.empty(0), code_count)
    group_quantiles = column.compute_quantiles(_GROUP_LEVELS, rows)
    values = [*column.compute_quantiles(_OVERALL_LEVELS), *group_quantiles[~np.isnan(group_quantiles)]]
    for end, sign in ((group_quantiles[0], -1), (group_quantiles[-1], 1)):
        # Rounding may move a threshold into the group.
        values += [end + sign * 10.0 ** -column.get_decimals(end)] if abs(end) < 1e300 else []
    # Thresholds are rounded before the search, so that the rule as shown has the coverage as shown.
    thresholds = np.unique([column.round_value(value) for value in values])
    return _Candidates(column, column.find_bins(thresholds, len(thresholds) + 1), thresholds, len(thresholds) + 2)


def _restate_condition(
    candidates: _Candidates, is_accepted: Mask, all_columns: list[SampledColumn]
) -> tuple[_Candidates, Mask]:
    """Restate a condition on one category such as "No phone line" on the column that it refers to.

    That is the one of `all_columns` with the shortest name for the same rows.
    """
    column = candidates.column
    if not isinstance(column, CategoryColumn):
        return candidates, is_accepted
    codes = [code for code, name in enumerate(column.categories) if _NEGATION_PATTERN.match(name)]
    code = max(codes, key=lambda code: len(column.categories[code]), default=None)
    if code is None or np.count_nonzero(is_accepted[:-1] == is_accepted[code]) > 1:
        return candidates, is_accepted
    name, category_mask, is_included = column.categories[code], column.codes == code, is_accepted[code]
    match_mask, first_index = is_accepted[candidates.codes], category_mask.argmax()
    for other in all_columns:
        if isinstance(other, CategoryColumn) and (other_code := other.codes[first_index]) >= 0:
            other_name = other.categories[other_code]
            if other_name != OTHER and len(other_name) < len(name):
                accepted = np.append((np.arange(len(other.categories)) == other_code) == is_included, False)
                if np.array_equal(accepted[other.codes], match_mask):
                    name, candidates, is_accepted = other_name, _build_candidates(other, slice(None)), accepted
    return candidates, is_accepted


def find_rule(
    columns: list[SampledColumn], sample: GroupSample, group: int, all_columns: list[SampledColumn]
) -> Rule | None:
    """Find a rule for `group` with at most one condition on each of `columns`. None if no rule fits it.

    A condition may be restated on another of `all_columns`.
    """
    all_candidates = [_build_candidates(column, sample.get_slice(group)) for column in columns]
    group_weights, size = np.where(sample.groups == group, sample.weights, 0), sample.sizes[group]
    conditions: dict[_Candidates, Mask] = {}

    def match_rows(ignored: _Candidates | None = None) -> Indexes:
        masks = [accepted[item.codes] for item, accepted in conditions.items() if item is not ignored]
        return np.flatnonzero(np.logical_and.reduce([np.ones(len(group_weights), bool), *masks]))

    def optimize_condition(candidates: _Candidates, rows: Indexes) -> tuple[float, _Candidates, Mask]:
        codes, code_count = candidates.codes[rows], candidates.code_count
        group_counts, counts = (np.bincount(codes, w[rows], code_count) for w in (group_weights, sample.weights))
        accepted = candidates.list_accepted_codes(group_counts, counts)
        scores = 2 * (accepted @ group_counts) / (accepted @ counts + size)
        if isinstance(candidates.column, NumberColumn):
            # A second bound costs as much as a second condition.
            scores -= _MIN_F1_GAIN * ~(accepted[:, 0] | accepted[:, -2])
        best_indices = np.flatnonzero(scores >= scores.max() - 1e-12)
        # Among equal thresholds, the middle one lies in the gap between the groups.
        index = best_indices[len(best_indices) // 2 if isinstance(candidates.column, NumberColumn) else 0]
        return float(scores[index]), candidates, accepted[index]

    best_score = 2 * size / (size + sample.sizes.sum())
    while len(conditions) < min(MAX_CONDITIONS, len(columns)):
        rows = match_rows()
        options = [optimize_condition(item, rows) for item in all_candidates if item not in conditions]
        score, candidates, accepted = max(options, key=lambda option: option[0])
        if score < best_score + _MIN_F1_GAIN * bool(conditions) + 1e-9:
            break
        conditions[candidates] = accepted
        # An earlier condition can often be loosened once a later one shares its work.
        for item in conditions:
            conditions[item] = optimize_condition(item, match_rows(item))[2]
        rows = match_rows()
        best_score = 2 * group_weights[rows].sum() / (sample.weights[rows].sum() + size)
    if not conditions or best_score < _MIN_F1:
        return None
    rows = match_rows()
    restated = (_restate_condition(item, accepted, all_columns) for item, accepted in conditions.items())
    text = format_list([item.describe_condition(accepted) for item, accepted in restated])
    true_count = group_weights[rows].sum()
    return Rule(text, float(true_count / size), float(true_count / sample.weights[rows].sum()))
