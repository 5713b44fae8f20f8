"""Set-Cookie as browsers read it, respelt for Python's cookie jar.

The jar holds text, so a byte that is not UTF-8 passes through it as a character of the private use area.
"""

import re

_HIDDEN = {0xDC00 + byte: 0xF700 + byte for byte in range(0x80, 0x100)}
_SHOWN = {hidden: surrogate for surrogate, hidden in _HIDDEN.items()}
_CONTROL = re.compile(rb"[\x00-\x1f\x7f]")
# A browser passes over any other attribute, where the jar may refuse the whole cookie.
_ATTRIBUTE = re.compile(rb"\s*(?:(?:path|expires|domain)\s*=\s*\S.*|max-age\s*=\s*-?\d{1,18}|secure|httponly)\s*", re.I)


def for_cookie_jar(set_cookie: bytes) -> bytes | None:
    """Return the header's value, or None if a browser would refuse the cookie."""
    pair, *attributes = set_cookie.split(b";")
    pair = pair.strip().removeprefix(b"=")
    if not pair or _CONTROL.search(pair):
        return None
    value = b";".join([pair, *filter(_ATTRIBUTE.fullmatch, attributes)])
    return value.decode(errors="surrogateescape").translate(_HIDDEN).encode()


def as_received(cookie: bytes) -> bytes:
    """Return a Cookie header that the jar wrote, with the bytes that the server sent."""
    return cookie.decode(errors="surrogateescape").translate(_SHOWN).encode(errors="surrogateescape")
