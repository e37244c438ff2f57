"""L2: the square root of the summed squares. Its kernel is in `distances.squared_euclidean`."""

from sargent.distances.norm_spec import build_phi_terms

build_terms = build_phi_terms
