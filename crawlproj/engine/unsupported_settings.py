"""Scrapy's settings that have no effect in this project, each with what to use instead."""

from fnmatch import fnmatchcase

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

_ONE_AT_A_TIME = "each server gets one request at a time, so lower DOWNLOAD_DELAY and DELAY_FACTOR to go faster"
_NO_QUEUES = "URLs wait in PostgreSQL, highest `priority` first and then fewest clicks, so give priorities"
_NO_REACTOR = "the crawl runs on asyncio without a Twisted reactor, so choose the loop with ASYNCIO_EVENT_LOOP"
_OWN_CLIENT = "it belongs to one of Scrapy's HTTP handlers, so name that handler in DOWNLOAD_HANDLERS"

# By name or pattern.
UNSUPPORTED = {
    "AUTOTHROTTLE_*": "the pause already follows the server's speed, so set DELAY_FACTOR",
    "CONCURRENT_REQUESTS_PER_*": _ONE_AT_A_TIME,
    "DEPTH_PRIORITY": _NO_QUEUES,
    "DEPTH_STATS_VERBOSE": "each page's depth is stored, so use the report or the table `pages`",
    "DNS_TIMEOUT": "a look-up gets two tries of three seconds, so give a slow host's address in DNS_OVERRIDES",
    "DNSCACHE_*": "addresses are kept for five minutes, so use DNS_OVERRIDES to fix one",
    "*DNS_RESOLVER": "names are resolved for the address rule, so use DNS_OVERRIDES to give your own answers",
    "DOWNLOADER_CLIENTCONTEXTFACTORY": _OWN_CLIENT,
    "DOWNLOADER_CLIENT_TLS_METHOD": "use DOWNLOAD_TLS_MIN_VERSION and DOWNLOAD_TLS_MAX_VERSION",
    "DUPEFILTER_*": "PostgreSQL knows each URL once, so use `dont_filter=True` to ask for one again",
    "FTP_*": "only http and https are crawled, so fetch other URLs from a pipeline of your own",
    "HTTP2_MAX_FRAME_SIZE": _OWN_CLIENT,
    "HTTPX_*": _OWN_CLIENT,
    "JOBDIR*": "every crawl can be carried on, so name it with -a crawl=NAME and run it again",
    "RANDOMIZE_DOWNLOAD_DELAY": "use DOWNLOAD_DELAY_JITTER, which only lengthens the delay",
    "REACTOR_THREADPOOL_MAXSIZE": _NO_REACTOR,
    "REQUEST_FINGERPRINTER_CLASS": "it only names entries of the HTTP cache, so use a rule to skip duplicates",
    "RESPONSE_MAX_ACTIVE_SIZE": "use CONCURRENT_REQUESTS, which counts a page until it has left the pipelines",
    "RESPONSE_ROUGH_SIZE": "use CONCURRENT_REQUESTS, which counts a page until it has left the pipelines",
    "RETRY_PRIORITY_ADJUST": "a retry always waits behind the site's other URLs, so use RETRY_TIMES to limit them",
    "ROBOTSTXT_PARSER": "robots.txt is read by RFC 9309, so add a rule of your own for anything more",
    "SCHEDULER_DEBUG": "use `crawlproj explain` to see what became of a URL",
    "SCHEDULER_*_QUEUE": _NO_QUEUES,
    "SCRAPER_SLOT_MAX_ACTIVE_SIZE": "use CONCURRENT_REQUESTS, which counts a page until it has left the pipelines",
    "TELNETCONSOLE_*": "it needs a Twisted reactor, so use `crawlproj status` or REMOTE_CONTROL_ENABLED",
    "TWISTED_REACTOR": _NO_REACTOR,
}


def advice_for(name: str) -> str | None:
    return next((advice for pattern, advice in UNSUPPORTED.items() if fnmatchcase(name, pattern)), None)


def ineffective_settings(settings: BaseSettings) -> list[str]:
    """Return a sentence for each setting that the user gave and that will have no effect."""
    own_handler = bool(settings.getdict("DOWNLOAD_HANDLERS") or settings.getdict("DOWNLOAD_HANDLERS_BY_NAME"))
    effective = {_OWN_CLIENT} if own_handler else set()
    if settings.getbool("TWISTED_REACTOR_ENABLED"):
        effective |= {_NO_REACTOR, UNSUPPORTED["TELNETCONSOLE_*"]}
    sentences = []
    for name in sorted(name for name in settings if isinstance(name, str)):
        priority = settings.getpriority(name) or 0
        untouched = name == "TELNETCONSOLE_ENABLED" and not settings.getbool(name)  # settings.py turns it off
        given = priority >= SETTINGS_PRIORITIES["project"] and not untouched and settings[name] is not None
        if given and (advice := advice_for(name)) and advice not in effective:
            sentences.append(f"{name} has no effect: {advice}.")
    for host, slot in settings.getdict("DOWNLOAD_SLOTS").items():
        if slot.get("concurrency", 1) != 1:
            sentences.append(f"The concurrency of {host} in DOWNLOAD_SLOTS has no effect: {_ONE_AT_A_TIME}.")
        if "randomize_delay" in slot:
            sentences.append(f"The randomize_delay of {host} in DOWNLOAD_SLOTS has no effect: use its jitter.")
    return sentences
