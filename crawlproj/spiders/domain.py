from crawlproj.spiders.graph import GraphSpider


class DomainSpider(GraphSpider):
    """Crawl every host within `domains`, or within the seeds' own, fewest clicks first."""

    name = "domain"
    bound_to_seeds = True
    reads_sitemaps = True
