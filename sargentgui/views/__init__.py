"""Plots and tables of the result on show."""
