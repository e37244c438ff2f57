"""Explanations of rows and equations of models."""
