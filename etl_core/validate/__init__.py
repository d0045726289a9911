"""Finds the rows and loads that must not be written. Start at `validate_table`."""
