"""Run `crawlproj serve` for a browser."""

import re
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from tests.support.product import wait_until


class Served:
    def __init__(self, product, port=0):
        self.running = product.spawn("serve", "--port", port)
        wait_until(lambda: "Serving" in self.running._out.read_text())
        self.port = int(re.search(r"http://127\.0\.0\.1:(\d+)/", self.running._out.read_text())[1])

    def url(self, path, **arguments):
        return f"http://127.0.0.1:{self.port}{path}?{urlencode({'crawl': 'test', **arguments})}"

    def indexed(self):
        """Wait for the search index, so that a browser meets no page that asks it to wait."""

        def ready():
            with build_opener(ProxyHandler({})).open(self.url("/search")) as answer:
                return answer.status == 200

        wait_until(ready, 120)
        return self
