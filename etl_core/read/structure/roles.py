"""What a cell is to a load, and why one that is not loaded is set aside."""

from enum import IntEnum


class Role(IntEnum):
    """Where two tables of a job see one cell differently, the later role here stands."""

    OUTSIDE = 0
    NOT_CHOSEN = 1
    OTHER_TABLE = 2
    TITLE = 3
    NO_HEADER = 4
    UNKNOWN_COLUMN = 5
    IGNORED_COLUMN = 6
    TOTAL_COLUMN = 7
    NO_VALUE = 8
    NOTE = 9
    UNITS = 10
    HEADER_AGAIN = 11
    SKIPPED = 12
    CUT_OFF = 13
    OMITTED = 14
    GROUP_NAME = 15
    BALANCE = 16
    TOTAL = 17
    SECTION = 18
    HEADER = 19
    CONTINUED = 20
    DATA = 21


REASONS = {
    Role.OUTSIDE: "outside the table",
    Role.NOT_CHOSEN: "outside the part of the sheet that the job chooses",
    Role.OTHER_TABLE: "another table",
    Role.TITLE: "above the table's header",
    Role.NO_HEADER: "in a column with no header",
    Role.UNKNOWN_COLUMN: "in a column that the job does not have",
    Role.IGNORED_COLUMN: "in a column that the job ignores",
    Role.TOTAL_COLUMN: "a total of other columns",
    Role.NO_VALUE: "empty in all of the job's columns",
    Role.NOTE: "a note",
    Role.UNITS: "units, codes or column numbers under the header",
    Role.HEADER_AGAIN: "a repeat of the header",
    Role.SKIPPED: "left out by the job",
    Role.CUT_OFF: "like the table's rows, but below where the job ends it",
    Role.OMITTED: "left out by hand",
    Role.GROUP_NAME: "the name of a group of rows, which needs a column from section_path",
    Role.BALANCE: "a balance or the like, and no entry",
    Role.TOTAL: "a total of other rows",
    Role.SECTION: "the heading of a section",
}
"""Why the cells of each role are set aside. The other roles are read."""

UNEXPLAINED = (
    Role.OUTSIDE,
    Role.OTHER_TABLE,
    Role.NO_HEADER,
    Role.UNKNOWN_COLUMN,
    Role.CUT_OFF,
    Role.GROUP_NAME,
)
"""The roles of cells that may well be data, which the job does not mention."""

READ_AS_DATA = (Role.DATA, Role.OMITTED)
"""The roles of the rows that load, or would if a person had not left them out."""


class Doubt(IntEnum):
    """Why a row that loads may be no record."""

    WRONG_TOTAL = 1
    PARTLY_SUMMED = 2
    SUMMARY = 3
    UNMARKED_SUM = 4
    BALANCE = 5
    WORDED = 6


DOUBTS = {
    Doubt.WRONG_TOTAL: "labelled as a total, but read as data: the numbers do not add up",
    Doubt.PARTLY_SUMMED: "read as data: only some of the numbers are sums of other rows",
    Doubt.SUMMARY: "read as data, but may be a summary of other rows",
    Doubt.UNMARKED_SUM: "read as data, but may count twice: the rows next to each give its amount",
    Doubt.BALANCE: "read as data, but may be an opening or closing balance",
    Doubt.WORDED: "read as data, but the label suggests a total",
}
