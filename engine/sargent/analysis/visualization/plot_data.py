"""Points, axes and histograms for the plots."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from sargent.analysis.result import Result
from sargent.arrays import Floats, Indexes, Labels, Mask
from sargent.compute.parallel import map_chunks

_SCORE_BINS = 60
# Graphics toolkits lose precision beyond this decimal exponent, of either sign.
_DRAWABLE_EXPONENT = 30


@dataclass(frozen=True, eq=False)
class Points:
    x: Floats
    y: Floats
    row_indices: Indexes
    """The table row behind each point."""
    labels: Labels

    def filter_by_mask(self, keep_mask: Mask) -> Points:
        return self.take_points(np.flatnonzero(keep_mask))

    def take_points(self, indices: Indexes) -> Points:
        return Points(self.x[indices], self.y[indices], self.row_indices[indices], self.labels[indices])

    @classmethod
    def concatenate(cls, parts: Sequence[Points]) -> Points:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


@dataclass(frozen=True)
class Axis:
    name: str
    low: float
    high: float
    unit: float = 1.0
    """The divisor of the values before they are drawn."""
    style: str = "number"
    """"number", "integer", "date" (days since 1970), "time" (fraction of a day), "duration" (seconds) or "hidden"."""
    categories: tuple[str, ...] = ()
    """The labels of the positions 0, 1, ..."""
    is_jittered: bool = False

    def extend_range(self, values: Floats, max_growth: float = 1.0) -> Axis:
        """Return the axis with a range that includes the scaled `values`, up to `max_growth` spans each way."""
        span = (self.high - self.low) * max_growth
        low, high = np.fmin.reduce(values, initial=self.low), np.fmax.reduce(values, initial=self.high)
        return replace(self, low=float(max(low, self.low - span)), high=float(min(high, self.high + span)))

    def scale_values(self, values: Floats) -> Floats:
        return values if self.unit == 1 else values / self.unit


def fit_axis(
    name: str, values: Floats, inlier_mask: Mask | None = None, style: str = "number", categories: tuple[str, ...] = ()
) -> Axis:
    """Fit an axis to the `values` in `inlier_mask` that are not NaN, in a unit that can be drawn."""
    if categories:
        return Axis(name, 0, len(categories) - 1, style=style, categories=categories)
    span_mask = True if inlier_mask is None or inlier_mask.all() else inlier_mask
    low = float(np.fmin.reduce(values, initial=np.inf, where=span_mask))
    high = float(np.fmax.reduce(values, initial=-np.inf, where=span_mask))
    if low > high:
        return Axis(name, 0, 1)
    exponent = int(np.log10(max(abs(low), abs(high)) or 1))
    unit = 1.0
    if abs(exponent) > _DRAWABLE_EXPONENT:
        unit = 10.0 ** max(exponent, -307)
        name, low, high, style = f"{name} (× {unit:g})", low / unit, high / unit, "number"
    margin = 0.0 if high > low else 1.0 if style == "date" else abs(low) / 10 or 1.0
    return Axis(name, low - margin, high + margin, unit, style)


def compute_score_histogram(result: Result) -> tuple[Floats, Floats]:
    """Return bin edges and log heights, so that one row is visible. The last bin holds all higher scores."""
    scores = result.outlier_score
    max_score = float(np.clip(np.nanmax(scores) * 1.05, 1.5, 5))

    def count_chunk(start: int, stop: int) -> Indexes:
        chunk = scores[start:stop]
        bins = np.clip(chunk[~np.isnan(chunk)] * (_SCORE_BINS / max_score), 0, _SCORE_BINS - 1)
        return np.bincount(bins.astype(np.intp), minlength=_SCORE_BINS)

    return np.linspace(0, max_score, _SCORE_BINS + 1), np.log1p(
        np.sum(map_chunks(count_chunk, len(scores), 1 << 18), axis=0)
    )
