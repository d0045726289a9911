"""What a declared column type can hold."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from etl_core.databases.table_schema import TargetColumn

Traits = Mapping[str, Any]

HOLDS = {
    "text": ("text", "uuid"),
    "decimal": ("decimal", "integer", "float"),
    "float": ("float", "integer"),
    "datetime": ("datetime", "date"),
}
SINGLE_DIGITS = 6


def integer(bits: int, signed: bool = True) -> Traits:
    low = -(2 ** (bits - 1)) if signed else 0
    return {"kind": "integer", "low": low, "high": low + 2**bits - 1}


STANDARD: dict[str, Traits] = {
    "tinyint": integer(8),
    "smallint": integer(16),
    "mediumint": integer(24),
    "int|integer": integer(32),
    "bigint": integer(64),
    "decimal|numeric": {"kind": "decimal"},
    "double|double precision|float": {"kind": "float"},
    "real": {"kind": "float", "digits": SINGLE_DIGITS},
    "bool|boolean": {"kind": "boolean"},
    "n?(var)?char2?|character( varying)?|n?text|n?clob|bpchar|citext": {"kind": "text"},
    "uuid": {"kind": "uuid"},
    "date": {"kind": "date"},
    "datetime|timestamp( without time zone)?": {"kind": "datetime"},
    "timestamp with time zone": {"kind": "datetime", "zoned": True},
    "time( without time zone)?": {"kind": "time"},
    "interval( day to second)?": {"kind": "duration"},
}


def describe(name: str, declared: str, special: Mapping[str, Traits]) -> TargetColumn:
    """Work out what a type holds. A database's `special` names outrank the standard ones."""
    plain = re.sub(r" (character set|collate) .*| zerofill", "", declared.lower())
    numbers = [int(n) for n in re.findall(r"(?<=[(,]) ?(-?\d+) ?(?=[,)])", plain)]
    bare = re.sub(r" ?\(.*\)", "", plain)
    traits: Traits = next(
        (
            traits
            for pattern, traits in (*special.items(), *STANDARD.items())
            if re.fullmatch(pattern, plain) or re.fullmatch(pattern, bare)
        ),
        {},
    )
    kind = traits.get("kind")
    column = TargetColumn(name, declared, holds=HOLDS.get(kind, (kind,)) if kind else ())
    column = replace(column, **traits)
    if numbers and kind == "text":
        return replace(column, length=numbers[0])
    if numbers and (kind == "decimal" or (kind == "float" and len(numbers) == 2)):
        return replace(column, precision=numbers[0], scale=[*numbers, 0][1])
    if numbers and kind in ("datetime", "time", "duration"):
        return replace(column, scale=numbers[0])
    return column
