"""Rare category names that are one slip of the keyboard from a frequent one."""

import re
from collections.abc import Sequence

_MIN_LENGTH = 4
_MIN_LENGTH_FOR_TWO_EDITS = 10
_MAX_LABEL_LENGTH = 2
"""A word this short, as in "Group A", is a label: changing it names another category."""
_SEPARATORS = re.compile(r"[\s_./-]+")


def find_correct_spelling(name: str, frequent_names: Sequence[str]) -> str | None:
    """Return the first of `frequent_names` that `name` is a misspelling of, if any."""
    candidates = (other for other in frequent_names if abs(len(other) - len(name)) <= 2 and other != name)
    return next((other for other in candidates if _is_misspelling(name.casefold(), other.casefold())), None)


def _is_misspelling(name: str, correct_name: str) -> bool:
    words, correct_words = _SEPARATORS.split(name), _SEPARATORS.split(correct_name)
    text, correct_text = "".join(words), "".join(correct_words)
    # Codes and grades, such as "A4" and "B-", differ by one character as a rule, so only another case counts.
    if (
        any(map(str.isdigit, text + correct_text))
        or len(correct_text) < _MIN_LENGTH
        or "-" in name[-1:] + correct_name[-1:]
    ):
        return name == correct_name and len(name) > 1
    if text == correct_text:
        return True
    if _get_labels(words) != _get_labels(correct_words):
        return False
    start = _count_common_prefix(text, correct_text)
    end = _count_common_prefix(text[start:][::-1], correct_text[start:][::-1])
    typed, correct = text[start : len(text) - end], correct_text[start : len(correct_text) - end]
    # Two leading letters are a prefix such as "un" or "in", which reverses the meaning.
    max_edits = 2 if len(correct_text) >= _MIN_LENGTH_FOR_TWO_EDITS and start > 1 else 1
    is_edit = max(len(typed), len(correct)) <= max_edits and all(map(str.isalpha, typed + correct))
    return (is_edit and (start > 0 or len(text) != len(correct_text) or len(text) > 5)) or (
        len(typed) == 2 and typed == correct[::-1]
    )


def _count_common_prefix(first: str, second: str) -> int:
    differences = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def _get_labels(words: list[str]) -> list[str]:
    return [word for word in words if len(word) <= _MAX_LABEL_LENGTH or set(word) <= set("ivx")]
