"""A report's outcome in an analyst's words."""

from collections.abc import Sequence

from etl_core.results.codes import TYPES, Code, ProblemType
from etl_core.results.details import Counts, Details, total
from etl_core.results.problems import Problems
from etl_core.results.set_aside import list_places
from etl_core.results.status import LOADED, Status
from etl_core.wording import counted, listed

# Why nothing was written. An ending outranks whatever else is wrong with the file.
_ENDINGS: dict[Code, str] = {
    "voided": "this plan was left for another file or job",
    "stale_plan": "things have changed since this plan was made",
    "outdated_copy": "this copy of the file is out of date",
    "others_part": "the file has rows that are not yours to load",
    "closed_period": "a closed period would change",
    "interrupted": "the run was cut short",
    "database_down": "the database cannot be reached",
    "database_busy": "the database is busy",
    "disk_full": "a disk is full",
    "confirmed_already": "this plan is no longer open",
    "file_not_taken": "the file could not be taken",
    "slow_pattern": "a pattern in the job takes too long",
    "broken_schema": "the job's pandera schema cannot be used",
}
_MISMATCHES: dict[ProblemType, str] = {
    "FileError": "the file cannot be read",
    "DefinitionMismatch": "the file does not match the job",
    "TargetMismatch": "the job does not fit the database",
}


def verdict(status: Status, tables: Sequence[Counts], errors: Problems, details: Details) -> str:
    """Give the outcome in one plain sentence, then the caution and the count of warnings."""
    sentences = [_outcome(status, tables, errors, details), caution(status, details)]
    if (count := details.warning_count) and status != "undone":
        sentences.append(f"There {'is' if count == 1 else 'are'} {counted(count, 'warning')}.")
    return " ".join(filter(None, sentences))


def caution(status: Status, details: Details) -> str | None:
    """Say where a load passes over what may well be data, or takes what may be none."""
    if status not in ("ready", "awaiting_approval", *LOADED):
        return None
    sentences = []
    if areas := details.unexplained:
        places, verb = list_places(areas), "were not" if status in LOADED else "will not be"
        sentences += [f"The values in {places} {verb} loaded: the job has no place for them."]
    if details.has_doubtful_rows:
        sentences += ["Some rows may be totals or balances, and not real data."]
    return " ".join(sentences) or None


def action(tables: Sequence[Counts]) -> str:
    """Say what confirming does, such as "Load 98 rows into orders, leave out 2"."""
    return _changes(tables, "load", "update", "delete", "leave out", "change")


def _changes(
    tables: Sequence[Counts], load: str, update: str, delete: str, leave: str, change: str
) -> str:
    """List the kinds of change that touch a row. The first of them also names the tables."""
    names = listed([counts.table for counts in tables])
    verbs = {"inserted": (load, "into"), "updated": (update, "in"), "deleted": (delete, "from")}
    parts: list[str] = []
    for kind, (verb, place) in verbs.items():
        if count := total(tables, kind):
            rows = f"{count:,}" if parts else f"{counted(count, 'row')} {place} {names}"
            parts.append(f"{verb} {rows}")
    parts = parts or [f"{change} nothing in {names}"]
    if rejected := total(tables, "rejected"):
        parts.append(f"{leave} {rejected:,}")
    sentence = ", ".join(parts)
    return sentence[0].upper() + sentence[1:]


def _outcome(status: Status, tables: Sequence[Counts], errors: Problems, details: Details) -> str:
    match status:
        case "ready":
            return _what_would_load(tables, details)
        case "succeeded" | "completed_with_errors":
            return _changes(tables, "loaded", "updated", "deleted", "left out", "changed") + "."
        case "halted" if refusals := errors.with_code("declined", "withdrawn"):
            return f"{refusals[0].message.partition(': ')[0]}, so nothing was written."
        case "halted" | "failed":
            return f"Nothing was written, because {_obstacle(status, tables, errors, details)}."
        case "awaiting_approval":
            return "Nothing is written until another person approves this load."
        case "undone":
            return "This load was undone."
    return "This run is still at work."


def _what_would_load(tables: Sequence[Counts], details: Details) -> str:
    changed = total(tables, "inserted", "updated", "deleted")
    if rejected := total(tables, "rejected"):
        left_out = f"{rejected:,} with errors would be left out"
        if total(tables, "unchanged"):
            return f"{counted(changed, 'row')} would change, and {left_out}."
        good = total(tables, "inserted", "updated")
        return f"{counted(good, 'row')} can be loaded, and {left_out}."
    if not changed:
        return "The file has no errors, and loading it would change nothing."
    if details.unexplained:
        return "Only part of the file is ready to load."
    return "The file has no errors and is ready to load."


def _obstacle(status: Status, tables: Sequence[Counts], errors: Problems, details: Details) -> str:
    codes = errors.codes
    if ending := next((words for code, words in _ENDINGS.items() if code in codes), None):
        return ending
    if details.is_undo or "undo_refused" in codes:
        return f"the {'' if details.is_undo else 'earlier '}load cannot be undone"
    if status == "failed":
        refused = errors.of_type("DbInsertError")
        return "the database refused the load" if refused else "the run was cut short"
    choosable = all(question.choices for question in details.questions)
    asked = ("open_question", "unreadable_file") if details.questions else ("open_question",)
    types = {TYPES[code] for code in codes if not (choosable and code in asked)}
    if mismatches := [words for type, words in _MISMATCHES.items() if type in types]:
        return listed(mismatches)
    if details.questions:
        return "the file can be read in more than one way"
    if (rejected := total(tables, "rejected")) and not details.forceable:
        return f"{counted(rejected, 'row has', 'rows have')} errors"
    if "broken_rule" in codes and not details.forceable:
        return "the file as a whole breaks a rule"
    return "a safety check stopped the load"
