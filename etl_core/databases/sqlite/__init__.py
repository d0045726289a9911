"""SQLite. A declared type is only a hint, and dates and times are stored as ISO text."""
