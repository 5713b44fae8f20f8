"""Which pages pass a researcher's filters: by URL, by media type and by field."""

import operator
import re
from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlproj.analysis.columns import Column, flags, places
from crawlproj.analysis.options import Options
from crawlproj.errors import UserError, one_line
from crawlproj.formats.numbers import read_number
from crawlproj.graph.adjacency import Flags

_CONDITION = re.compile(
    r"\s*(?P<field>[^=!<>~]*[^=!<>~\s])\s*(?:(?P<test>!=|<=|>=|==?|[<>~])\s*(?P<value>.*?)\s*)?", re.S
)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def parse_condition(condition: str) -> tuple[str, str | None, str]:
    """Return the field, the test and the value of a condition such as `year>=2020`."""
    if not (found := _CONDITION.fullmatch(condition)) or (found["test"] and not found["value"]):
        raise UserError(f"--where {condition!r} is no condition: write it like language=en, 'year>=2020' or author.")
    return found["field"], found["test"], found["value"]


def passing(pages: pa.Table, outside: Flags, options: Options, values: Mapping[str, pa.Table]) -> Flags:
    """Only `exclude` applies to the URLs that are outside. `values` has those of each field, from `read_values`."""
    urls, kept = pages["url"], np.ones(len(pages), np.bool_)
    if options.include:
        kept &= np.any([_matching(urls, pattern) for pattern in options.include], axis=0)
    if options.type:
        wanted = "|".join(re.escape(name.removesuffix("/*")) for name in options.type)
        kept &= _matching(pages["mime"], f"^(?:{wanted})(?:/|$)|/(?:{wanted})$")
    for field, test, value in map(parse_condition, options.where):
        rows = values[field].filter(_holds(values[field]["value"], test, value))
        kept &= (places(urls, rows["url"]) >= 0) ^ (test == "!=")
    kept |= outside
    for pattern in options.exclude:
        kept &= ~_matching(urls, pattern)
    return kept


def _matching(texts: Column, pattern: str, ignore_case: bool = False) -> Flags:
    try:
        return flags(pc.match_substring_regex(texts, pattern, ignore_case=ignore_case))
    except pa.ArrowInvalid as error:
        raise UserError(f"The pattern {pattern!r} cannot be used ({one_line(error)}): correct it.") from error


def _holds(texts: Column, test: str | None, wanted: str) -> Flags:
    """Compare as numbers where both sides are numbers, and otherwise as text, whatever its case."""
    if test is None:
        return np.ones(len(texts), np.bool_)
    if test == "~":
        return _matching(texts, wanted, ignore_case=True)
    compare: Callable[..., bool] = _ORDERS.get(test, operator.eq)
    number, wanted = _number(wanted), wanted.casefold()

    def holds(text: str) -> bool:
        if date := re.match(r"\d{4}-\d\d-\d\d", text):  # 2019-03-04T10:00 is both in 2019 and on that day
            return compare(text[: max(len(wanted), 4)].casefold() if wanted[:4].isdecimal() else date[0], wanted)
        if number is None:
            return compare(text.strip().casefold(), wanted)
        return (own := _number(text)) is not None and compare(own, number)

    distinct = pc.unique(texts)
    return np.fromiter(map(holds, distinct.to_pylist()), np.bool_, len(distinct))[places(texts, distinct)]


def _number(text: str) -> float | None:
    try:
        return read_number(text)
    except ValueError:
        return None
