"""Bring the stored verdicts of a crawl for children up to date, before a search shows its pages.

People's rulings are applied, pages kept for their grade alone are judged by subject, and hosts' records count.
A record is taken from all that is stored, so it does not depend on the order of fetching.
"""

from itertools import batched

from crawlproj.reading.rulings import host_ruling, ruling_on
from crawlproj.reading.verdicts import SET_BY_PERSON, Verdict
from crawlproj.store.crawling import verdicts
from crawlproj.store.crawling.verdicts import Change
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database

LEAST_UNSUITABLE = 3  # pages, from which a host has a record
# Where more than this share of a host's pages are unsuitable, so is a kept page of this unfitness or more.
HOST_BARS = {0.8: 0.0, 0.5: 0.1}
BATCH_PAGES = 200


def review(database: Database, crawl: Crawl) -> None:
    if "max_grade" in crawl.arguments:
        apply_rulings(database, crawl)
        _judge_earlier_pages(database, crawl)
        _apply_host_records(database, crawl)


def apply_rulings(database: Database, crawl: Crawl) -> int:
    """Give stored pages the verdicts that people have set, and return how many changed."""
    rulings = verdicts.stored_rulings(database, crawl.id)
    origins = verdicts.site_origins(database, crawl.id) if rulings else {}
    sites = [site for site, origin in origins.items() if host_ruling(rulings, f"{origin}/")]
    changes = []
    for page in verdicts.judged_pages(database, crawl.id, rulings, sites, SET_BY_PERSON):
        verdict = ruling_on(rulings, page.url, page.verdict, page.reason)
        if verdict is None and page.reason == SET_BY_PERSON:
            changes.append(Change(page.id, Verdict.UNRATED, "it is to be judged again", fetch_again=True))
        elif verdict and (verdict, SET_BY_PERSON) != (page.verdict, page.reason):
            lacking = verdict not in (page.verdict, Verdict.UNSUITABLE)  # its text, or the pages behind its links
            changes.append(Change(page.id, verdict, SET_BY_PERSON, fetch_again=lacking))
    verdicts.change_verdicts(database, crawl.id, changes)
    return len(changes)


def _judge_earlier_pages(database: Database, crawl: Crawl) -> None:
    if not (ids := verdicts.kept_unjudged(database, crawl.id)):
        return
    from crawlproj.reading.judge import ReadingJudge  # it loads numpy and the model

    judge = ReadingJudge(crawl.arguments["max_grade"])
    for batch in batched(ids, BATCH_PAGES, strict=False):
        changes = []
        for page in verdicts.kept_texts(database, batch):
            if page.text:
                found = judge.judge_again(page.title, page.text)
                changes.append(Change(page.id, found.verdict, found.reason, found.unfitness or 0.0))
            else:
                changes.append(Change(page.id, Verdict.UNRATED, "its text was not stored", fetch_again=True))
        verdicts.change_verdicts(database, crawl.id, changes)


def _apply_host_records(database: Database, crawl: Crawl) -> None:
    records = verdicts.host_records(database, crawl.id, LEAST_UNSUITABLE)
    for share, bar in HOST_BARS.items():
        if sites := [site for record in records if record.share > share for site in record.site_ids]:
            pages = verdicts.kept_on(database, crawl.id, sites, bar)
            changes = [Change(page, Verdict.UNSUITABLE, "most of its host is unsuitable") for page in pages]
            verdicts.change_verdicts(database, crawl.id, changes)
