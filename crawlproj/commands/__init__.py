"""One thin file for each command: arguments in, a library call, output."""

from crawlproj.runtime.processes import calm_collector

calm_collector()  # this is the first of our code that only the `scrapy` command imports
