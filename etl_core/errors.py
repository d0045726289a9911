"""Exceptions. Faults in a file's data are not here: they are records, in `problems`."""


class SheetdockError(Exception):
    """Something a person can put right. The message is fit to show as it is."""


class SettingsError(SheetdockError):
    """`sheetdock.toml` or the workspace folder is wrong."""


class JobError(SheetdockError):
    """A job file is missing or wrong."""


class UsageError(SheetdockError):
    """The request makes no sense, such as an unknown run or an unknown answer."""


class AccessDenied(SheetdockError):
    """This person may not do this."""


class UnreadableFile(SheetdockError):
    """The file cannot be read at all. A run reports it as a `FileError`."""


class DatabaseUnavailable(SheetdockError):
    """The database cannot be reached. A run reports it as a `TargetMismatch`."""
