"""Bytes to links, text and directives. Nothing here imports Scrapy or the database."""
