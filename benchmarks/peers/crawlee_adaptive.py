"""A link graph with Crawlee, which learns where to use Chromium: python crawlee_adaptive.py SEEDS_FILE"""

import asyncio
import json
import shutil
import sys
from datetime import timedelta
from pathlib import Path
from urllib.parse import urljoin

from crawlee import ConcurrencySettings
from crawlee.crawlers import AdaptivePlaywrightCrawler
from crawlee.storage_clients import MemoryStorageClient


async def main():
    launch = {"executable_path": shutil.which("chromium"), "chromium_sandbox": False}
    crawler = AdaptivePlaywrightCrawler.with_parsel_static_parser(
        # With fingerprints, an error in a listener ends the run when a page closes early.
        playwright_crawler_specific_kwargs={"browser_launch_options": launch, "fingerprint_generator": None},
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(min_concurrency=8, desired_concurrency=8),
        configure_logging=False,
    )

    @crawler.router.default_handler
    async def handle(context):
        await context.wait_for_selector("a", timedelta(seconds=5))  # without one, it tries again in the browser
        page, url = await context.parse_with_static_parser(), context.request.url
        links = sorted({urljoin(url, href) for href in page.css("a::attr(href)").getall()})
        await context.push_data({"url": url, "links": links})  # by this it compares the two ways
        await context.add_requests(links)

    await crawler.run(Path(sys.argv[1]).read_text().split())
    Path("peer.jsonl").write_text("\n".join(map(json.dumps, (await crawler.get_data()).items)))


asyncio.run(main())
