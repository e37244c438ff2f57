"""Built-in ordinal scales, boolean pairs and compass points."""

import math
import re
from collections.abc import Collection, Mapping
from functools import cache
from itertools import pairwise

from sargent.tables.type_inference.numbers import MISSING_MARKERS

_INTENSIFIERS = {
    "": 2.0,
    **dict.fromkeys(("slightly", "a little", "mildly", "a bit"), 0.8),
    **dict.fromkeys(("somewhat", "tend to", "partly", "partially", "rather", "fairly"), 1.0),
    **{"moderately": 1.5, "mostly": 1.7, "quite": 2.5},
    **dict.fromkeys(("strongly", "very", "highly", "very much", "much"), 3.0),
    **dict.fromkeys(("extremely", "completely", "totally", "very strongly", "definitely", "fully", "entirely"), 4.0),
}
# The positive pole, then the negative ones.
_BIPOLAR_SCALES = (
    *("agree disagree", "satisfied dissatisfied unsatisfied", "likely unlikely", "important unimportant"),
    *("happy unhappy", "easy difficult hard", "positive negative", "comfortable uncomfortable", "better worse"),
    *("support oppose", "favor oppose", "approve disapprove", "like dislike", "useful useless", "helpful unhelpful"),
    *("effective ineffective", "confident unconfident", "interested uninterested", "familiar unfamiliar"),
    *("concerned unconcerned", "accurate inaccurate", "clear unclear", "acceptable unacceptable", "true untrue"),
)
_MIDPOINTS = (
    "neutral|neither|undecided|neither/nor|neither nor|indifferent|about the same|same|no change|mixed|uncertain|"
    "not sure|unsure|ok|okay|neutral/no opinion|neutral/undecided|neutral/not sure|neutral/unsure"
)
# Levels in ascending order, separated by commas; synonyms are separated by bars.
_LISTED_SCALES = {
    "frequency": "never|none of the time|not at all, almost never|hardly ever|very rarely, "
    "rarely|seldom|a little of the time, occasionally|once in a while, sometimes|some of the time, "
    "about half the time, fairly often, often|frequently|regularly, very often|very frequently, "
    "usually|most of the time|mostly, almost always|nearly always, always|all of the time|all the time",
    "rate": "never, rarely|less often, yearly|annually|once a year, a few times a year|several times a year, "
    "quarterly, less than once a month|less than monthly, monthly|once a month|every month, "
    "a few times a month|several times a month|fortnightly, less than once a week, weekly|once a week|every week, "
    "twice a week, a few times a week|several times a week, most days|almost daily|almost every day, "
    "daily|every day|once a day|everyday, several times a day|a few times a day|more than once a day",
    "days": "not at all, several days, more than half the days, nearly every day",
    "agreement initials": "sd, d, n|u, a, sa",
    "quality": "terrible|awful|extremely bad, very poor|very bad, poor|bad|unsatisfactory, "
    "far below average|well below average, "
    "below average|somewhat bad|needs improvement, fair, "
    "average|ok|okay|neutral|satisfactory|acceptable|adequate|neither good nor bad|neither good nor poor, "
    "above average|somewhat good, far above average|well above average, "
    "good, very good, great, excellent|extremely good, outstanding|exceptional",
    "size": "xxs, xs|extra small|x small|very small|tiny, s|small, m|medium|mid|midsize|med, l|large|big, "
    "xl|extra large|x large|very large, xxl|2xl|xx large|huge, xxxl|3xl",
    "level": "none|zero, very low|lowest|minimal, low|l|lo|lower, medium low|lower middle|below average, "
    "medium|m|med|moderate|mid|middle|normal|average|intermediate, medium high|upper middle|above average, "
    "high|h|hi|higher|upper, very high|highest|vhigh, extreme|critical|urgent",
    "severity": "none|absent|normal, minimal|very mild, mild|minor|slight|light, moderate|medium, "
    "moderately severe, severe|major|serious|heavy, very severe|critical|extreme|profound",
    "extent": "not at all|none|none at all, very little, a little|slightly|a little bit|little, somewhat|some, "
    "moderately|a moderate amount, quite a bit|quite a lot|quite, a lot|very|much, very much, extremely|a great deal",
    "certainty": "definitely not, probably not, might or might not|maybe|possibly, probably|probably yes, "
    "definitely|definitely yes",
    "rank": "first, second, third, fourth, fifth, sixth, seventh, eighth, ninth, tenth",
    "skill": "novice, beginner|basic, intermediate, advanced, expert",
}
_NON_ANSWER = re.compile(
    r"(i )?(don'?t|do not) know.*|dk|not sure|unsure|no (answer|opinion|response|data)|n/?a\b.*|not applicable.*"
    r"|does not apply|(i )?prefer not to.*|refused|declined.*|skipped|can'?t (say|choose)|not (asked|stated|answered)"
    r"|-[1-9]|-(66|77|88|9[6-9])|-?9{2,3}[6-9]|99"
)
_SCALE_SUBJECT = re.compile(" (?:risk|priority|income|quality|class|level|size|severity|pain|health|impact)$")
_RATE = re.compile(r"(\d{1,2})(?: ?(?:-|–|to|or) ?\w{1,4}|\+)? (?:times?|days?) (?:a|per) (day|week|month|year)")
_AMOUNT = r"[$€£]?(\d[\d,]*(?:\.\d+)?) ?(k\b)?%?"
_RANGE_UNIT = "(?: ?[a-z/]+|(?: [a-z]+)? (?:a|per) [a-z]+)?"
_LOWER_RANGE = re.compile(rf"(?:<=?|≤|under|less than|below|up to) ?{_AMOUNT}{_RANGE_UNIT}|{_AMOUNT} or (?:less|under)")
_UPPER_RANGE = re.compile(
    rf"(?:>=?|≥|over|more than|above) ?{_AMOUNT}{_RANGE_UNIT}"
    rf"|{_AMOUNT}{_RANGE_UNIT} ?(?:\+|-|(?:or|and) (?:more|over|older|above|up)){_RANGE_UNIT}"
)
_CLOSED_RANGE = re.compile(rf"{_AMOUNT} ?(?:-|–|to) ?{_AMOUNT}{_RANGE_UNIT}")
_INTERVAL = re.compile(r"[(\[](-?\d+(?:\.\d+)?), ?(-?\d+(?:\.\d+)?|inf)[)\]]")
_NUMBERED_LABEL = re.compile(
    r"[(\[]?(\d{1,2})(?: ?[-–=:.)\]] ?| \(?| ?\()([a-z].*?)\)?|([a-z].*?) ?[-–=:(] ?(\d{1,2})\)?"
)
_PERIOD_MINUTES = {"minute": 1, "min": 1, "hour": 60, "hr": 60, "day": 1_440, "week": 10_080, "month": 43_830}
_PERIOD_MINUTES |= {"year": 525_960, "yr": 525_960}
# The unit of a range, but not the period of a rate such as "3-4 per week".
_PERIOD = re.compile(rf"[\d+] ?({'|'.join(_PERIOD_MINUTES)})s?\b")
_RANGE_SCALES = ("range", "period range")
_MAX_UNRANKED_FRACTION = 0.02

_BOOLEAN_PAIRS = (
    *(("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"), ("off", "on"), ("0", "1")),
    *(("nein", "ja"), ("falsch", "wahr"), ("non", "oui"), ("faux", "vrai")),
)
BOOLEAN_VALUES = {word: value for pair in _BOOLEAN_PAIRS for value, word in enumerate(pair)}
_COMPASS_POINTS = "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw"
_COMPASS_DEGREES = {point: 22.5 * index for index, point in enumerate(_COMPASS_POINTS.split())}


def make_word_set(text: str) -> frozenset[str]:
    """Return the space-separated words of `text`."""
    return frozenset(text.split())


def split_name_words(name: str) -> list[str]:
    """Split a column name into lower-case words, also at changes of case. A degree sign is a word."""
    return re.findall(r"[^\W\d_]+|°", _split_camel_case(name).lower())


def _split_camel_case(text: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", text)


def fold_label(label: str) -> str:
    """Normalize case, spacing and apostrophes, so that spellings of one level compare equal."""
    return " ".join(label.casefold().replace("’", "'").replace("_", " ").split())


def is_opt_out(label: str) -> bool:
    """Return whether `label` is an answer such as "Don't know", or a survey's code for one, such as -99."""
    return _NON_ANSWER.fullmatch(fold_label(label)) is not None


def get_compass_degrees(label: str) -> float:
    """Return the bearing of a compass point such as NNE or north-east, or NaN."""
    return _COMPASS_DEGREES.get(re.sub("orth|outh|ast|est|[- ]", "", label.casefold()), math.nan)


@cache
def _build_scales() -> dict[str, dict[str, float]]:
    scales = {}
    for poles in _BIPOLAR_SCALES:
        positive, *negatives = poles.split()
        scores = dict.fromkeys(_MIDPOINTS.split("|"), 0.0)
        for word, sign in ((positive, 1), *((negative, -1) for negative in negatives)):
            for intensifier, size in _INTENSIFIERS.items():
                scores[f"{intensifier} {word}".strip()] = scores[f"{word} {intensifier}".strip()] = sign * size
        for negative in negatives:
            for form in ("neither {} nor {}", "neither {} or {}"):
                scores[form.format(positive, negative)] = scores[form.format(negative, positive)] = 0
        negations = {"not at all {}": -5, "not {} at all": -5, "not {}": -2.2, "not very {}": -1.2, "not so {}": -1.2}
        scales[positive] = scores | {form.format(positive): score for form, score in negations.items()}
        scales[positive][f"not too {positive}"] = -1.2
    for name, levels in _LISTED_SCALES.items():
        scales[name] = {word: rank for rank, level in enumerate(levels.split(", ")) for word in level.split("|")}
    return scales


def score_label(label: str, scale: str) -> float:
    """Return the position of `label` on `scale`, or NaN. Only the order of positions has meaning."""
    if scale in _RANGE_SCALES:
        return _parse_range(fold_label(label), scale)[0]
    label = fold_label(_split_camel_case(label))
    if scale == "rate" and (rate := _RATE.fullmatch(label)):
        return _build_scales()[scale][f"a few times a {rate[2]}"] + int(rate[1]) / 1_000
    numbered = _NUMBERED_LABEL.fullmatch(label)
    if scale == "numbered":
        bare = re.fullmatch(r"(\d{1,2})(?:st|nd|rd|th)?", label)
        return float(bare[1] if bare else (numbered[1] or numbered[4]) if numbered else math.nan)
    label = (numbered[2] or numbered[3]) if numbered else label
    label = _SCALE_SUBJECT.sub("", label.replace("-", " ").removesuffix("."))
    return _build_scales().get(scale, {}).get(label, math.nan)


def _parse_range(label: str, scale: str) -> tuple[float, float]:
    """Return the bounds of a label such as 18-24, <18, 65+ or (0,5]. A single number is its own range.

    On the scale "period range", the bounds are in minutes, so that months and years compare.
    """
    label = "0" if label in ("never", "none") else label
    if interval := _INTERVAL.fullmatch(label):
        return float(interval[1]), float(interval[2])
    amounts = [float(digits.replace(",", "")) * (1_000 if k else 1) for digits, k in re.findall(_AMOUNT, label)]
    if scale == "period range" and any(amounts):
        if not (period := _PERIOD.search(label)):
            return math.nan, math.nan
        amounts = [amount * _PERIOD_MINUTES[period[1]] for amount in amounts]
    if _LOWER_RANGE.fullmatch(label):
        return -math.inf, amounts[0]
    if _UPPER_RANGE.fullmatch(label):
        return math.nextafter(amounts[0], math.inf), math.inf
    if _CLOSED_RANGE.fullmatch(label) and amounts[0] < amounts[1]:
        return amounts[0], amounts[1]
    return (amounts[0], amounts[0]) if re.fullmatch(r"\d+", label) else (math.nan, math.nan)


def _is_valid_scale(scale: str, levels: Collection[str]) -> bool:
    labels = list(map(fold_label, levels))
    if scale == "agreement initials":  # Without these two, the letters are as likely to be any other codes.
        return {"sd", "sa"} <= set(labels) and len(labels) > 3
    if scale == "range" and len({period[1] for label in labels if (period := _PERIOD.search(label))}) > 1:
        return False
    if scale in _RANGE_SCALES:
        bounds = [_parse_range(label, scale) for label in labels]
        is_disjoint = all(lower[1] <= upper[0] for lower, upper in pairwise(bounds))
        # Numbers with a bound at either end, such as 0, 1, 2, 3+, are a number column.
        return len(labels) > 2 and is_disjoint and any(-math.inf < low < high < math.inf for low, high in bounds)
    if scale == "numbered":
        # Either ranks, or a rating whose end points carry a description.
        is_rating = not (labels[0].isdigit() and labels[-1].isdigit()) and any(map(str.isdigit, labels[1:-1]))
        is_consecutive = score_label(labels[-1], scale) - score_label(labels[0], scale) <= 10
        is_ranking = all(re.fullmatch(r"\d+(st|nd|rd|th)", label) for label in labels)
        return len(labels) > 2 and ((is_rating and is_consecutive) or is_ranking)
    return len(labels) > 2 or scale in ("agree", "satisfied")


def infer_ordinal_levels(label_counts: Mapping[str, int]) -> tuple[str, tuple[str, ...]] | None:
    """Find the scale that ranks a column's labels.

    Parameters
    ----------
    label_counts : mapping
        The number of cells with each non-empty label.

    Returns
    -------
    scale : str
    levels : tuple of str
        The commonest spelling of each level that occurs, in ascending order.

    None is returned unless all labels but non-answers and a few rare ones are on one scale.
    """
    labels = sorted(label_counts, key=lambda label: -label_counts[label])
    answers = [label for label in labels if label not in MISSING_MARKERS and not is_opt_out(label)]
    answer_count = sum(label_counts[label] for label in answers)
    candidates = []
    for scale in (*_build_scales(), *_RANGE_SCALES, "numbered") if answers else ():
        if math.isnan(score_label(answers[0], scale)):
            continue
        scores = {label: score for label in labels if not math.isnan(score := score_label(label, scale))}
        # "Not sure" is the midpoint only of a scale that has no other.
        answer_scores = {score for label, score in scores.items() if not is_opt_out(label)}
        scores = {
            label: score
            for label, score in scores.items()
            if not is_opt_out(label) or (score == 0 and score not in answer_scores)
        }
        levels_by_score = {score: label for label, score in reversed(scores.items())}
        levels = tuple(levels_by_score[score] for score in sorted(levels_by_score))
        unranked_count = sum(label_counts[label] for label in answers if label not in scores)
        is_merging = scale in (*_RANGE_SCALES, "numbered") and len(set(map(fold_label, scores))) > len(levels)
        is_covered = unranked_count <= _MAX_UNRANKED_FRACTION * answer_count
        if len(levels) > 1 and is_covered and not is_merging and _is_valid_scale(scale, levels):
            candidates.append((scale, levels))
    if not candidates and (levels := _order_anchored_rating(answers)):
        return "", levels
    return max(candidates, key=lambda candidate: len(candidate[1]), default=None)


def _order_anchored_rating(answers: Collection[str]) -> tuple[str, ...]:
    """Order a rating whose ends, and perhaps its midpoint, are words in place of numbers: Never, 2, 3, 4, Always."""
    numbers = {int(label): label for label in answers if re.fullmatch("[1-9]", label)}
    anchors = {label: label.strip("0123456789 ") for label in answers if label not in numbers.values()}
    gaps = set(range(min(numbers, default=0), max(numbers, default=0))) - numbers.keys()
    if len(numbers) < 2 or min(numbers) > 2 or len(gaps) > 1 or len(anchors) != 2 + len(gaps):
        return ()
    for scale in _build_scales():
        labels_by_score = {score_label(words, scale): label for label, words in anchors.items()}
        if len(labels_by_score) == len(anchors) and not any(map(math.isnan, labels_by_score)):
            lowest, *midpoints, highest = (labels_by_score[score] for score in sorted(labels_by_score))
            numbers |= zip(gaps, midpoints, strict=True)
            return lowest, *(numbers[number] for number in sorted(numbers)), highest
    return ()


def infer_boolean_levels(labels: Collection[str]) -> tuple[str, str] | None:
    """Return the spellings of false and true, if `labels` are the words of one pair, or else None."""
    spellings = {fold_label(label): label for label in reversed(list(labels)) if label not in MISSING_MARKERS}
    for false_word, true_word in _BOOLEAN_PAIRS:
        # A single letter alone, such as F, proves nothing.
        if spellings.keys() <= {false_word, true_word} and len("".join(spellings)) > 1:
            return spellings.get(false_word, false_word), spellings.get(true_word, true_word)
    return None
