"""A Scrapy request as it goes out: its headers, its route, and the libcurl options that say both."""

import base64
import re
from typing import Any
from urllib.request import getproxies

from scrapy import Request
from scrapy.http import Headers

from crawlproj.download.handlers.libcurl import pycurl
from crawlproj.download.meta import ISSUERS, Permit

type Options = dict[int, Any]

# Connect to the address whatever the URL's host, through these proxies too. The others are given the name.
PINNING_PROXIES = {"socks4": "socks4a", "socks5": "socks5h"}  # each with its form that takes a name
PROXY_SCHEMES = {"http", "https", *PINNING_PROXIES, *PINNING_PROXIES.values()}
_NOT_FOR_THE_SITE = frozenset({b"proxy-authorization", b"content-length", b"transfer-encoding"})
_LIBCURL_DEFAULTS = (b"accept", b"user-agent", b"content-type", b"expect", b"proxy-connection")
_TOKEN = re.compile(rb"[\w!#$%&'*+.^`|~-]+")
_LINE_BREAK = re.compile(rb"[\r\n\0]")


class Outgoing:
    """Raises ValueError for a request that cannot be written."""

    def __init__(self, request: Request, permit: Permit, bind_address: Any) -> None:
        self.request, self.permit = request, permit
        scheme, _, self.authority, path = permit.url.split("/", 3)
        self.site, self.secure = f"{scheme}//{self.authority}", scheme == "https:"
        self.proxy = _proxy_of(request, permit)
        # Without a tunnel, the proxy reads the request itself.
        self.forwarded = not self.secure and self.proxy.startswith("http")
        self.target = permit.url if self.forwarded else f"/{path}"
        self._bind_address = request.meta.get("bindaddress") or bind_address
        self._headers = _checked(request.headers, _NOT_FOR_THE_SITE)
        self._has_body = bool(request.body) or request.method in ("POST", "PUT", "PATCH")
        if not _TOKEN.fullmatch(request.method.encode()) or not (permit.address or self.proxy):
            raise ValueError

    def connection_options(self) -> Options:
        options: Options = {pycurl.URL: f"{self.site}/", pycurl.PROXY: self.proxy}
        if not self.proxy or self.proxy.partition(":")[0] in PINNING_PROXIES:
            address = self.permit.address or ""
            options[pycurl.CONNECT_TO] = [f"::[{address}]:" if ":" in address else f"::{address}:"]
        if self.proxy:
            options |= self._proxy_options()
        if bound := self._bind_address:
            host, port = (bound, 0) if isinstance(bound, str) else bound
            options |= {pycurl.INTERFACE: f"host!{host}", pycurl.LOCALPORT: int(port)}
        if issuers := self.request.meta.get(ISSUERS):
            # By default libcurl would trust each of them as if it were a root.
            options |= {pycurl.CAINFO_BLOB: issuers, pycurl.SSL_OPTIONS: pycurl.SSLOPT_NO_PARTIALCHAIN}
        return options

    def request_options(self) -> Options:
        names = {name.lower() for name, _ in self._headers}
        lines = _as_libcurl_takes(self._headers) + [name + b":" for name in _LIBCURL_DEFAULTS if name not in names]
        options: Options = {pycurl.REQUEST_TARGET: self.target, pycurl.HTTPHEADER: lines}
        if self.request.method == "HEAD":
            options[pycurl.NOBODY] = True
        elif self._has_body or self.request.method != "GET":
            options[pycurl.CUSTOMREQUEST] = self.request.method
            if self._has_body:
                options[pycurl.POSTFIELDS] = self.request.body
        return options

    def written(self) -> bytes:
        """Return the whole request in HTTP/1.1, for a connection that is used once."""
        headers = [pair for pair in self._headers if pair[0].lower() != b"connection"]
        if b"Host" not in self.request.headers:
            headers.insert(0, (b"Host", self.authority.encode()))
        headers += self._proxy_headers() if self.forwarded else []
        headers += [(b"Content-Length", b"%d" % len(self.request.body))] if self._has_body else []
        lines = [f"{self.request.method} {self.target} HTTP/1.1".encode(), *map(b": ".join, headers)]
        return b"\r\n".join([*lines, b"Connection: close", b"", self.request.body])

    def _proxy_headers(self) -> list[tuple[bytes, bytes]]:
        headers = Headers(self.request.meta.get("proxy_headers"))
        if credentials := self.request.headers.get(b"Proxy-Authorization"):
            headers.setdefault(b"Proxy-Authorization", credentials)
        return _checked(headers)

    def _proxy_options(self) -> Options:
        headers = self._proxy_headers()
        if self.proxy.startswith("http"):
            # libcurl reuses a tunnel for the same user name, whatever the headers. The last line keeps the name unsent.
            return {
                pycurl.PROXYHEADER: [*_as_libcurl_takes(headers), b"Proxy-Authorization:"],
                pycurl.PROXYUSERNAME: str(hash(tuple(headers))),
            }
        if not (credentials := Headers(headers).get(b"Proxy-Authorization")):
            return {}
        user, _, password = base64.b64decode(credentials.removeprefix(b"Basic "), validate=True).partition(b":")
        return {pycurl.PROXYUSERNAME: user, pycurl.PROXYPASSWORD: password}


def _proxy_of(request: Request, permit: Permit) -> str:
    if not (proxy := request.meta.get("proxy")):
        return ""
    scheme, _, place = proxy.rpartition("//")
    scheme = scheme.removesuffix(":").lower() or "http"
    # Scrapy reads `https_proxy=host:3128` as a proxy that speaks TLS, which no other program does.
    if scheme == "https" and getproxies().get("https", "").rpartition("@")[2] == place:
        scheme = "https" if "//" in getproxies()["https"] else "http"
    if scheme not in PROXY_SCHEMES or not (place.isascii() and place.isprintable()):
        raise ValueError
    if scheme.startswith("http") and not re.search(r":\d+/?$", place):  # libcurl would choose 1080
        place = f"{place.rstrip('/')}:{443 if scheme == 'https' else 80}"
    return f"{scheme if permit.address else PINNING_PROXIES.get(scheme, scheme)}://{place}"


def _checked(headers: Headers, left_out: frozenset[bytes] = frozenset()) -> list[tuple[bytes, bytes]]:
    pairs = [(name, value) for name, values in headers.items() if name.lower() not in left_out for value in values]
    for name, value in pairs:
        if _LINE_BREAK.search(value) or not _TOKEN.fullmatch(name):
            raise ValueError
    return pairs


def _as_libcurl_takes(headers: list[tuple[bytes, bytes]]) -> list[bytes]:
    return [name + b": " + value if value.strip() else name + b";" for name, value in headers]
