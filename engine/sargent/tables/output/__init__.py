"""Atomic and paged output, shared by the writers."""
