"""Cells and columns in memory: addresses, Arrow arrays, display text, time zones and SQL."""
