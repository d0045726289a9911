"""Drafts a job from a live table: its types and sizes, and its constraints as rules."""

from etl_core.databases import Database, TableName, TableSchema, TargetColumn
from etl_core.databases.triggers import filled_by_triggers
from etl_core.drafting.draft import Draft, TableDraft, title_of
from etl_core.errors import UsageError
from etl_core.read.inference import Settings, from_target
from etl_core.wording import suggest

_MOST_DIGITS, _MOST_PLACES = 38, 18


def draft_from_table(database: Database, table: str, connection: str) -> str:
    name = TableName.parse(table)
    schema = database.catalog.table_schema(name)
    if schema is None:
        hint = suggest(name.name, database.catalog.table_names(name.schema))
        raise UsageError(f"The database has no table {table}.{hint}")
    if schema.unfit:
        raise UsageError(f"Nothing can be loaded into {table}: {schema.unfit}.")
    fillable = [column for column in schema.columns if not _why_left_out(column)]
    if not fillable:
        raise UsageError(f"{table} has no column that a file could fill.")
    by_trigger = filled_by_triggers(database, schema)
    key = _key(schema, [column for column in fillable if column.name not in by_trigger])
    mode = {"mode": "upsert", "key": key} if key else {"mode": "append"}
    draft = TableDraft({"table": str(schema.name), **mode})
    draft.remarks["mode"] = "append would reject the rows whose key exists" if key else ""
    draft.hints = [
        f"{c.name} is left out: {why}." for c in schema.columns if (why := _why_left_out(c))
    ]
    for column in fillable:
        draft.columns[column.name] = _settings(schema, column, key)
        if column.name in by_trigger:
            draft.columns[column.name].pop("required", None)
            draft.columns[column.name]["optional"] = True
            draft.column_remarks[column.name] = "without it, a trigger fills it"
        elif draft.columns[column.name].get("optional"):
            draft.column_remarks[column.name] = f"without it, the default is {column.default}"
        elif column.kind == "decimal" and not column.precision:
            draft.column_remarks[column.name] = "the table sets no size: lower the scale for money"
    job = {} if connection == "default" else {"connection": connection}
    return Draft(title_of(schema.name.name), f"the table {schema.name}", job, [draft]).text()


def _key(schema: TableSchema, columns: list[TargetColumn]) -> tuple[str, ...]:
    """Prefer a key that a file would know to one that the database makes up."""
    usable = [c for c in columns if not c.nullable or c.name in schema.primary_key]
    known = [column.name for column in usable if not column.is_generated]
    return schema.identity(known) or schema.identity([column.name for column in usable])


def _why_left_out(column: TargetColumn) -> str | None:
    if column.is_identity or column.fixed or column.computed:
        return "the database fills it"
    return None if column.holds else f"no type of a job fits {column.declared}"


def _decimal_size(column: TargetColumn) -> Settings:
    """Choose a size for a decimal that has none, or that is wider than a job allows.

    The size holds any 64-bit integer, and Excel's fractions. It is not chosen in `from_target`,
    because the stored hashes of rows depend on the sizes that `from_target` gives.
    """
    if column.kind != "decimal" or 0 < (column.precision or 0) <= _MOST_DIGITS:
        return {}
    places = max(column.scale or 0, 0) if column.precision else _MOST_PLACES
    return {"precision": _MOST_DIGITS, "scale": min(places, _MOST_PLACES)}


def _settings(schema: TableSchema, column: TargetColumn, key: tuple[str, ...]) -> Settings:
    settings, alone = from_target(column) | _decimal_size(column), (column.name,)
    is_text, in_key = settings["type"] == "text", column.name in key
    link = next((link for link in schema.references if link.columns == alone), None)
    is_unique = any(
        unique.columns == alone and not (unique.where or unique.expressions)
        for unique in schema.uniques
    )
    rules = {
        "required": not column.nullable and not in_key,
        "optional": column.default is not None and not in_key,
        "unique": is_unique and alone != key,
        "max_length": is_text and not column.labels and column.length,
        "allowed": is_text and column.labels,
        "references": link and f"{link.parent}.{link.parent_columns[0]}",
    }
    return settings | {rule: value for rule, value in rules.items() if value}
