"""Focused crawling: the topic judge, and the methods that rank links. Nothing here imports Scrapy or the database."""
