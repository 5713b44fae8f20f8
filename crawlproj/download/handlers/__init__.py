"""Scrapy download handlers. The downloader calls one only when the request has passed the gate."""
