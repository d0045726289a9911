"""Many runs in order: batches of files, and workflows."""
