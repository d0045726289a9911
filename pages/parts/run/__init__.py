"""Parts that show a run, on any page."""
