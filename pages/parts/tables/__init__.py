"""The parts of the Tables page."""
