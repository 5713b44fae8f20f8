"""The start of a run: store how it is set up, make pending what is due, and offer the seeds."""

import os

from scrapy.settings import BaseSettings

from crawlproj.download import router
from crawlproj.engine.run import CrawlRun
from crawlproj.engine.setting_changes import log_settings
from crawlproj.engine.setting_kinds import recorded_settings
from crawlproj.frontier.enqueuer import Enqueuer
from crawlproj.frontier.writer import MOST_OFFERS
from crawlproj.items import CHECKED
from crawlproj.store.crawling.batch import Batch
from crawlproj.store.crawling.commit import commit
from crawlproj.store.crawling.revisits import mark_due
from crawlproj.store.crawling.runs import PDF_SETUP, TLS_SETUP, stored_pauses
from crawlproj.store.encoding import row_id
from crawlproj.store.setups import store_setup

TLS_SETTINGS = (
    "DOWNLOAD_VERIFY_CERTIFICATES",
    "DOWNLOAD_TLS_MIN_VERSION",
    "DOWNLOAD_TLS_MAX_VERSION",
    "DOWNLOADER_CLIENT_TLS_CIPHERS",
)
TLS_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")


def start_run(settings: BaseSettings, run: CrawlRun, enqueuer: Enqueuer) -> None:
    assert run.record
    crawl, definition, database = run.record.crawl, run.record.definition, run.record.connection
    setups = {rule.reason: rule.setup for rule in run.enabled_rules if rule.reason}
    if run.rules.checks:  # so that what those rules skipped in earlier runs is checked now
        setups |= {rule.reason: [rule.setup, CHECKED] for rule in run.enabled_rules if rule.limits_following}
    if settings.getbool("READ_PDF"):
        setups[PDF_SETUP] = True
    setups[router.REASON] = row_id(0, repr([crawl.seeds, crawl.domains, settings.getdict("DNS_OVERRIDES")]))
    setups[TLS_SETUP] = row_id(0, repr([*map(settings.get, TLS_SETTINGS), *map(os.environ.get, TLS_VARIABLES)]))
    with run.record.begin(setups, recorded_settings(settings), settings.getbool("RETRY_ERRORS")):
        if restored := run.restored_settings:
            store_setup(database, crawl.id, restored.now)
            log_settings(restored)
        if not crawl.running:  # or a worker that joins would begin a second pass
            mark_due(database, crawl.id, settings.getfloat("REVISIT_DAYS"))
        unfinished = not (crawl.ending or crawl.running)  # the last run was killed, or this is the first
        run.router.trust([*crawl.seeds, *crawl.bare_seeds], definition.domains or ())
        run.gate.restore(stored_pauses(database, crawl.id), after_crash=unfinished and bool(crawl.rules))
        # A run that was killed may have stored its seeds, and not yet offered them all.
        writer = run.record.writer
        given = [seed for seed in definition.seeds if seed not in definition.bare_seeds]
        for seed in crawl.seeds if unfinished and definition.needs_seeds else given:
            enqueuer.offer(enqueuer.target(seed, 0), None)
            if len(writer.batch.offers) > MOST_OFFERS:
                commit(database, crawl.id, writer.batch, run.record.database.shared)
                writer.batch = Batch()
