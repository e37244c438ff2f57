"""Rows to pixels, and pixels back to rows."""
