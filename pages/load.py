"""Pick a job, drop a file, read the verdict, confirm."""

from pages.parts.setup import set_up

workspace = set_up("Load")
