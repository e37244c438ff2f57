"""Explicit SIMD types and intrinsics for kernels."""
