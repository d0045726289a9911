"""The xlsx reader gives the same cells however the XML is spelt."""

import datetime as dt
import random
import re
import zipfile
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import openpyxl
import pytest
import xlsxwriter

from etl_core.errors import UnreadableFile
from etl_core.read.formats import Limits, open_book, xlsx_pieces
from etl_core.read.formats.book import NamedRange
from etl_core.read.formats.sheet import Merge, Style
from etl_core.read.formats.xlsx_rewriter import Rewriter
from etl_core.tabular.addresses import full_address, split_address
from tests.dock import messages
from tests.read.formats.test_workbooks import rewrite

SHEET, STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
RAISED = '<r><rPr><vertAlign val="superscript"/></rPr><t>&#50;</t></r>'
WORDS = [
    "a",
    " b ",
    "<row>",
    "</row>",
    "R&D",
    "&amp;",
    "北京",
    "😀",
    "\n",
    "\r",
    "_x0041_",
    '"',
    "7",
]


def read(path):
    book = open_book(path, Limits())
    return book.read(list(book.visible))[0]


def values(sheet):
    return {
        full_address(None, row, index): value
        for index, cells in sheet.columns.items()
        for array in cells.kinds.values()
        for row, value in zip(sheet.row.tolist(), array.to_pylist(), strict=True)
        if value is not None
    }


def with_rows(dock, rows):
    def change(xml):
        head, _, tail = re.split("</?sheetData>", xml)
        return f"{head}<sheetData>{rows}</sheetData>{tail}"

    return rewrite(dock.xlsx([["shared"]]), change)


def generate(path, chance, inline):
    """Write a workbook of every kind of cell, and return its values and its bold cells."""
    makers = [
        lambda: "".join(chance.choices(WORDS, k=3)),
        lambda: chance.randrange(-(10**9), 10**9) / 100,
        lambda: chance.random() < 0.5,
        lambda: dt.date(1900, 1, 1) + dt.timedelta(chance.randrange(1, 50_000)),
        lambda: dt.datetime(2024, 1, 1, 0, 0, 1) + dt.timedelta(minutes=chance.randrange(10**6)),
    ]
    written, bold = {}, set()
    options = {"constant_memory": inline, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(path, options) as book:
        sheet, heavy = book.add_worksheet(), book.add_format({"bold": True})
        raised = book.add_format({"font_script": 1})
        for row in sorted({*range(1, 30), *chance.sample(range(1, 1 << 20), 5)}):
            for column in sorted(chance.sample([*range(6), 25, 26, 701, 702, 16383], 7)):
                at = full_address(None, row, column)
                written[at] = value = chance.choice(makers)()
                if isinstance(value, float) and chance.random() < 0.3:
                    sheet.write_formula(at, '=IF(A1<2,"&",1)', heavy, value)
                    bold.add(at)
                elif isinstance(value, str) and chance.random() < 0.2:
                    sheet.write_rich_string(at, "plain ", heavy, "& bold", raised, "(1&a)", "2")
                    written[at] = "plain & bold⁽¹&ᵃ⁾2"
                else:
                    sheet.write(at, value)
        sheet.set_row(row - 1, options={"hidden": True, "level": 2})
    return written, bold, row


def respelt(xml, chance):
    """Spell the same XML in another way, with anything from rare oddities to constant ones."""
    rate, prefix = chance.choice([0, 0.003, 0.03, 0.5]), chance.choice(["", "x:"])
    implied, place = chance.choice([0, 0.5, 1]), [0, -1]

    def odd(*spellings):
        return chance.choice(spellings[1:]) if chance.random() < rate else spellings[0]

    def text(value):
        return "".join(
            odd(
                escape(c),
                f"&#{ord(c)};",
                f"&#x{ord(c):x};",
                f"<![CDATA[{c}]]>",
                f"<!---->{escape(c)}",
            )
            for c in value or ""
        )

    def spell(element):
        name = element.tag.rpartition("}")[2]
        pairs = {re.sub("{.*}", "xml:", key): value for key, value in element.items()}
        if name in ("row", "c") and "r" in pairs:
            at = [int(pairs["r"]), -1] if name == "row" else list(split_address(pairs["r"]))
            follows = at == ([place[0] + 1, -1] if name == "row" else [place[0], place[1] + 1])
            place[:] = at
            if follows and chance.random() < implied:
                del pairs["r"]
        given = [odd(f' {k}="{v}"', f" {k}='{v}'", f'\n{k} = "{v}"') for k, v in pairs.items()]
        attributes = "".join(odd(given, given[::-1], given[:1] + given[:0:-1]))
        decoy = f'<{prefix}row r="1"><{prefix}c><{prefix}v>1</{prefix}v></{prefix}c></{prefix}row>'
        gap = odd("", "\r\n  ", f"<!--{decoy * 40}-->", f"<?note {decoy}?>", f"<![CDATA[{decoy}]]>")
        inner = text(element.text) + "".join(map(spell, element))
        return f"{gap}<{prefix}{name}{attributes}>{inner}</{prefix}{name}{odd('', ' ')}>"

    root = ElementTree.fromstring(xml)
    space, name = root.tag[1:].split("}")
    declared = f'xmlns{":x" if prefix else ""}="{space}"'
    body = f"<{prefix}{name} {declared}>{''.join(map(spell, root))}</{prefix}{name}>"
    encoding = chance.choice(["utf-8"] * 4 + ["utf-16"])
    return f'<?xml version="1.0" encoding="{encoding}"?>{body}'.encode(encoding)


@pytest.mark.parametrize("seed", range(24))
def test_any_spelling_of_a_workbook_gives_what_was_written(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(xlsx_pieces, "_PIECE_BYTES", chance.choice([700, 3000, 1 << 20]))
    written, bold, last = generate(tmp_path / "a.xlsx", chance, inline=seed % 2)
    with zipfile.ZipFile(tmp_path / "a.xlsx") as old, zipfile.ZipFile(tmp_path / "b", "w") as new:
        for name in old.namelist():
            xml = old.read(name)
            new.writestr(name, respelt(xml, chance) if name in (SHEET, STRINGS) else xml)
    sheet = read(tmp_path / "b")
    assert values(sheet) == written
    assert (sheet.hidden.tolist(), sheet.outline) == ([last], {last: 2})
    assert bold == {
        full_address(None, row, index)
        for index in sheet.columns
        for row in sheet.row[sheet.styled(index, lambda style: style.bold)]
    }


@pytest.mark.parametrize(
    "writer", ["shared", "inline", "openpyxl", "prefixed", "reordered", "quoted"]
)
def test_the_usual_writers_need_no_rewriting(tmp_path, monkeypatch, writer):
    def start(self, tag, attributes, start=Rewriter._start):
        parsed.add(tag.removeprefix("x:"))
        start(self, tag, attributes)

    def prefixed(xml):
        xml = re.sub(r"<(/?)(?=\w)", r"<\1x:", xml)
        return re.sub(r' r="\w+"', "", xml).replace("xmlns=", "xmlns:x=")

    parsed, path = set(), tmp_path / "a.xlsx"
    written = generate(path, random.Random(1), inline=writer == "inline")[0]
    if writer == "openpyxl":
        openpyxl.load_workbook(path).save(path)
    if writer == "prefixed":
        rewrite(path, prefixed)
    if writer == "reordered":
        rewrite(path, lambda xml: xml.replace("<row ", '<row ht="9" '))
    if writer == "quoted":
        rewrite(path, lambda xml: re.sub(r'<c r="(\w+)"([^>]*)>', r"<c\2 r='\1'>", xml))
    monkeypatch.setattr(xlsx_pieces, "_PIECE_BYTES", 3000)
    monkeypatch.setattr(Rewriter, "_start", start)
    assert len(values(read(path))) == len(written)
    assert parsed & {"sheetData", "row", "si"} == {"sheetData"}


@pytest.mark.parametrize("gap", ["", "<!---->", "<?a?>"], ids=["regular", "canonical", "rewritten"])
@pytest.mark.parametrize(
    "cell, value",
    [
        ('t="d"><v>2024-01-31</v>', dt.date(2024, 1, 31)),
        ('t="d"><v>14:29:59.99999999999680</v>', dt.time(14, 30)),
        ('t="d"><v>1850-01-31T14:30:00.25</v>', dt.datetime(1850, 1, 31, 14, 30, 0, 250_000)),
        ('t="d"><v>2024-01-31T14:30:00+02:00</v>', "2024-01-31T14:30:00+02:00"),
        ('t="b"><v>true</v>', True),
        ('t="n"><v> 1&#50; </v>', 12),
        ('t="n"><v>1,5</v>', "1,5"),
        ('t="s"><v/>', None),
        ('t="e"><v>#REF!</v>', "#REF!"),
        ('t="str"><v>a\r\nb_x000D__xD83D__xDE00__xD83D_</v>', "a\nb\r😀_xD83D_"),
        ('t="inlineStr"><v>0</v><is><t>a</t></is>', "a"),
        ('t="inlineStr"><is><t>課</t><rPh sb="0" eb="1"><t>カ</t></rPh></is>', "課"),
        ('t="inlineStr"><is><rPh sb="0" eb="1"><t>カ</t></rPh></is>', None),
        (f's="0"><is><t>1</t>{RAISED}<t>3</t></is>', "1²3"),
        (f's="0"><is>{RAISED}<r><t> </t></r></is>', "2 "),
        (f's="0"><is><t>CO</t>{RAISED.replace("super", "sub")}</is>', "CO2"),
        ('s="99"><v>5</v>', 5),
    ],
)
def test_a_cell(dock, cell, value, gap):
    sheet = read(with_rows(dock, f'<row r="1">{gap}<c r="A1" {cell}</c></row>'))
    assert values(sheet).get("A1") == value


def test_rows_out_of_order_are_put_in_order(dock):
    rows = '<row r="3"><c><v>3</v></c></row><row r="1"><c r="B2"><v>2</v></c></row>'
    sheet = read(with_rows(dock, rows))
    assert (sheet.row.tolist(), values(sheet)) == ([2, 3], {"A3": 3, "B2": 2})


@pytest.mark.parametrize(
    "rows",
    [
        '<row><c t="s"><v>1</v></c></row>',
        '<row><c t="s"><v>-1</v></c></row>',
        '<row><c t="s"><v>x</v></c></row>',
        '<row><c t="what"><v>1</v></c></row>',
        '<row><c r="A0"><v>1</v></c></row>',
        "<row><c><v>1</v><v>2</v></c></row>",
        "<c><v>1</v></c>",
    ],
)
def test_a_cell_that_could_only_be_guessed_is_damage(dock, rows):
    with pytest.raises(UnreadableFile, match="damaged"):
        read(with_rows(dock, rows))


def test_a_wrong_checksum_is_damage(tmp_path, dock):
    with zipfile.ZipFile(dock.xlsx([[1234]])) as old, zipfile.ZipFile(tmp_path / "b", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))
    (tmp_path / "b").write_bytes((tmp_path / "b").read_bytes().replace(b">1234<", b">1235<"))
    with pytest.raises(UnreadableFile, match="damaged"):
        read(tmp_path / "b")


def test_styles_tables_and_names(dock):
    def edit(book, sheet):
        look = {"indent": 2, "bold": True, "font_strikeout": True, "num_format": "0.0%"}
        sheet.write("A1", 1, book.add_format(look))
        sheet.add_table("C2:D5", {"name": "Stock", "total_row": True})
        book.add_worksheet("It's")
        book.define_name("Rates", "='It''s'!$B:$C")
        book.define_name("Tax", "=0.2")
        book.define_name("Levy", "='It''s'!Tax")

    book = open_book(dock.xlsx([], edit), Limits())
    sheet = book.read([next(iter(book.visible))])[0]
    assert sheet.styles[sheet.style_ids[0][0]] == Style(2, True, True, "0.0%")
    assert book.tables == (NamedRange("Stock", sheet.name, Merge(2, 2, 5, 3), 1, 1),)
    assert book.defined_names == (NamedRange("Rates", "It's", Merge(1, 1, 1 << 20, 2)),)


def test_a_struck_row_loads_with_a_notice(dock):
    def strike(book, sheet):
        struck = book.add_format({"font_strikeout": True})
        sheet.write_row("A3", [2, "b"], struck)
        sheet.write_blank("B4", None, struck)

    dock.job({"id": "integer", "v": "text"}, create=True)
    report = dock.load(dock.xlsx([["id", "v"], [1, "a"], [], [3]], strike))
    assert "row 3 is struck through" in messages(report.notices)
    assert dock.rows() == [(1, "a"), (2, "b"), (3, None)]


@pytest.mark.parametrize("gap", ["", "<!---->", "<?a?>"], ids=["regular", "canonical", "rewritten"])
@pytest.mark.parametrize("inline", [False, True])
def test_a_partly_struck_cell_counts_as_struck(tmp_path, inline, gap):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"constant_memory": inline}) as book:
        sheet, struck = book.add_worksheet(), book.add_format({"font_strikeout": True})
        sheet.write("A1", 0)
        sheet.write_rich_string("A2", struck, "10", " 8", book.add_format({"bold": True}))
        sheet.write_rich_string("A3", "8", struck, " ")
    sheet = read(rewrite(tmp_path / "a.xlsx", lambda xml: xml.replace("</c>", f"</c>{gap}")))
    looks = [sheet.styles[id] for id in sheet.style_ids[0]]
    assert looks == [Style(), Style(bold=True, struck=True), Style()]


def test_inline_text_is_text_whatever_its_cell_claims(dock):
    row = '<row><c><is><t>007</t></is></c><c t="s"><is><t>0</t></is></c></row>'
    assert values(read(with_rows(dock, row))) == {"A1": "007", "B1": "0"}


@pytest.mark.parametrize(
    "cell", ["<c>5</c>", '<c t="inlineStr"><is>a</is></c>', "<other><c><v>5</v></c></other>"]
)
def test_a_value_out_of_place_is_not_passed_over(dock, cell):
    with pytest.raises(UnreadableFile, match="damaged"):
        read(with_rows(dock, f"<row>{cell}</row>"))
