"""Settles day order and the decimal mark: once, from evidence, and never by a guess."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl_core.config.choices import Choices
from etl_core.config.jobs import Job, Table
from etl_core.read.findings import Findings
from etl_core.read.layout.gather import TableCells
from etl_core.read.types import NUMBER_TYPES, Spelling, moments, numerals
from etl_core.tabular.arrays import Mask, matches, may_hold, to_mask

_LABELS = {
    "dmy": "Day first",
    "mdy": "Month first",
    ".": "A point marks decimals",
    ",": "A comma marks decimals",
}
_ORDERS, _MARKS = ("dmy", "mdy"), (".", ",")


@dataclass(frozen=True)
class Evidence:
    """The cells of one column that can be read only one way, only the other, and either way."""

    one: Mask
    other: Mask
    open: Mask

    @property
    def lead(self) -> int:
        return int(self.one.sum()) - int(self.other.sum())

    @property
    def telling(self) -> Mask:
        return self.one | self.other


def order_evidence(text: pa.Array) -> Evidence:
    numeric = to_mask(pc.invert(pc.ascii_is_decimal(pc.utf8_slice_codeunits(text, 0, 3))))
    masks = np.zeros((3, len(text)), dtype=bool)
    if numeric.any():
        encoded = text.filter(numeric).dictionary_encode()
        masks[:, numeric] = np.array(moments.order_evidence(encoded.dictionary))[
            :, encoded.indices.to_numpy()
        ]
    return Evidence(*masks)


def mark_evidence(text: pa.Array) -> Evidence:
    # The plainest evidence, such as 12.5, needs no grammar.
    point = matches(text, r"-?\d+\.(?:\d\d?|\d{4,})")
    comma, either = np.zeros(len(text), dtype=bool), np.zeros(len(text), dtype=bool)
    rest = ~point & to_mask(pc.match_substring_regex(text, "[.,]"))
    if rest.any():
        first, second = (numerals.readable_with(text.filter(rest), mark) for mark in (".", ","))
        point[rest], comma[rest], either[rest] = first & ~second, second & ~first, first & second
    return Evidence(point, comma, either)


def is_usual(text: pa.Array, column_type: str) -> Mask:
    """With no evidence, 1.234 is a fraction where one may be, and 1,234 is a whole number."""
    return to_mask(pc.match_substring(text, "," if column_type == "integer" else "."))


@dataclass
class SpellingResolver:
    job: Job
    table: Table
    choices: Choices
    gathered: TableCells
    findings: Findings

    def spellings(self) -> dict[str, Spelling]:
        """Halts, with a question, where the cells leave something open."""
        orders, marks = self._date_orders(), self._decimal_marks()
        return {
            name: Spelling(orders.get(name, "dmy"), marks.get(name, "."), self.job.timezone)
            for name in self.gathered.cells
        }

    def _texts(self, *types: str) -> dict[str, pa.Array]:
        columns = self.table.columns
        return {
            name: cells.kinds["text"]
            for name, cells in self.gathered.cells.items()
            if columns[name].type in types and "text" in cells.kinds and not columns[name].lookup
        }

    def _given(self, setting: str, name: str) -> Any:
        return (
            getattr(self.table.columns[name], setting)
            or self.choices.answer(setting, self.table.table, name)
            or getattr(self.table, setting)
            or getattr(self.job, setting)
        )

    def _date_orders(self) -> dict[str, Any]:
        orders = {}
        for name, text in self._texts("date", "datetime").items():
            if given := self._given("date_order", name):
                orders[name] = given
            elif not getattr(self.table.columns[name], "format", None):
                evidence = order_evidence(text)
                orders[name] = _ORDERS[evidence.lead < 0]
                if not evidence.lead:
                    scope = f"{self.table.table}.{name}"
                    self._ask("date_order", scope, name, evidence, _ORDERS)
        return orders

    def _decimal_marks(self) -> dict[str, Any]:
        texts = self._texts(*NUMBER_TYPES)
        marks = {name: given for name in texts if (given := self._given("decimal_mark", name))}
        texts = {name: text for name, text in texts.items() if name not in marks}
        # A value from the job or from a person says nothing about how the file is written.
        for name in [name for name in texts if self._is_from_outside(name)]:
            if lead := mark_evidence(texts[name][:1]).lead:
                marks[name] = _MARKS[lead < 0]
                del texts[name]
        if not self.gathered.semicolons and all(map(self._is_plain, texts.items())):
            return marks
        found = {name: mark_evidence(text) for name, text in texts.items()}
        lead = sum(evidence.lead for evidence in found.values())
        tied = any(evidence.telling.any() for evidence in found.values())
        for name, evidence in found.items() if not lead else ():
            if not (tied or self.gathered.semicolons) and evidence.open.any():
                unusual = evidence.open & ~is_usual(texts[name], self.table.columns[name].type)
                evidence = Evidence(evidence.one, evidence.other, unusual)
            if self._ask("decimal_mark", self.table.table, name, evidence, _MARKS):
                break
        return dict.fromkeys(found, _MARKS[lead < 0]) | marks

    def _is_from_outside(self, name: str) -> bool:
        source = self.table.columns[name].source
        return source is not None and source.kind in ("value", "ask")

    def _is_plain(self, column: tuple[str, pa.Array]) -> bool:
        """It has nothing that speaks for a decimal comma, and nothing to ask about."""
        name, text = column
        most_points = 0 if self.table.columns[name].type == "integer" else 1
        return (
            not may_hold(text, ",") and pc.max(pc.count_substring(text, ".")).as_py() <= most_points
        )

    def _ask(
        self, setting: str, scope: str, name: str, evidence: Evidence, options: tuple[str, str]
    ) -> bool:
        doubtful = evidence.open if evidence.open.any() else evidence.telling
        if not doubtful.any():
            return False
        at = np.flatnonzero(doubtful)[:1]
        text = self.gathered.cells[name].kinds["text"][int(at[0])].as_py()
        readings = {option: _reading(text, setting, option) for option in options}
        if evidence.open.any():
            doubt = f"could be {' or '.join(readings.values())}"
        else:
            doubt = "is written one way, and as many other cells the other way"
        sheet, letter, row = (part[0].as_py() for part in self.gathered.rows.cells(at, name))
        brief = f'{self.gathered.rows.addresses(at, name)[0]} ({name}): "{text}" {doubt}.'
        advice = f'set {setting} to "{options[0]}" or "{options[1]}", in the job or with --set'
        self.findings.halt(
            "open_question",
            f"{brief} Say which: {advice}.",
            brief=brief,
            sheet=sheet,
            row=row,
            column=letter,
            expected=setting,
            received=text,
            field=name,
        )
        labels = {option: f"{_LABELS[option]}: {reading}" for option, reading in readings.items()}
        self.findings.ask(
            f"{setting}.{scope}", f'In {self.table.header(name)}, what does "{text}" mean?', labels
        )
        return True


def _reading(text: str, setting: str, option: Any) -> str:
    one = pa.array([text])
    if setting == "decimal_mark":
        return str(numerals.canonical(one, option).values[0].as_py() or "not a number")
    moment = moments.parse(one, Spelling(option), None).values[0].as_py()
    return f"{moment.day} {moment:%B %Y}" if moment else "not a date"
