"""The change set, and the preview, write and undo that all modes share."""
