"""The sequence φ that shapes Sargent's norms."""

import math
from collections.abc import Sequence

import numpy as np

from sargent.arrays import Floats
from sargent.errors import InputError

Phi = str | Sequence[float] | Floats

_PRESET_EXPONENTS = {"one": 0.0, "sqrt": 0.5, "linear": 1.0}
# Lets 0.1, 0.2, 0.3 pass although φₛ/s rises in the last bit.
_RELATIVE_TOLERANCE = 1e-12
# Distances are screened in single precision, which φ must not overflow.
_FIRST_TERM_RANGE = (1e-12, 1e12)


def compute_phi_terms(phi: Phi, term_count: int) -> Floats:
    """Return the first `term_count` terms of φ: a preset, ``power:A``, or a list of terms (as text or numbers)."""
    positions = np.arange(1.0, term_count + 1)
    if isinstance(phi, str):
        text = phi.strip().lower()
        if text == "log":
            return 1 + np.log(positions)
        if (exponent := parse_phi_exponent(text)) is not None:
            return positions**exponent
        phi = [_parse_finite_number(term, phi) for term in text.removesuffix(",").split(",")]
    terms = np.array(phi, dtype=np.float64).ravel()
    _validate_terms(terms)
    if len(terms) < term_count:
        raise InputError(f"φ needs {term_count} terms for these columns, and the list has {len(terms)}.")
    return terms[:term_count]


def parse_phi_exponent(phi: str) -> float | None:
    """Return A if φₛ = s^A, or None if `phi` is not a power law."""
    if not phi.startswith("power:"):
        return _PRESET_EXPONENTS.get(phi)
    exponent = _parse_finite_number(phi.removeprefix("power:"), phi)
    if not 0 <= exponent <= 1:
        problem = "φ falls" if exponent < 0 else "φₛ/s rises"
        raise InputError(f"φ is not valid: with the power {exponent:g}, {problem} at term 2. Use 0 to 1.")
    return exponent


def _parse_finite_number(text: str, phi: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise InputError(f"φ must be one, sqrt, log, linear, power:A or a list such as 1,1.5,1.8, not {phi!r}.")


def _validate_terms(terms: Floats) -> None:
    for position, term in enumerate(terms.tolist(), start=1):
        previous = float(terms[position - 2])
        if not math.isfinite(term):
            problem = "is not a finite number"
        elif position == 1:
            low, high = _FIRST_TERM_RANGE
            if low <= term <= high:
                continue
            problem = "must be above 0" if term <= 0 else f"must lie between {low:g} and {high:g}"
        elif term < previous:
            problem = f"falls below term {position - 1} ({previous:g})"
        elif term > (limit := previous * position / (position - 1)) * (1 + _RELATIVE_TOLERANCE):
            problem = f"makes φₛ/s rise; it can be at most {limit:g}"
        else:
            continue
        raise InputError(f"φ is not valid: term {position} ({term:g}) {problem}.")
