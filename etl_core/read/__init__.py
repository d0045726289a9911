"""From a file to typed rows. Start at `reader`."""
