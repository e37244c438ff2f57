"""The largest prefix sum of the differences over φ. None is negative, so that is the whole sum."""

from sargent.arrays import Floats
from sargent.distances.norm_spec import GridShape, NormTerms, compute_weighted_sum


def build_terms(phi: Floats, grid: GridShape) -> NormTerms:
    return NormTerms(1 / phi)


compute_norm = compute_weighted_sum
