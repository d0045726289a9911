"""First drafts of job files, from a sample file or a live table, and their JSON Schema."""
