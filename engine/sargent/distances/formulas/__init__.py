"""One module for each distance in `options.DISTANCES`, which defines:

- ``build_terms(phi, grid) -> NormTerms``: the constants of its kernel. φ is all ones for a distance that has none.
- ``compute_norm(magnitudes, column_count, norm)``: an inlined kernel from a tile of absolute differences to their
  norms. It may overwrite the tile. The Euclidean distance has a faster path instead.

The formula must be a norm, and at most L1 times its first weight: the Hamerly and rounding bounds rely on that.
A file whose kernels only formulas call belongs in this package, so that `compute.jit` checksums it.
"""
