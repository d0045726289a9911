"""Format 2 gives each error and notice a code, and keeps a record of work that is due."""

import sqlalchemy as sa
from alembic.operations import Operations

from etl_core.ledger.schema import Id, Long

_BROADEST_CODES = {
    "FileError": "unreadable_file",
    "DefinitionMismatch": "wrong_layout",
    "TargetMismatch": "table_mismatch",
    "DataTypeMismatch": "wrong_type",
    "RuleViolation": "broken_rule",
    "DbInsertError": "refused_row",
    "LoadGuard": "guard",
}
# Format 1 told these apart only by their messages. A run's verdict depends on them.
_BY_MESSAGE = [
    ("LoadGuard", "Declined by %", "declined"),
    ("LoadGuard", "Withdrawn by %", "withdrawn"),
    ("LoadGuard", "% has changed since this plan was made%", "stale_plan"),
    ("LoadGuard", "The % was cut short%", "interrupted"),
    ("TargetMismatch", "The database cannot be reached%", "database_down"),
    ("DefinitionMismatch", "% --set%", "open_question"),
    ("RuleViolation", "% It is also in %", "duplicate"),
    ("DbInsertError", "% It is also in %", "refused_duplicate"),
]


def upgrade(operations: Operations) -> None:
    sa.Table(
        "due_work",
        sa.MetaData(),
        sa.Column("id", Id, primary_key=True),
        sa.Column("run_id", Id, nullable=False, index=True),
        sa.Column("kind", sa.String(30), nullable=False),
        sa.Column("subject", Long, nullable=False),
        sa.Column("taken_by", Id, index=True),
    ).create(operations.get_bind(), checkfirst=True)
    # Format 1 recorded a withdrawal as a decline by the sender.
    runs = sa.table("runs", sa.column("id"), sa.column("person"))
    events = sa.table("events", sa.column("run_id"), sa.column("person"), sa.column("action"))
    sender = sa.select(sa.func.lower(runs.c.person)).where(runs.c.id == events.c.run_id)
    own = sa.func.lower(events.c.person) == sender.scalar_subquery()
    operations.execute(
        events.update().where(events.c.action == "declined", own).values(action="withdrawn")
    )
    present = [
        column["name"] for column in sa.inspect(operations.get_bind()).get_columns("appends")
    ]
    for name in ("first_day", "last_day"):
        if name not in present:
            operations.add_column("appends", sa.Column(name, sa.Integer))
    for name in ("errors", "notices"):
        columns = sa.inspect(operations.get_bind()).get_columns(name)
        if all(column["name"] != "code" for column in columns):
            operations.add_column(name, sa.Column("code", sa.String(30)))
        table = sa.table(name, sa.column("type"), sa.column("message"), sa.column("code"))
        exact = (
            ((table.c.type == type) & table.c.message.like(pattern), code)
            for type, pattern, code in _BY_MESSAGE
        )
        code = sa.case(*exact, else_=sa.case(_BROADEST_CODES, value=table.c.type))
        operations.execute(table.update().values(code=code))
