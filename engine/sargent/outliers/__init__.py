"""Outlier scores and the columns behind them."""
