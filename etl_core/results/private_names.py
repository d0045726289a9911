"""The names of what `Rows` carries beside a job's columns. No job's name can start like them."""

MAY_GO = "\0may go"
"""Among `faulty`, the rows with an error that may be gone once it is mended."""
HELD_BACK = "\0held back"
"""Among `faulty`, the rows that are left out only for what their formula's window takes in."""
UNCOUNTED = "\0uncounted"
"""Among `faulty`, the rejected rows, which no sum or count that is loaded may include."""


def instants_of(column: str) -> str:
    """The private column beside a datetime column, for the values that had an offset."""
    return f"\0instants of {column}"


def names_of(column: str) -> str:
    """The private column beside a lookup column, for the names that the file gave."""
    return f"\0names of {column}"


def part_of(column: str, part: str) -> str:
    """The private column beside a lookup column, for the values that one part was matched with."""
    return f"\0{part}\0for {column}"


def pending_of(column: str) -> str:
    """The private column beside a lookup column: true where the parent's id does not exist yet."""
    return f"\0pending {column}"


def suspect_of(column: str) -> str:
    """Among `faulty`, the cells that a failed check has read. Any of them may be the wrong one."""
    return f"\0suspect {column}"


def untouched_of(column: str) -> str:
    """The private column beside a column of an edited download: true where the cell stays."""
    return f"\0untouched {column}"
