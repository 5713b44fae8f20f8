"""A link graph with Crawlee: python crawlee_crawler.py SEEDS_FILE"""

import asyncio
import json
import sys
from pathlib import Path
from urllib.parse import urldefrag, urljoin

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler
from crawlee.http_clients import ImpitHttpClient
from crawlee.storage_clients import MemoryStorageClient


async def main(output):
    seeds = Path(sys.argv[1]).read_text().split()
    origins = tuple(seed.rpartition("/")[0] + "/" for seed in seeds)
    crawler = ParselCrawler(
        http_client=ImpitHttpClient(verify=False),  # it cannot be told of the benchmark's authority
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(min_concurrency=50, desired_concurrency=100),
        respect_robots_txt_file=True,
        configure_logging=False,
    )

    @crawler.router.default_handler
    async def handle(context):
        url, page = context.request.url, context.selector
        anchors = {urldefrag(urljoin(url, a.attrib["href"])).url: a.root.text_content() for a in page.css("a[href]")}
        print(json.dumps({"url": url, "title": page.css("title::text").get(), "links": anchors}), file=output)
        await context.add_requests([link for link in anchors if link.startswith(origins)])

    await crawler.run(seeds)


with Path("peer.jsonl").open("w") as file:
    asyncio.run(main(file))
