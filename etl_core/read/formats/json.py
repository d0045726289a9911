"""JSON and JSON Lines. The keys are row 1, and the first record is row 2."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from etl_core.config.limits import Limits
from etl_core.errors import UnreadableFile
from etl_core.read.formats.sheet import Digits, Sheet, Unloadable, stack, transpose

STARTS = re.compile(r'\s*(?:\[\s*[{\[\]]|\{\s*["}])')
_BLANK = re.compile(r"\s*")


def read_json(text: str, limits: Limits) -> Sheet:
    try:
        records = list(_records(text))
    except json.JSONDecodeError as error:
        raise UnreadableFile(f"The JSON is broken at line {error.lineno}: {error.msg}.") from error
    except RecursionError as error:
        raise UnreadableFile(
            "The JSON is nested too deeply; it should hold flat records."
        ) from error
    if not all(isinstance(record, dict) for record in records):
        raise UnreadableFile('The JSON should hold records, such as [{"id": 1}, {"id": 2}].')
    keys = list({key: None for record in records for key in record})
    limits.allow_cells(len(keys) * len(records))
    rows = [keys, *([_flat(record.get(key)) for key in keys] for record in records)]
    return stack(None, [transpose(rows, 1)], limits)


def _records(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(
        object_pairs_hook=_record, parse_float=_number, parse_int=Digits, parse_constant=Unloadable
    )
    position = 0
    while (blank := _BLANK.match(text, position)) and blank.end() < len(text):
        value, position = decoder.raw_decode(text, blank.end())
        yield from value if isinstance(value, list) else [value]


def _record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise UnreadableFile(f'A JSON record has the key "{twice}" twice. Keep one of them.')
    return record


def _number(text: str) -> str:
    return Unloadable(text) if re.search(r"[eE][+-]?\d{4}", text) else Digits(text)


def _flat(value: Any) -> Any:
    return Unloadable(json.dumps(value)) if isinstance(value, dict | list) else value
