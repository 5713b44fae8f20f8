"""Webs to crawl, served on loopback by a process of their own. Each host is an address, so no DNS is needed."""

import asyncio
import gzip
import mimetypes
import multiprocessing
import random
import ssl
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import unquote

import uvloop

PORT = 8080


def address(number):
    return f"127.{1 + number // 250}.{number % 250}.1"


def host_number(address):
    _, high, low, _ = map(int, address.split("."))
    return (high - 1) * 250 + low


class Manuals:
    """Folders of real HTML, one host each, rooted at the topmost index.html."""

    def __init__(self, folder):
        manuals = sorted(Path(folder).glob("*/"))
        self.names = [manual.name for manual in manuals]
        self._roots = [min(manual.rglob("index.html"), key=lambda p: len(p.parts)).parent for manual in manuals]
        self.hosts, self.start = len(self._roots), "/index.html"

    def answer(self, host, path):
        file = self._roots[host] / unquote(path.partition("?")[0]).lstrip("/")
        try:
            file = file / "index.html" if file.is_dir() else file
            return mimetypes.guess_type(file)[0] or "application/octet-stream", file.read_bytes(), 0
        except OSError:
            return None


class Trees:
    """Made-up sites: each page has a menu, some paragraphs, children of its own and a link to another site."""

    start = "/0"

    def __init__(self, hosts, pages, fan=8, latency=0.0, paragraphs=12):
        """`pages` is for each host. It, `fan` and `latency` may be functions of the host's number."""
        self.hosts, self._paragraphs = hosts, paragraphs
        self._shape = [value if callable(value) else lambda _, value=value: value for value in (pages, fan, latency)]

    def answer(self, host, path):
        pages, fan, latency = (value(host) for value in self._shape)
        if not path[1:].isdigit() or (number := int(path[1:])) >= pages:
            return None
        children = range(number * fan + 1, min(number * fan + fan + 1, pages))
        others = [*range(min(10, pages)), number // 2, number * 7919 % (number + 1)]
        links = "".join(f'<li><a href="/{n}">About {_words()[n % 997]}</a>' for n in (*others, *children))
        away = f'<a href="//{address((host + number) % self.hosts)}:{PORT}/0">Another site</a>'
        text = "".join(_paragraph((number + n * host) % 499) for n in range(self._paragraphs))
        return (
            "text/html",
            f"<!doctype html><title>{host} {number}</title><ul>{links}</ul>{text}{away}".encode(),
            latency,
        )


class Woven(Trees):
    """Each page also links deep into another site, so that workers find each other's URLs and lower their depths."""

    def answer(self, host, path):
        if not (answer := super().answer(host, path)):
            return None
        (mime, body, latency), number = answer, int(path[1:])
        other = (host * 31 + number * 17 + 1) % self.hosts
        away = f'<a href="//{address(other)}:{PORT}/{(3 * number + 11) % self._shape[0](other)}">Elsewhere</a>'
        return mime, body + away.encode(), latency


@cache
def _words():
    chance = random.Random(1)
    return ["".join(chance.choices("etaoinshrdlucm", k=chance.randint(2, 9))) for _ in range(997)]


@cache
def _paragraph(number):
    return f"<div><p>{' '.join(random.Random(number).choices(_words(), k=80))}.</p></div>"


class Connection(asyncio.Protocol):
    def __init__(self, web, log, compress):
        self._web, self._log, self._compress, self._received = web, log, compress, b""

    def connection_made(self, transport):
        self._transport, self._host = transport, host_number(transport.get_extra_info("sockname")[0])

    def data_received(self, data):
        self._received += data
        if self._received.endswith(b"\r\n\r\n"):
            request, self._received = self._received.decode("latin-1"), b""
            path = request.split(" ", 2)[1]
            answer = self._web.answer(self._host, path)
            mime, body, latency = answer or ("text/plain", b"", 0)
            head = f"HTTP/1.1 {'200 OK' if answer else '404 Not Found'}\r\nContent-Type: {mime}\r\n"
            if self._compress and "gzip" in request:
                head, body = head + "Content-Encoding: gzip\r\n", gzip.compress(body, 1)
            message = f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body
            entry = (self._host, path, bool(answer) and mime == "text/html", time.monotonic())
            if latency:
                asyncio.get_running_loop().call_later(latency, self._send, message, entry)
            else:
                self._send(message, entry)

    def _send(self, message, entry):
        self._log.append((*entry, time.monotonic()))
        if not self._transport.is_closing():
            self._transport.write(message)


async def _serve(web, pipe, tls):
    log, loop = [], asyncio.get_running_loop()
    await loop.create_server(lambda: Connection(web, log, bool(tls)), "0.0.0.0", PORT, ssl=tls, backlog=4096)
    pipe.send(None)
    while True:
        await asyncio.to_thread(pipe.recv)
        pipe.send(log)
        log.clear()


class Served:
    def __init__(self, web, pipe, scheme):
        self._pipe = pipe
        self.seeds = [f"{scheme}://{address(host)}:{PORT}{web.start}" for host in range(web.hosts)]

    def take_log(self):
        """Return and forget the requests so far: host, path, whether a page was served, start and end."""
        self._pipe.send(None)
        return self._pipe.recv()

    def pages_served(self):
        return len({(host, path) for host, path, is_page, *_ in self.take_log() if is_page})


@contextmanager
def served(web, bench=None):
    """Serve the web. Given a bench, do so over HTTPS with gzip, under an authority that the bench's commands trust."""
    tls = None
    if bench:
        import trustme

        authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(*map(address, range(web.hosts))).configure_cert(tls)
        authority.cert_pem.write_to_path(bench.folder / "authority.pem")
        names = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE")
        bench.environment |= dict.fromkeys(names, str(bench.folder / "authority.pem"))
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("fork").Process(target=lambda: uvloop.run(_serve(web, theirs, tls)))
    server.start()
    try:
        ours.recv()
        yield Served(web, ours, "https" if tls else "http")
    finally:
        server.kill()
        server.join()
