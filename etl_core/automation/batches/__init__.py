"""Many files through one job. They are read side by side, then loaded one by one, in order."""
