"""Every setting that crawlproj reads. Edit them here, or pass `-s NAME=VALUE`; docs/settings.md says more."""

from crawlproj import __version__
from crawlproj.parsing.extensions import BINARY

# The database

DATABASE_URL = None  # postgresql://...; if neither this nor CRAWLPROJ_DATABASE_URL is set, a private one is used
DATABASE_PATIENCE = 120  # seconds for which a crawl waits for a lost database or Redis
KEEP_TEXT = False  # keep each page's main text, which takes many times the room of its links
FIELDS: dict[str, str | list[str]] = {}  # your own, by selector: {"author": "meta[name=author]::attr(content)"}

# A fleet

REDIS_URL = None  # redis://...; if this or CRAWLPROJ_REDIS_URL is set, the process is one worker of a fleet
WORKERS = 1  # more run a fleet on this machine, with a private Redis unless REDIS_URL names one

# Manners

PRESET = None  # "gentle", "careful" or "own-site": a policy that sets several of these at once
USER_AGENT = f"crawlproj/{__version__}"
ROBOTSTXT_USER_AGENT = None  # the name that robots.txt and meta tags address; by default the one in USER_AGENT
CONTACT = None  # a URL or mail address for webmasters, added to the User-Agent
DOWNLOAD_DELAY = 1  # least seconds from the end of a response to the next request to that address
DOWNLOAD_SLOTS: dict[str, dict[str, float]] = {}  # a host's own delay, as in {"www.example.edu": {"delay": 5}}
DOWNLOAD_DELAY_JITTER = 0  # lengthens each delay by a random share, up to this one
DELAY_FACTOR = 5  # the pause is also at least this many times the last response's duration
ROBOTSTXT_OBEY = True  # obey robots.txt and its Crawl-delay
ROBOTSTXT_REFRESH = 21600  # seconds until robots.txt is read again
RETRY_TIMES = 2  # further tries after a failure that may pass

# Trouble

NETWORK_PATIENCE = 3600  # seconds for which a crawl waits for its own network
RETRY_ERRORS = False  # ask again now for every page and sitemap that has an error
ACCEPT_SITES: list[str] = []  # hosts or domains, or "all": record what they answer now, though the whole site changed

# What is fetched

DEPTH_LIMIT = 15  # fewest clicks from a seed; 0 for no limit
HOST_PAGE_BUDGET = 0  # pages from each host; 0 for no limit
URL_ALLOW: list[str] = []  # regular expressions; if there are any, a linked page must match one
URL_DENY: list[str] = []  # regular expressions; a URL that matches one is not fetched
BINARY_EXTENSIONS = sorted(BINARY)  # URLs with these extensions are recorded, not fetched
SITEMAPS_ENABLED = True  # `domain` and `media` read the sitemaps that robots.txt names, and linked feeds
READ_PDF = False  # fetch PDFs, and read their links and text
CHECK_LINKS = False  # ask once whether each target outside the scope, and each binary file, exists
TRAP_CREDIT = 150  # pages that add nothing, after which that part of a site is cut short; 0 turns trap rules off
REDIRECT_MAX_TIMES = 20  # redirects in a row

# Scripts

RENDER = "auto"  # run a page's scripts where they add links or text; or "always", or "never"
RENDER_CHROMIUM = None  # the name or path of Chromium, to run them in that and not in Lightpanda
RENDER_CHROMIUM_DOMAINS: list[str] = []  # use Chromium only within these

# Freshness

REVISIT_DAYS = 30  # mean age at which a page is due again; 0 makes all due, once
CONTINUOUS = False  # wait for the next page that is due, instead of ending

# Limits

URLLENGTH_LIMIT = 2083  # characters
DOWNLOAD_TIMEOUT = 60  # seconds for a whole response
DOWNLOAD_MAXSIZE = 16 * 2**20  # bytes of a page, after decompression
DOWNLOAD_FAIL_ON_DATALOSS = False  # what arrived of a page that was cut short is read, and the page is marked
COMPRESSION_MAX_ENCODINGS = 5  # layers of compression on one body
LINK_LIMIT = 50_000  # distinct links of a page
CONCURRENT_REQUESTS = 256  # under way at once, each to another server
FRONTIER_SITES = 2_000  # sites worked on at once; the rest take turns

# Media

FILES_STORE = None  # the folder for collected files; by default `files` under CRAWLPROJ_HOME
MEDIA_MAXSIZE = 2**30  # bytes of a collected file
MEDIA_TIMEOUT = 900  # the `media` spider's DOWNLOAD_TIMEOUT

# Judging pages

SENTENCE_MODEL = None  # a folder with the files of Xenova/all-MiniLM-L6-v2; by default the Hugging Face hub's cache

# Archives

WARC_STORE = None  # a folder: the crawl also writes its pages there, as WARC files
WARC_MAXSIZE = 10**9  # bytes of a WARC file, at which the next is begun; 0 for no limit

# The network

DOWNLOAD_VERIFY_CERTIFICATES = True  # a bad certificate is the page's error
CONNECTION_KEEPALIVE_TIMEOUT = 30  # seconds for which an idle connection may be used again
DNS_OVERRIDES: dict[str, str | list[str]] = {}  # host to address, in place of the DNS; "*" stands for all others
COOKIES_ENABLED = False  # only cookies that a redirect sets are returned; True returns all, as Scrapy does
COOKIES_FILE = None  # a browser's cookies.txt or JSON, for a site behind a login that you may crawl
DEFAULT_REQUEST_HEADERS = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}  # no language is preferred

# Logging

LOG_LEVEL = "INFO"  # DEBUG shows each request, and Scrapy's own messages
LOGSTATS_INTERVAL = 10  # seconds between progress lines in a log
LOG_FORMAT = "%(asctime)s %(levelname)s: %(message)s"  # time, level, message
LOG_FORMATTER = "crawlproj.engine.log_formatter.QuietFormatter"  # does not format what would not be shown

# Components. Set a rule to None to turn it off, or list your own beside it.

SPIDER_MIDDLEWARES = {
    "crawlproj.engine.page_output.PageOutputMiddleware": 10,
    "crawlproj.middlewares.scope.ScopeMiddleware": 100,
    "crawlproj.middlewares.length.LengthMiddleware": 110,
    "crawlproj.middlewares.extensions.ExtensionMiddleware": 120,
    "crawlproj.middlewares.patterns.PatternMiddleware": 130,
    "crawlproj.middlewares.login.LogoutMiddleware": 135,
    "crawlproj.middlewares.robotsmeta.RobotsMetaMiddleware": 140,
    "crawlproj.middlewares.redirects.RedirectLimitMiddleware": 150,
    "crawlproj.middlewares.traps.TrapMiddleware": 160,
    "crawlproj.middlewares.depth.DepthMiddleware": 170,
    "crawlproj.middlewares.robotstxt.RobotsTxtMiddleware": 180,
    "crawlproj.middlewares.budget.BudgetMiddleware": 190,
}
DOWNLOADER_MIDDLEWARES = {
    "crawlproj.engine.user_agent.UserAgentMiddleware": 500,
    "crawlproj.engine.site_trouble.SiteTroubleMiddleware": 549,
    "crawlproj.middlewares.routes.RouteCacheMiddleware": 548,
    "crawlproj.middlewares.cookies.RedirectCookiesMiddleware": 690,
    "crawlproj.middlewares.cookies.CookiesMiddleware": 700,
    "crawlproj.middlewares.dataloss.DataLossMiddleware": 950,
    "crawlproj.middlewares.login.LoginMiddleware": 990,
}
ITEM_PIPELINES = {
    "crawlproj.pipelines.warc.WarcPipeline": 799.9,
    "crawlproj.pipelines.postgres.PostgresPipeline": 800,
}
EXTENSIONS = {"crawlproj.engine.run.CrawlRun": 0, "crawlproj.engine.progress.Progress": 1}
FEED_EXPORTERS = {"csv": "crawlproj.formats.feeds.InertCsvExporter"}

# How the project sits in Scrapy.

BOT_NAME = "crawlproj"
COMMANDS_MODULE = "crawlproj.commands"
SPIDER_MODULES = ["crawlproj.spiders"]
NEWSPIDER_MODULE = "crawlproj.spiders"
ADDONS = {"crawlproj.engine.addon.Addon": 0}
SCHEDULER = "crawlproj.engine.scheduler.Scheduler"
DOWNLOADER = "crawlproj.engine.downloader.Downloader"
TWISTED_REACTOR_ENABLED = False
ASYNCIO_EVENT_LOOP = "uvloop.Loop"
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
RETRY_GIVE_UP_LOG_LEVEL = "DEBUG"  # the page's `error` says it
WARN_ON_GENERATOR_RETURN_VALUE = False
LOG_VERSIONS: list[str] = []
