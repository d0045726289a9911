"""A run from start to finish: plan, load, undo and recovery. These own the transactions."""
