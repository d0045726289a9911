"""The small language of conditions, filters and calculations. It works on whole columns."""
