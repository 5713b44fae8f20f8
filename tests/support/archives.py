"""Make ARC and WARC files byte by byte, so that tests can take the liberties that real writers do."""

import base64
import gzip
import hashlib

JANUARY, FEBRUARY, MARCH = (f"2020-0{month}-01T00:00:00Z" for month in (1, 2, 3))


def sha1(data):
    return "sha1:" + base64.b32encode(hashlib.sha1(data).digest()).decode()


def markup(*hrefs, head=""):
    return (f"<!doctype html>{head}" + " ".join(f'<a href="{href}">to {href}</a>' for href in hrefs)).encode()


def http(body=b"", status=200, **headers):
    lines = "".join(f"{k.replace('_', '-')}: {v}\r\n" for k, v in {"Content_Type": "text/html", **headers}.items() if v)
    return f"HTTP/1.1 {status} Reason\r\n{lines}\r\n".encode() + body


def warc(url, block, date=JANUARY, kind="response", **more):
    fields = {"WARC_Type": kind, "WARC_Target_URI": url, "WARC_Date": date, "Content_Length": len(block)}
    fields |= {"Content_Type": "application/http; msgtype=response", **more}
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items())
    return f"WARC/1.0\r\n{lines}\r\n".encode() + block + b"\r\n\r\n"


def page(url, *hrefs, date=JANUARY, head=""):
    body = markup(*hrefs, head=head)
    return warc(url, http(body), date, WARC_Payload_Digest=sha1(body), WARC_Block_Digest=sha1(http(body)))


def revisit(url, *hrefs, date):
    """A revisit record for a payload with these links."""
    profile = "http://netpreserve.org/warc/1.0/revisit/identical-payload-digest"
    return warc(url, http(), date, "revisit", WARC_Profile=profile, WARC_Payload_Digest=sha1(markup(*hrefs)))


def arc(url, block, date="20200101000000", more=""):
    return f"{url} 192.0.2.1 {date} text/html {more}{len(block)}\n".encode() + block + b"\n"


ARC_START = arc("filedesc://test.arc", b"1 0 Test\nURL IP-address Archive-date Content-type Archive-length\n")


def by_record(records):
    return b"".join(gzip.compress(record, mtime=0) for record in records)


def chunked(body, size=7):
    pieces = [body[start : start + size] for start in range(0, len(body), size)]
    return b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces) + b"0\r\n\r\n"
