"""A server on loopback that sends exactly the bytes that it is given."""

import errno
import re
import socket
import threading
from contextlib import suppress

KEEP_OPEN = object()  # last in an answer: wait for another request, instead of hanging up


class RawServer:
    """`answer` is bytes, a list of pieces, or a function from the request's bytes to either."""

    def __init__(self, answer, tls=None, address="127.0.0.1", port=0):
        self.answer, self.address, self._tls = answer, address, tls
        self.requests, self.clients = [], []
        self._listener = socket.create_server((address, port))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def url(self, path="/", host="www.uni.test"):
        return f"{'https' if self._tls else 'http'}://{host}:{self.port}{path}"

    def _accept(self):
        while True:
            try:
                connection, client = self._listener.accept()
            except OSError as error:
                if error.errno == errno.EMFILE:  # a test has lowered this process's limit for a moment
                    continue
                return
            self.clients.append(client)
            threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection):
        with suppress(OSError), connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._tls.wrap_socket(connection, server_side=True) if self._tls else connection as stream:
                self.converse(stream)

    def converse(self, stream):
        while (request := read_request(stream)) and self._reply(stream, request):
            pass

    def _reply(self, stream, request):
        self.requests.append(request)
        answer = self.answer(request) if callable(self.answer) else self.answer
        for piece in [answer] if isinstance(answer, bytes) else answer:
            if piece is KEEP_OPEN:
                return True
            stream.sendall(piece)
        return False


def read_request(stream):
    request = b""
    while True:
        head, end, body = request.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)\ncontent-length: (\d+)", head)
        if end and len(body) >= (int(length[1]) if length else 0):
            return request
        if not (data := stream.recv(65536)):
            return b""
        request += data


def wire(body, *headers, status=b"HTTP/1.1 200 OK", length=True, mime=b"text/html", close=True):
    """A response's bytes. `length` is the Content-Length: True for the right one, None for none."""
    length = b"%d" % len(body) if length is True else b"%d" % length if isinstance(length, int) else length
    lines = [status, *headers, mime and b"Content-Type: " + mime, length is not None and b"Content-Length: " + length]
    return b"\r\n".join(filter(None, [*lines, close and b"Connection: close"])) + b"\r\n\r\n" + body


def kept(*parts, **details):
    """A response after which the connection stays open."""
    return [wire(*parts, close=False, **details), KEEP_OPEN]


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
