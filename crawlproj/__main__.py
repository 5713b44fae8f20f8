"""The `crawlproj` command: `scrapy` with this project's settings, from any folder."""

import os
import sys

from crawlproj.runtime.processes import calm_collector


def main() -> None:
    calm_collector()
    from scrapy.cmdline import execute

    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "crawlproj.settings")
    execute(sys.argv)


if __name__ == "__main__":
    main()
