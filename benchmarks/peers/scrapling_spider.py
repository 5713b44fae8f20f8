"""A link graph with Scrapling: python scrapling_spider.py SEEDS_FILE"""

import logging
import sys
from pathlib import Path
from urllib.parse import urldefrag

from scrapling.spiders import Spider

SEEDS = Path(sys.argv[1]).read_text().split()


class Peer(Spider):
    name = "peer"
    start_urls = SEEDS
    allowed_domains = frozenset(seed.split("/")[2] for seed in SEEDS)
    robots_txt_obey = True
    concurrent_requests = 100
    logging_level = logging.ERROR

    async def parse(self, response):
        found = response.css("a[href]")
        anchors = {urldefrag(response.urljoin(str(a.attrib["href"]))).url: str(a.text) for a in found}
        yield {"url": response.url, "title": response.css("title::text").get(), "links": anchors}
        for url in anchors:
            if url.startswith("http"):
                yield response.follow(url)


Peer().start().items.to_jsonl("peer.jsonl")
