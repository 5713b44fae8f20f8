"""Proxies on loopback that lead to one server, whatever they are asked for."""

import select
import socket
import ssl
from contextlib import suppress

from tests.support.raw import RawServer, read_request


class Tunnel(RawServer):
    """Answers CONNECT with `status`."""

    def __init__(self, target, status=200, tls=None):
        self._target, self._status = target, status
        super().__init__(None, tls)

    def converse(self, client):
        if self.greet(client):
            with socket.create_connection((self._target.address, self._target.port)) as server:
                relay(client, server)

    def greet(self, client):
        self.requests.append(read_request(client))
        client.sendall(b"HTTP/1.1 %d X\r\nContent-Length: 0\r\nX-From: proxy\r\n\r\n" % self._status)
        return self._status == 200


class Socks5(Tunnel):
    """Notes the credentials and the destination that it is given."""

    def greet(self, client):
        with_password = 2 in client.recv(99)[2:]
        client.sendall(b"\5\2" if with_password else b"\5\0")
        if with_password:
            self.requests.append(client.recv(999))
            client.sendall(b"\1\0")
        self.requests.append(client.recv(999)[3:-2])
        client.sendall(b"\5" + (b"\0" if self._status == 200 else b"\5") + b"\0\1" + bytes(6))
        return self._status == 200


def relay(one, other):
    """In one thread, since two cannot share a TLS socket."""
    for end in (one, other):
        end.setblocking(False)
    while True:
        for source in select.select([one, other], [], [])[0]:
            with suppress(ssl.SSLWantReadError):
                if not (data := source.recv(65536)):
                    return
                (other if source is one else one).sendall(data)
