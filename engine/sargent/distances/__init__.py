"""φ, the norms and their compiled kernels."""
