"""Formulas as xls and xlsb compile them, turned back into text as far as totals need it."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field

from etl_core.read.formats.formulas import is_total
from etl_core.read.formats.sheet import Merge
from etl_core.tabular.addresses import column_letter

SHARED = b"\x01"
"""Starts a formula that only points to the one which it was filled from."""
_ADD, _PLUS, _EXTENDED, _ATTRIBUTE, _INTEGER = 0x03, 0x12, 0x18, 0x19, 0x1E
_CALL, _CELL, _AREA, _FILLED_CELL, _FILLED_AREA = 0x22, 0x24, 0x25, 0x2C, 0x2D
_FUNCTIONS = {4: "SUM", 344: "SUBTOTAL"}
_SUM_OF_ONE, _SPACE_OR_VOLATILE, _THIS_ROW = 0x10, 0x41, 0x40


@dataclass(frozen=True)
class Tokens:
    """How one version of Excel lays its tokens out."""

    version: int
    """20 for Excel 2, 80 for Excel 97 and 120 for xlsb."""
    tables: Mapping[int, Merge] = field(default_factory=dict)
    """The data cells of the sheet's Excel tables, by their ids."""

    def is_total(self, code: bytes, row: int, column: int) -> bool:
        """Whether the formula of this cell adds up the rows above it."""
        try:
            text = self._text(code, row, column)
        except (struct.error, LookupError):
            return False  # it has a token, or a function, that no total has
        return text is not None and is_total(text, row, column)

    def _text(self, code: bytes, row: int, column: int) -> str | None:
        stack: list[str] = []
        at = 0
        while at < len(code):
            # An operand has three codes, which differ only in how its value is passed on.
            token, at = code[at] if code[at] < 0x20 else code[at] & 0x1F | 0x20, at + 1
            if token in (_CELL, _AREA, _FILLED_CELL, _FILLED_AREA):
                area, at = self._area(token, code, at, row, column)
                if area.top <= row <= area.bottom:
                    return None  # the usual formula, which may be in every row
                stack.append(_address(area))
            elif token == _ATTRIBUTE and code[at] & (_SUM_OF_ONE | _SPACE_OR_VOLATILE):
                if code[at] & _SUM_OF_ONE:
                    stack.append(f"SUM({stack.pop()})")
                at += 2 if self.version < 30 else 3
            elif token == _CALL:
                layout = "<BB" if self.version < 40 else "<BH"
                count, function = struct.unpack_from(layout, code, at)
                arguments = [stack.pop() for _ in range(count & 0x7F)]
                stack.append(f"{_FUNCTIONS[function]}({','.join(reversed(arguments))})")
                at += struct.calcsize(layout)
            elif token == _INTEGER:
                stack.append(str(struct.unpack_from("<H", code, at)[0]))
                at += 2
            elif token == _ADD:
                stack.append(f"{stack.pop(-2)}+{stack.pop()}")
            elif token == _EXTENDED and code[at] == 0x19:  # a column of an Excel table
                flags, table = struct.unpack_from("<HI", code, at + 3)
                if flags & _THIS_ROW:
                    return None
                stack.append(_address(self.tables[table]))
                at += 13
            elif token != _PLUS:
                return None
        return stack.pop()

    def _area(self, token: int, code: bytes, at: int, row: int, column: int) -> tuple[Merge, int]:
        corners = 2 if token in (_AREA, _FILLED_AREA) else 1
        old, new = self.version < 80, self.version > 80
        layout = f"<{corners}{'I' if new else 'H'}{corners}{'B' if old else 'H'}"
        height, width = (1 << 20, 1 << 14) if new else (1 << (14 if old else 16), 1 << 8)
        numbers = struct.unpack_from(layout, code, at)
        rows, columns = [], []
        for down, across in zip(numbers[:corners], numbers[corners:], strict=True):
            relative = (down if old else across) if token >= _FILLED_CELL else 0
            rows.append((down + (row - 1 if relative & 0x8000 else 0)) % height + 1)
            columns.append((across + (column if relative & 0x4000 else 0)) % width)
        return Merge(rows[0], columns[0], rows[-1], columns[-1]), at + struct.calcsize(layout)


def _address(area: Merge) -> str:
    return f"{column_letter(area.left)}{area.top}:{column_letter(area.right)}{area.bottom}"
