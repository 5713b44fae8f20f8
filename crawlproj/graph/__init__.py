"""Measures, ranks, co-citation and layout: plain functions that import neither Scrapy nor the database."""
