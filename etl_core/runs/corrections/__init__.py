"""A corrected download completes its run's file, so that each row is in the table once."""
