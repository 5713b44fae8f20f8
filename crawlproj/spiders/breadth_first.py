from crawlproj.spiders.graph import GraphSpider


class BreadthFirstSpider(GraphSpider):
    """Crawl outward from the seeds over the open web, fewest clicks first."""

    name = "breadth_first"
