"""The change set, and what all modes share over it: preview, write and undo."""
