"""A response's status line and header fields, read as leniently as a browser reads them."""

import re

type Fields = list[tuple[bytes, bytes]]

HEADER_END = re.compile(rb"\r*\n\r*\n")
FOLD = re.compile(rb"\r?\n[ \t]+")
_STATUS_LINE = re.compile(rb"HTTP/?(\d(?:\.\d)?)?\S*[ \t]*([1-9]\d\d)?", re.I)


def read_status_line(line: bytes) -> tuple[str, int]:
    """Return the protocol and the status of a line that begins with HTTP. One that gives no status means 200."""
    found = _STATUS_LINE.match(line)
    version, status = found.groups() if found else (None, None)
    return f"HTTP/{(version or b'1.0').decode()}", int(status or 200)


def is_interim(head: bytes) -> bool:
    """Say whether another head follows this one, as after 100 Continue."""
    status = read_status_line(head)[1]
    return status < 200 and status != 101


def read_fields(head: bytes) -> Fields:
    """Return the fields that follow the status line. A line that has no name or no colon is passed over."""
    parts = (line.partition(b":") for line in FOLD.sub(b" ", head.partition(b"\n")[2]).splitlines())
    return [(name.strip(), value.strip()) for name, colon, value in parts if name and colon]


def list_items(values: list[bytes]) -> list[bytes]:
    """Return the words of a field such as Content-Encoding, in lower case, however many lines it takes."""
    return b" ".join(values).lower().replace(b",", b" ").split()


def stated_length(values: list[bytes]) -> int | None:
    """Return the number that Content-Length gives, if it is one."""
    stated = values[0].partition(b",")[0].strip() if values else b""
    return int(stated) if stated.isdigit() and len(stated) < 19 else None
