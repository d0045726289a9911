"""Generated input files, seeded, and kept under benchmarks/data."""

import csv
import datetime as dt
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent / "data"
REGIONS = ["North", "South", "East", "West"]
MONEY = {"type": "decimal", "precision": 12, "scale": 2, "min": 0}
_WORDS = "pallet crate invoice delayed partial returned dock urgent München café weekly".split()  # noqa: SIM905
_START = dt.datetime(2024, 1, 1)


@dataclass(frozen=True)
class Shape:
    """A kind of table. Each has `id`, `quantity` and `amount`, by which loads are verified."""

    columns: dict[str, dict]
    rest: Callable[[random.Random], list]

    def rows(self, count: int, changed: bool = False, first: int = 1) -> Iterator[list]:
        """`changed` gives every hundredth row another quantity."""
        chance = random.Random(first)
        for id in range(first, first + count):
            quantity = chance.randrange(1, 100) + (changed and id % 100 == 0)
            yield [id, quantity, chance.randrange(10**6) / 100, *self.rest(chance)]


_FIRST = {"id": {"type": "integer"}, "quantity": {"type": "integer", "min": 1}, "amount": MONEY}
SHAPES = {
    "orders": Shape(
        _FIRST
        | {
            "customer": {"type": "text", "required": True, "max_length": 80},
            "region": {"type": "text", "allowed": REGIONS},
            "sku": {"type": "text", "pattern": r"SKU-\d{5}"},
            "price": MONEY,
            "rate": {"type": "float"},
            "paid": {"type": "boolean"},
            "ordered": {"type": "date", "required": True},
            "updated": {"type": "datetime"},
            "note": {"type": "text"},
        },
        lambda chance: [
            f"Customer {chance.randrange(5000)}",
            chance.choice(REGIONS),
            f"SKU-{chance.randrange(20_000):05}",
            chance.randrange(10**4) / 100,
            round(chance.random(), 6),
            chance.random() < 0.5,
            _START.date() + dt.timedelta(chance.randrange(365)),
            _START + dt.timedelta(seconds=chance.randrange(30_000_000)),
            " ".join(chance.choices(_WORDS, k=4)) if chance.random() < 0.7 else None,
        ],
    ),
    "wide": Shape(
        _FIRST | {f"m{n}": MONEY if n % 2 else {"type": "integer"} for n in range(197)},
        lambda chance: [chance.randrange(10**5) / (100 if n % 2 else 1) for n in range(197)],
    ),
    "text": Shape(
        _FIRST | {f"t{n}": {"type": "text", "max_length": 400} for n in range(9)},
        lambda chance: [" ".join(chance.choices(_WORDS, k=14)) for _ in range(9)],
    ),
}


def made(name: str, sheets: Callable[[], dict[str, Iterable[list]]]) -> Path:
    """The file of this name, written first if it is not there yet."""
    path = FOLDER / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.partial")
        (_write_csv if path.suffix == ".csv" else _write_xlsx)(partial, sheets())
        partial.rename(path)
    return path


def table(shape: str, count: int, format: str, changed: bool = False) -> Path:
    name, kind = f"{shape}-{count}{'-changed' * changed}.{format}", SHAPES[shape]
    return made(name, lambda: {"Data": headed(kind.columns, kind.rows(count, changed))})


def headed(header: Iterable, rows: Iterable[list]) -> Iterator[list]:
    yield list(header)
    yield from rows


def _write_csv(path: Path, sheets: dict[str, Iterable[list]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(*sheets.values())


def _write_xlsx(path: Path, sheets: dict[str, Iterable[list]]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(path) as book:
        codes = {dt.date: "yyyy-mm-dd", dt.datetime: "yyyy-mm-dd hh:mm:ss"}
        styles = {kind: book.add_format({"num_format": code}) for kind, code in codes.items()}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for column, value in enumerate(row):
                    if isinstance(value, tuple):  # a formula, with its result
                        sheet.write_formula(number, column, value[0], None, value[1])
                    else:
                        sheet.write(number, column, value, styles.get(type(value)))
