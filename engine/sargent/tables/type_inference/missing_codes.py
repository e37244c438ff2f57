"""Detection of missing-value codes: repeated values that stand apart from the rest of their column."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from sargent.arrays import Floats, Indexes
from sargent.compute.parallel import map_chunks
from sargent.compute.sampling import sample_stratified_indices
from sargent.tables.type_inference.scales import split_name_words

MIN_CODE_FRACTION = 0.01
"""A rarer value stays a value, so that it is flagged as an outlier."""

_SAMPLE_SIZE = 4_096
_MAX_CODES_PER_SIDE = 5
_TAIL_ROWS = 10
# The least margins of a conventional code, in tail widths and in spans. A sharper edge needs a smaller gap.
_CODE_MARGINS = ((3, 0.2), (8, 0.1))
_ZERO_QUANTILES = np.array([0.05, 0.5, 0.95])
# Runs of one digit, the survey series 96-99 and 996-999, and the limits of integer types, with any decimal point.
_CONVENTIONAL_DIGITS = re.compile(r"9+[5-9]|9{3,}0|([1-8])\1{2,}|55|66|77|88|255|3276[78]|6553[56]|214748364[78]")
# Quantities of which there can be none, so that 0 is a value however far it is from the others.
_AMOUNT_NAME = re.compile(
    r"purchas|spen[dt]|revenue|income|wage|salar|amount|refund|discount|expen|profit|\b(?:sales?|sold|earn|pay|paid|"
    r"bonus|amt|fees?\b|cost|charge|tax|tips?\b|balance|debt|loan|credit|claim|donat|order|qty|quantit|counts?\b|num|"
    r"visit|hours|hrs|min(?:ute)?s\b|days|weeks|duration|dose|rain|precip|snow|power|flow|speed|rpm|current|load|"
    r"output|usage|consum|product|score|points|marks|grade|pct|percent|share|rent|benefit|subsid|bill|basket|cart\b|"
    r"deposit|withdraw|premium|umsatz|betrag|kosten|menge|anzahl|ventas?\b|ventes?\b|montant|importe|gasto)"
)
# 0 is an ordinary logarithm, and is also written for the logarithm of no amount.
_LOGARITHM_NAME = re.compile(r"\b(?:log|ln)")
# 99 is an ordinary price, and an ordinary two-digit year.
_NINES_NAME = re.compile(r"\b(?:price|cost|fee|fare|year|yr|yy)\b")
# Quantities that have a sign, so that a small negative value is a value even if it is the only one.
_SIGNED_NAME = re.compile(
    r"\b(?:floor|store?y|etage|stockwerk|geschoss|piso|planta|lag|offset|shift|change|diff(?:erence)?|delta|net|"
    r"balance|profit|gain|margin|return|sentiment|polarity|sign|trend|charge|temp(?:erature)?|elevation|altitude)\b"
)
# What programs write for a null. "None" and "unknown" are often answers.
_NULL_LABELS = frozenset(("NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?"))


@dataclass(frozen=True)
class _Tail:
    """One end of a column, oriented so that the candidates are above the other values."""

    candidates: Floats
    candidate_count: int
    others: Floats
    """The distinct other values, ascending."""
    other_counts: Indexes
    sign: int

    @property
    def margin(self) -> float:
        return float(self.candidates[0] - self.others[-1])

    @property
    def span(self) -> float:
        return float(self.others[-1] - self.others[0])

    @property
    def tail_width(self) -> float:
        """The extent of the last few other rows: the margin that chance would leave is a fraction of this."""
        depth = max(2, 1 + int(np.searchsorted(np.cumsum(self.other_counts[::-1]), _TAIL_ROWS)))
        return float(self.others[-1] - self.others[-min(depth, len(self.others))])


def _is_conventional(value: float) -> bool:
    digits = f"{abs(value):.12g}"
    if abs(value) >= 1e20 or (value == round(value) and -9 <= value <= -1) or value in (7, 8, 9):
        return True
    is_plain = "." not in digits or digits.startswith(("99", "9.99", "327", "655", "88"))
    return is_plain and _CONVENTIONAL_DIGITS.fullmatch(digits.replace(".", "")) is not None


def _has_retail_prices(tail: _Tail) -> bool:
    """Return whether the other values all end in 9, as in a price list with 9.99, 19.99 and 99.99."""
    return tail.sign > 0 and all(f"{value:.12g}".endswith("9") for value in tail.others if value)


def _is_zero_code(tail: _Tail, fraction: float) -> bool:
    """Return whether the other values are a measurement that never comes near 0, such as a body weight."""
    cumulative_counts = np.cumsum(tail.other_counts)
    high, median, low = -tail.others[np.searchsorted(cumulative_counts, cumulative_counts[-1] * _ZERO_QUANTILES)]
    is_concentrated = high - low < 0.9 * median and tail.margin > 0.3 * median
    return (
        tail.sign < 0 and len(tail.others) >= 10 and fraction <= 0.4 and is_concentrated and not _are_logarithms(tail)
    )


def _are_logarithms(tail: _Tail) -> bool:
    """Return whether the commonest other value is the natural logarithm of a round amount, such as 6.907755."""
    value = -tail.others[tail.other_counts.argmax()]
    amount = np.exp(min(value, 30))
    return bool(value != round(value, 4) and abs(amount / float(f"{amount:.2g}") - 1) < 1e-5)


def _are_codes(tail: _Tail, allows_zero: bool, known_codes: Collection[float]) -> bool:
    codes = tail.sign * tail.candidates
    margin, span, width = tail.margin, tail.span, tail.tail_width
    fraction = tail.candidate_count / (tail.candidate_count + tail.other_counts.sum())
    if 0 in codes:
        return len(codes) == 1 and allows_zero and _is_zero_code(tail, fraction)
    if all(code in known_codes for code in codes) and margin > 1.5 * width:
        return True
    # A sensor's noise around 0 does not make a large negative value plausible.
    noise_limit = -0.1 * codes[0] if codes[0] <= -77 else 0
    is_only_negative = tail.sign < 0 and codes[0] < 0 and tail.others[-1] <= noise_limit
    if tail.sign < 0 and codes[0] > 0:  # A positive code lies above the values, not between them and 0.
        return all(map(_is_conventional, codes)) and codes[0] >= 99 and margin > 3 * span and len(tail.others) >= 10
    if all(map(_is_conventional, codes)):
        if 0 < codes[0] < 10:
            # 9, or 8 and 9, after a short scale whose last level is in common use.
            is_scale = span == len(tail.others) - 1 and tail.others[0] in (0, 1) and 9 in codes
            return bool(is_scale and margin >= 2 and tail.other_counts[-1] >= 0.03 * tail.other_counts.sum())
        if is_only_negative:
            is_spike = len(tail.others) >= 10 and tail.candidate_count > 3 * tail.other_counts[-3:].max()
            is_spike &= bool((tail.others == tail.others.round()).all()) or margin > 3 * width
            return margin >= 2 * width or is_spike or codes[0] <= -77
        if -55 < codes[0] < 99:
            return margin >= 3 * width and margin >= span
        is_separated = any(margin >= widths * width and margin >= spans * span for widths, spans in _CODE_MARGINS)
        return is_separated and not _has_retail_prices(tail)
    if len(codes) > 1 or tail.candidate_count < 3:
        return False
    is_round = float(f"{codes[0]:.1g}") == codes[0]
    if is_round and codes[0] <= -100 and tail.sign < 0:
        is_isolated = is_only_negative or (margin > 3 * width and margin > span)
        if (is_isolated and len(tail.others) >= 20) or margin > 15 * span:
            return True
    if fraction > 0.5:
        return False
    if is_only_negative and is_round and len(tail.others) >= 10 and margin > 3 * width and codes[0] <= -10:
        return True
    # Any other value must be isolated from a continuous measurement, since designed levels are often uneven.
    is_continuous = len(tail.others) >= 20 and width < span / 2
    return margin > (2 if is_round else 3) * span and (is_continuous or (is_round and margin > 15 * span))


def _find_tail_codes(
    distinct: Floats, counts: Indexes, sign: int, min_count: float, allows_zero: bool, known_codes: Collection[float]
) -> list[float]:
    """Return the codes at the upper end of the ascending `distinct` values, which were multiplied by `sign`."""
    for stray_count in range(3):  # Extreme values beyond a code do not hide it.
        stop = len(distinct) - stray_count
        if stray_count and counts[stop:].sum() > max(1, 0.005 * counts.sum()):
            break
        for start in range(max(2, stop - _MAX_CODES_PER_SIDE), stop):
            below, last, first = distinct[start - 2 : start + 1].tolist()
            # Without a margin, only a spike of negative values below non-negative ones can be a code.
            if first - last <= last - below and not (sign < 0 and last <= 0 < first):
                continue
            codes = [
                sign * value
                for value, count in zip(distinct[start:stop].tolist(), counts[start:stop].tolist(), strict=True)
                if count >= min_count and (count > 1 or sign * value in known_codes)
            ]
            if not codes:
                break
            tail = _Tail(distinct[start:stop], int(counts[start:stop].sum()), distinct[:start], counts[:start], sign)
            if (not stray_count or tail.margin > tail.span) and _are_codes(tail, allows_zero, known_codes):
                return codes
    return []


def detect_null_labels(labels: Collection[str]) -> tuple[str, ...]:
    """Return the `labels` of a category that stand for a null. Among codes such as EU and AS, NA is a label."""
    others = set(labels) - _NULL_LABELS
    code_count = sum(len(label) == 2 or (2 < len(label) <= 5 and label.isupper()) for label in others)
    is_abbreviation = code_count > 1 and code_count >= 0.8 * (len(labels) - 1)
    return tuple(label for label in labels if label in _NULL_LABELS and not (is_abbreviation and label.upper() == "NA"))


def detect_missing_codes(
    values: Floats, name: str, is_amount: bool = False, known_codes: Collection[float] = ()
) -> list[float]:
    """Find the missing-value codes of a number column.

    Parameters
    ----------
    values : ndarray of shape (n_rows,)
        NaN is missing.
    name : str
        The column's name. If it names an amount, 0 is not a code.
    is_amount : bool
        Whether the cells are money or percentages, so that 0 is not a code.
    known_codes : collection of float
        Codes of several other columns of the table, which need less evidence.

    Returns
    -------
    codes : list of float
        In ascending order. Each fills at least `MIN_CODE_FRACTION` of `values`.
    """
    is_sampled = len(values) > _SAMPLE_SIZE
    sample = np.sort(values[sample_stratified_indices(len(values), _SAMPLE_SIZE)] if is_sampled else values)
    min_count = MIN_CODE_FRACTION * len(sample) * (0.4 if is_sampled else 1)
    sample = sample[: sample.searchsorted(np.inf)]
    lag = max(0 if known_codes else 1, math.ceil(min_count) - 1)
    if len(sample) < 8 or not np.count_nonzero(sample[lag:] == sample[: max(0, len(sample) - lag)]):
        return []
    # Clipping keeps differences finite.
    distinct, counts = np.unique(sample.clip(-1e300, 1e300), return_counts=True)
    words = " ".join(split_name_words(name))
    allows_zero = not is_amount and not (_AMOUNT_NAME.search(words) or _LOGARITHM_NAME.search(words))
    codes: list[float] = []
    for index, sign in enumerate((1, -1, 1)):
        if index == 2 and not codes:  # Only a code at the lower end can have hidden one at the upper end.
            return []
        keep_mask = ~np.isin(distinct, codes) if codes else slice(None)
        oriented = sign * distinct[keep_mask][::sign], counts[keep_mask][::sign]
        if len(oriented[0]) > 2:
            codes += _find_tail_codes(*oriented, sign, min_count, allows_zero, known_codes)

    if _NINES_NAME.search(words):
        codes = [code for code in codes if not 0 < code < (100 if re.search(r"\by", words) else 1_000)]
    if _SIGNED_NAME.search(words):
        codes = [code for code in codes if not -9 < code < 0]

    def count_value(code: float) -> int:
        return sum(map_chunks(lambda start, stop: int(np.count_nonzero(values[start:stop] == code)), len(values)))

    return sorted(code + 0.0 for code in codes if count_value(code) >= MIN_CODE_FRACTION * len(values))
