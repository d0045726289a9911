"""Finds a table on its sheets: the header, the columns and the data rows."""
