"""Crawl a domain or a topic politely, and keep its link graph in PostgreSQL."""

import os
import sys

__version__ = "0.1.0"

if "SCRAPY_PROJECT" in os.environ:
    # scrapyd puts a job's egg behind the installed packages, so an installed crawlproj would hide the deployed one.
    import zipfile

    for _egg in (entry for entry in sys.path if entry.endswith(".egg") and zipfile.is_zipfile(entry)):
        if zipfile.Path(_egg, "crawlproj/settings.py").exists():
            __path__ = [f"{_egg}/crawlproj"]
