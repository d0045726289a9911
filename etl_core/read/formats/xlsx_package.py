"""The parts of an xlsx file, and a plain copy of it for calamine to read."""

import posixpath
import re
import shutil
from dataclasses import dataclass
from html import unescape
from typing import IO
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, ZipFile

from isal import isal_zlib

from etl_core.read.formats.number_formats import padding
from etl_core.read.formats.sheet import Merge
from etl_core.tabular.addresses import split_address

_TRUE = ("1", "true")
_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_BUILT_IN_DATES = {"14", "15", "16", "17", "22"}


@dataclass(frozen=True)
class WorkbookIndex:
    sheets: dict[str, str]
    """The part that holds each worksheet."""
    hidden: frozenset[str]
    shared: dict[str, str]
    """The parts that every sheet needs, by calamine's name for them."""
    date1904: bool
    recalculates: bool
    """The writer did not calculate its formulas, and asks Excel to."""
    padded_styles: dict[int, list[str]]
    date_styles: frozenset[int]
    tables: dict[str, tuple[str, Merge]]
    """The sheet and the data cells of each Excel table, by its name in capitals."""


def read_package(archive: ZipFile) -> WorkbookIndex:
    names = {name.lower().replace("\\", "/").lstrip("/"): name for name in archive.namelist()}

    def xml(part: str) -> ElementTree.Element:
        return ElementTree.fromstring(archive.read(names[part.lower()]).lstrip())

    def related(part: str) -> dict[str, tuple[str, str]]:
        folder, name = posixpath.split(part)
        links_part = posixpath.join(folder, "_rels", f"{name}.rels")
        return {
            link.attrib["Id"]: (
                link.attrib["Type"].rsplit("/", 1)[-1],
                posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/"),
            )
            for link in (xml(links_part) if links_part.lower() in names else ())
        }

    main = dict(related("").values())["officeDocument"]
    workbook, links = xml(main), related(main)
    sheets, hidden = {}, set()
    tables: dict[str, tuple[str, Merge]] = {}
    has_tables = any("table" in name for name in names)
    for sheet in workbook.iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
        kind, part = links.get(link, ("", ""))
        if kind == "worksheet":
            sheets[sheet.attrib["name"]] = names[part.lower()]
            if sheet.get("state", "visible") != "visible":
                hidden.add(sheet.attrib["name"])
            for kind, target in related(part).values() if has_tables else ():
                if kind == "table" and target.lower() in names:
                    tables |= _table(sheet.attrib["name"], xml(target))
    parts = dict(links.values())
    shared = {
        f"xl/{kind}.xml": names[part]
        for kind in ("styles", "sharedStrings")
        if (part := parts.get(kind, f"xl/{kind}.xml").lower()) in names
    }
    styles = shared.get("xl/styles.xml")
    formats = _formats(ElementTree.fromstring(archive.read(styles).lstrip())) if styles else []
    return WorkbookIndex(
        sheets,
        frozenset(hidden),
        shared,
        date1904=any(e.get("date1904") in _TRUE for e in workbook.iterfind("{*}workbookPr")),
        recalculates=any(e.get("fullCalcOnLoad") in _TRUE for e in workbook.iterfind("{*}calcPr")),
        padded_styles={i: tokens for i, code in enumerate(formats) if (tokens := padding(code))},
        date_styles=frozenset(i for i, code in enumerate(formats) if "yy" in code.lower()),
        tables=tables,
    )


def _table(sheet: str, table: ElementTree.Element) -> dict[str, tuple[str, Merge]]:
    corners = table.attrib["ref"].split(":")
    (top, left), (bottom, right) = split_address(corners[0]), split_address(corners[-1])
    cells = Merge(top, left, bottom - int(table.get("totalsRowCount", 0)), right)
    return {table.get("displayName", "").upper(): (sheet, cells)}


def _formats(styles: ElementTree.Element) -> list[str]:
    """Each cell style's number format. Of the built-in ones, only dates matter here."""
    codes = dict.fromkeys(_BUILT_IN_DATES, "yyyy-mm-dd") | {
        code.attrib["numFmtId"]: code.get("formatCode", "")
        for code in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    return [codes.get(xf.get("numFmtId", ""), "") for xf in styles.iterfind("{*}cellXfs/{*}xf")]


def unpacking(archive: ZipFile, part: str) -> IO[bytes]:
    """With ISA-L's inflate, which is twice as fast as zlib's. zipfile has no setting for that."""
    stream = archive.open(part)
    if archive.getinfo(part).compress_type == ZIP_DEFLATED:
        stream._decompressor = isal_zlib.decompressobj(-isal_zlib.MAX_WBITS)  # type: ignore[attr-defined]
    return stream


def copy_shared(package: WorkbookIndex, source: ZipFile, copy: ZipFile) -> None:
    for name, part in package.shared.items():
        with unpacking(source, part) as old, copy.open(name, "w", force_zip64=True) as new:
            if name == "xl/styles.xml":
                new.write(re.sub(rb'formatCode="([^"]*)"', _plain_if_number, old.read()))
            else:
                shutil.copyfileobj(old, new, 1 << 20)


def _plain_if_number(attribute: re.Match[bytes]) -> bytes:
    """calamine takes the letters in a format such as 0.00 USD for those of a date."""
    code = unescape(attribute[1].decode(errors="replace"))
    bare = re.sub(r'"[^"]*"|\[[^]]{3,}\]|[\\_*].', "", code).partition(";")[0]
    is_number = re.search(r"(?i)#|^[^a-z]*0|(?<![s\]])\.0", bare)
    return b'formatCode="General"' if is_number else attribute[0]


def write_sheet(copy: ZipFile, number: int, rows: bytes) -> None:
    with copy.open(f"xl/worksheets/{number}.xml", "w", force_zip64=True) as part:
        part.writelines([b"<worksheet><sheetData>", rows, b"</sheetData></worksheet>"])


def write_index(package: WorkbookIndex, copy: ZipFile, count: int) -> None:
    """Makes the copy a workbook whose sheets are named 0, 1, 2 and so on."""

    def links(kind: str, targets: list[str]) -> str:
        each = f'<Relationship Id="r{{}}" Type="{_RELATIONSHIPS}/{kind}" Target="{{}}"/>'
        return (
            f"<Relationships>{''.join(each.format(*t) for t in enumerate(targets))}</Relationships>"
        )

    sheets = "".join(f'<sheet name="{n}" sheetId="{n + 1}" r:id="r{n}"/>' for n in range(count))
    copy.writestr("_rels/.rels", links("officeDocument", ["xl/workbook.xml"]))
    copy.writestr(
        "xl/_rels/workbook.xml.rels",
        links("worksheet", [f"worksheets/{n}.xml" for n in range(count)]),
    )
    copy.writestr(
        "xl/workbook.xml",
        f'<workbook xmlns:r="{_RELATIONSHIPS}"><workbookPr date1904="{int(package.date1904)}"/>'
        f"<sheets>{sheets}</sheets></workbook>",
    )
