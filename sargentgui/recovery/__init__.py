"""Autosaving unsaved work, and restoring it after the process was killed."""
