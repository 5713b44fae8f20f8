"""Serves the sample web on loopback. It is reached as a proxy, so that its many hosts need one port and no DNS."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from crawlproj.demo.university import Answer


@contextmanager
def serving(web: dict[str, Answer]) -> Iterator[str]:
    """Serve the web, and yield the proxy's URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            status, content_type, text = web.get(self.path, (404, "text/plain", "There is no such page."))
            self.send_response(status)
            if status == 301:
                self.send_header("Location", text)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, format: str, *args: object) -> None:
            """The crawl's own progress is enough."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
