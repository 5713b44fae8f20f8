from crawlproj.engine.scheduler import scheduler_of
from crawlproj.items import Download, Page
from crawlproj.pipelines.base import PagePipeline


class PostgresPipeline(PagePipeline):
    """Puts each page, as earlier pipelines left it, into the batch in which it commits with its links and new URLs."""

    def store(self, page: Page, download: Download) -> None:
        scheduler_of(self.crawler).recorder.add_page(download.target, page, download.failed)
