"""Stage 3, and the parts of stages 4 and 5 that look for faults with the database at hand."""
