"""All that plugs into Scrapy: the add-on, the scheduler, the downloader, progress, and Scrapy's private API."""
