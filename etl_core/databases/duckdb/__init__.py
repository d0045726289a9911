"""DuckDB. It reads Arrow in place, and lets one process at a time open a file."""
