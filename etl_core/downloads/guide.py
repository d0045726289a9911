"""Helps a person to fill a template in, with drop-downs, prompts and a last sheet of notes."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from openpyxl.worksheet.datavalidation import DataValidation

from etl_core.config.jobs import Job, Table
from etl_core.downloads.explanations import HEADERS, explained, what_it_holds
from etl_core.downloads.sheet_template import (
    SheetTemplate,
    TableField,
    choices_of,
    shares_rows,
    why_not_editable,
)
from etl_core.downloads.writer import LAST_ROW, OutputSheet
from etl_core.read.formats.sheet import transpose
from etl_core.read.layout.sheets import GUIDE_SHEET
from etl_core.read.types import Column
from etl_core.read.types.boolean import Boolean
from etl_core.tabular.addresses import column_letter
from etl_core.tabular.cells import Cells
from etl_core.wording import counted

# Excel allows 255 characters in each.
_LONGEST_LIST = _LONGEST_PROMPT = 250


@dataclass
class Guide:
    job: Job
    title: str
    notes: list[str] = field(default_factory=list)
    lists: list[Cells] = field(default_factory=list)
    """Choices that are too long or too odd to be written into their drop-down."""

    def drop_down(self, column: Column, row: int, index: int) -> DataValidation | None:
        choices = choices_of(column)
        if not choices and isinstance(column, Boolean) and not (column.lookup or column.extract):
            both = filter(None, (column.true_values, column.false_values))
            choices = Cells.of_text(*map(_friendliest, both))
        if not choices:
            return None
        letter = column_letter(index)
        return DataValidation(
            "list",
            self._list_formula(choices),
            allow_blank=True,
            showErrorMessage=not isinstance(column, Boolean),
            error="Choose a value from the list.",
            sqref=f"{letter}{row}:{letter}{LAST_ROW}",
        )

    def _list_formula(self, choices: Cells) -> str:
        """Write the choices out, or put them on the guide's sheet and refer to them there."""
        words = choices.shown().to_pylist()
        plain = all(word[:1].isalnum() and word.isprintable() for word in words)
        text = ",".join(words)
        needs_escaping = any("," in word or '"' in word for word in words)
        if plain and not needs_escaping and len(text) < _LONGEST_LIST:
            return f'"{text}"'
        if choices not in self.lists:
            self.lists.append(choices)
        letter = column_letter(len(HEADERS) + 1 + self.lists.index(choices))
        return f"'{GUIDE_SHEET}'!${letter}$2:${letter}${choices.length + 1}"

    def prompts(self, template: SheetTemplate) -> Iterator[DataValidation]:
        """Yield the hints that show when a single cell, such as a title, is selected."""
        texts = {
            place.name: f"{single.header}: {what_it_holds(single.table, single.name)}"
            for place, single in template.fields("cell").items()
        }
        for total in filter(None, (table.control_total for table in template.tables)):
            texts[total.cell.replace("$", "").upper()] = f"The total of {total.column}"
        for address, text in texts.items():
            prompt = "".join(filter(str.isprintable, text))[:_LONGEST_PROMPT]
            yield DataValidation(prompt=prompt, showInputMessage=True, sqref=address)

    def explain_editing(self) -> None:
        if why := why_not_editable(self.job):
            self.notes.append(f"This workbook is for reading only. {why}")
        elif shares_rows(self.job):
            self.notes.append("This workbook loads as a whole, until someone changes its tables.")
        else:
            self.notes.append("Edit this workbook and upload it: only your edits are loaded.")
            for table in self.job.tables:
                if not table.write.edits_rows:
                    self.notes.append(f"This job only adds rows to {table.table}, and edits none.")
                if not table.write.removes_missing:
                    self.notes.append(f"A row that you delete here stays in {table.table}.")

    def explain_plain_columns(self) -> None:
        self.notes.append(
            "This workbook has plain columns, unlike the files that the job usually reads. "
            "Give each row all of its values, and upload the workbook itself, not a CSV file."
        )

    def warn_of_differing(self, differing: TableField) -> None:
        self.notes.append(
            f"The rows differ in {differing.header}, but an upload gives them one value. "
            "Keep only the rows of one, and give that value."
        )

    def warn_of_childless(self, table: Table, count: int) -> None:
        rows = counted(count, f"row of {table.table} has", f"rows of {table.table} have")
        self.notes.append(f"{rows} no lines, and so no place in this workbook.")

    def page(self) -> OutputSheet:
        texts = [self.title, self.job.description, *dict.fromkeys(self.notes)]
        top = [[text, *[None] * (len(HEADERS) - 1)] for text in (*filter(None, texts), None)]
        sheet = transpose([*top, *explained(self.job)], 1)
        for index, choices in enumerate(self.lists, len(HEADERS) + 1):
            cells = Cells.concat([Cells.of_text("Choices"), choices])
            sheet = sheet.patched(np.arange(cells.length) + 1, index, cells)
        return OutputSheet(replace(sheet, name=GUIDE_SHEET), (len(top) + 1,))


def _friendliest(spellings: tuple[str, ...]) -> str:
    """Choose the first spelling of true or false, unless the second is "yes" or "no"."""
    return spellings[1] if spellings[1:2] in (("yes",), ("no",)) else spellings[0]
