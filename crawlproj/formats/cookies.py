"""A browser's cookies, as cookies.txt or as the JSON that extensions and Playwright write. No message quotes one."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from crawlproj.errors import UserError
from crawlproj.formats.spreadsheets import read_text
from crawlproj.parsing.urls import host_of, normalise

CURE = "export the cookies from your browser as cookies.txt or JSON"
_UNSENDABLE = re.compile(r"[\x00-\x1f\x7f;]")


class Cookie(NamedTuple):
    domain: str
    subdomains: bool  # it is sent to the hosts under the domain too
    path: str
    secure: bool
    expires: int | None  # in seconds since 1970
    name: str
    value: str


def read_cookies(path: Path) -> list[Cookie]:
    text = read_text(path, CURE)
    cookies = list(_from_json(text, path) if text.lstrip().startswith(("[", "{")) else _from_lines(text, path))
    if not (named := [cookie for cookie in cookies if cookie.name]):
        raise UserError(f"{path} holds no cookie{' with a name' * bool(cookies)}: {CURE}.")
    return named


def _from_lines(text: str, path: Path) -> Iterator[Cookie]:
    for number, whole in enumerate(re.split(r"\r\n?|\n", text), 1):
        line, place = whole.strip(), f"Line {number} of {path}"
        if line.startswith('"'):  # a spreadsheet has saved it
            line = "\t".join(next(csv.reader([line], delimiter="\t")))
        line = re.sub(r"(?i)^#HttpOnly_", "", line)
        if not line or line.startswith("#"):
            continue
        # Tabs often become spaces when the file is pasted or edited.
        fields = [field.strip() for field in (line.split("\t") if line.count("\t") >= 5 else line.split(None, 6))]
        if len(fields) not in (6, 7) or not {fields[1].upper(), fields[3].upper()} <= {"TRUE", "FALSE"}:
            raise UserError(f"{place} lacks the seven fields of a cookie, separated by tabs: {CURE}.")
        domain, subdomains, prefix, secure, expires, name, value = [*fields, ""][:7]
        yield _cookie(place, domain, _is_true(subdomains), prefix, _is_true(secure), expires, name, value)


def _from_json(text: str, path: Path) -> Iterator[Cookie]:
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise UserError(f"{path} stops being JSON on line {error.lineno}: {CURE}.") from None
    entries = data.get("cookies", [data]) if isinstance(data, dict) else data
    for number, entry in enumerate(entries if isinstance(entries, list) else (), 1):
        place = f"Cookie {number} of {path}"
        given = {key.lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {}
        if not all(isinstance(given.get(key), str) for key in ("domain", "name", "value")):
            raise UserError(f"{place} lacks a domain, a name or a value: {CURE}.")
        host_only = _is_true(given["hostonly"]) if "hostonly" in given else not given["domain"].startswith(".")
        expires = given.get("expirationdate") or given.get("expires") or given.get("expiry")
        fields = str(given.get("path") or ""), _is_true(given.get("secure")), expires, given["name"], given["value"]
        yield _cookie(place, given["domain"], not host_only, *fields)


def _is_true(flag: object) -> bool:
    return str(flag).lower() in ("true", "1")


def _cookie(place: str, domain: str, subdomains: bool, path: str, secure: bool, expires: Any, *pair: str) -> Cookie:
    url = normalise(f"http://{domain.strip().lstrip('.')}/")
    if url is None or url.count("/") > 3:
        raise UserError(f"{place} does not begin with a host's name: {CURE}.")
    if any(map(_UNSENDABLE.search, pair)):
        raise UserError(f"{place} has a semicolon or a control character, which no header can carry: {CURE}.")
    try:
        seconds = max(int(float(expires or 0)), 0)
    except ValueError, TypeError, OverflowError:
        raise UserError(f"{place} has an expiry that is not in seconds since 1970: {CURE}.") from None
    return Cookie(host_of(url), subdomains, path or "/", secure, seconds or None, *map(str.strip, pair))
