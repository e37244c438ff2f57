"""L1: the sum of the absolute differences."""

from sargent.distances.norm_spec import build_phi_terms, compute_weighted_sum

build_terms, compute_norm = build_phi_terms, compute_weighted_sum
