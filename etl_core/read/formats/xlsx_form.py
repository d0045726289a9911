"""The regular form of a sheet's rows and of the shared strings, as regular expressions.

It is the XML that Excel and the usual libraries write: double quotes, a cell's address before its
other attributes, and no comments, CDATA or prefixes on tags.
"""

from dataclasses import dataclass


def _element(name: str, attributes: str, content: str) -> str:
    return rf"(?:<{name}{attributes}(?: ?/>|>{content}</{name}>)\s*)"


_ATTRIBUTES = r'(?: [\w:]+="[^"<>&]*")*'
_CHARACTERS = r"(?:[^<&]|&(?:amp|lt|gt|quot|apos|#\d+|#x[[:xdigit:]]+);)*"
_ROW_NUMBER = r"[1-9]\d{0,6}"
_FORMULA = _element("f", _ATTRIBUTES, _CHARACTERS)
_TEXT, _VALUE = (_element(name, '(?: xml:space="preserve")?', _CHARACTERS) for name in "tv")

# A string is plain text, or runs of text that each have a font. It may have a phonetic reading.
_FONT_SETTING = (
    "[biu]|rFont|charset|family|strike|outline|shadow|condense|extend|color|sz|vertAlign|scheme"
)
_FONT = _element("rPr", "", _element(f"(?:{_FONT_SETTING})", _ATTRIBUTES, "") + "*")
_RUN = _element("r", "", f"(?:{_FONT}|{_TEXT})*")
_PHONETIC = f"<rPh{_ATTRIBUTES}>{_TEXT}</rPh>|{_element('phoneticPr', _ATTRIBUTES, '')}"
_STRING = rf"\s*(?:{_TEXT}|{_RUN}|{_PHONETIC})*"
_INLINE_STRING = _element("is", "", _STRING)

_STYLE, _TYPE = r'(?: s="\d{1,7}")', '(?: t="(?:[nsbed]|str|inlineStr)")'
_CELL = _element(
    "c",
    rf'(?: r="[A-Z]{{1,3}}{_ROW_NUMBER}")?(?:{_STYLE}?{_TYPE}?|{_TYPE}{_STYLE})(?: [cv]m="\d+")*',
    rf"\s*{_FORMULA}?(?:{_VALUE}?{_INLINE_STRING}?|{_INLINE_STRING}{_VALUE}){_FORMULA}?",
)
_OTHER_THAN_R = r'(?: (?:s|[\w:]{2,})="[^"<>&]*")*'
_ROW = _element("row", rf'{_OTHER_THAN_R}(?: r="{_ROW_NUMBER}"{_OTHER_THAN_R})?', rf"\s*{_CELL}*")


@dataclass(frozen=True)
class Form:
    parent: str
    """The element that holds the items."""
    item: str
    """The element of one row, or of one string."""
    grammar: str
    """Matches any number of whole items."""


ROWS = Form("sheetData", "row", rf"^\s*{_ROW}*$")
STRINGS = Form("sst", "si", rf"^\s*{_element('si', '', _STRING)}*$")
