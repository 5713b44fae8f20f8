"""Numbers as people and spreadsheets write them."""

import re

_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:([' \xa0\u202f])\d{3}|([.,])\d{3}(?=[.,]))(?:(?:\1|\2)\d{3})*(?:(?!\2)[.,]\d+)?")
_PLAIN = re.compile(r"[-+]?(?:\d{1,99}[.,]?\d*|[.,]\d+)(?:[eE](?:-\d+|\+?\d{1,2}))?")


def read_number(text: str) -> float:
    """Read 0.5, 0,5, 1,200.5 or 1.200,5. A ValueError says what is wrong, in words that can follow the text."""
    if (text := text.strip()).isdecimal() and len(text) < 100:
        return float(text)
    if _AMBIGUOUS.fullmatch(text):
        raise ValueError("can be read in two ways: write it with a decimal point or none")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1] or grouped[2], "")
    if not _PLAIN.fullmatch(text):
        raise ValueError("is no number: write one such as 0.75")
    return float(text.replace(",", "."))


def read_amount(text: str) -> float:
    """Read a score or a weight."""
    if (number := read_number(text)) < 0:
        raise ValueError("is negative: write a number that is 0 or more")
    return number
