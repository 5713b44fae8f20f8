"""Real HTTP servers on loopback, which log what they are asked."""

import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise


@dataclass
class Answer:
    """`body` may be an iterator of bytes, sent with no length. A `status` of None hangs up."""

    body: object = ""
    status: int | None = 200
    mime: str | None = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)
    wait: float = 0


@dataclass
class Asked:
    site: Site
    path: str
    headers: object
    began: float
    method: str = "GET"
    client: str = ""
    body: bytes = b""
    ended: float = 0
    status: int | None = None

    @property
    def url(self):
        return self.site.url(self.path)


def html(*hrefs, head="", text="", **answer):
    anchors = " ".join(f'<a href="{href}">to {href}</a>' for href in hrefs)
    return Answer(f"<!doctype html><head>{head}</head><body>{text} {anchors}</body>", **answer)


def plain(body, **answer):
    return Answer(body, mime="text/plain", **answer)


def moved(location, status=302, **headers):
    return Answer(status=status, headers={"Location": location, **{k.replace("_", "-"): v for k, v in headers.items()}})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        site, path = self.server.site, self.requestline.split()[1]
        asked = Asked(site, path, self.headers, time.monotonic(), self.command, self.client_address[0])
        asked.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        site.web.log.append(asked)
        missing = plain("no such page", status=404)
        answer = site.routes.get(path) or (missing if path == "/robots.txt" else site.routes.get("*", missing))
        answer = answer(asked) if callable(answer) else answer
        time.sleep(answer.wait)
        asked.status, asked.ended = answer.status, time.monotonic()
        if answer.status is None:
            self.close_connection = True
            return
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        whole = isinstance(body, bytes)
        framing = {"Content-Length": len(body)} if whole else {"Connection": "close"}
        self.send_response_only(answer.status)
        for name, values in {"Content-Type": answer.mime, **framing, **answer.headers}.items():
            for value in values if isinstance(values, list) else [values] * (values is not None):
                self.send_header(name, value)
        self.end_headers()
        for chunk in [body] if whole else body:
            self.wfile.write(chunk)

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)  # the standard one also looks the address up in the DNS


class Server6(Server):
    address_family = socket.AF_INET6


class Site:
    """One scheme, host and port. `routes` maps a path, or "*" for any other, to an answer or a function."""

    def __init__(self, web, host, address, routes, tls, port=0):
        self.web, self.host, self.address, self.routes = web, host, address, routes
        self._server = (Server6 if ":" in address else Server)((address, port), Handler)
        self._server.site, self.port = self, self._server.socket.getsockname()[1]
        self.origin = f"{'https' if tls else 'http'}://{host}:{self.port}"
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def url(self, path="/"):
        return self.origin + path

    @property
    def log(self):
        return [asked for asked in list(self.web.log) if asked.site is self]

    @property
    def paths(self):
        """What was asked for, in order, robots.txt aside."""
        return [asked.path for asked in self.log if asked.path != "/robots.txt"]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class Web:
    def __init__(self):
        self.sites, self.log, self.addresses = [], [], {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for site in self.sites:
            site.close()

    def site(self, host="www.uni.test", routes=None, address=None, tls=None):
        """Start a site, on an address of its own unless one is given or the host has one."""
        address = address or self.addresses.get(host) or f"127.0.7.{len(self.sites) + 1}"
        self.addresses[host] = address
        self.sites.append(Site(self, host, address, routes or {}, tls))
        return self.sites[-1]

    @property
    def urls(self):
        return [asked.url for asked in list(self.log) if asked.path != "/robots.txt"]

    def pauses(self, address):
        """Each request to the address with the seconds from its end to the next one."""
        log = [asked for asked in self.log if asked.site.address == address]
        return [(first, second.began - first.ended) for first, second in pairwise(log)]
