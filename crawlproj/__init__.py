"""Crawl a domain or a topic politely, and keep its link graph in PostgreSQL."""

__version__ = "0.1.0"
