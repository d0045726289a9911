"""Workflows: Markdown files whose sections run SQL, loads, checks, exports and mail in order."""
