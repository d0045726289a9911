"""What a run produces: typed rows, problems and the report."""
