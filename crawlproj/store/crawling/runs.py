"""The start and the end of one run of a crawl."""

from typing import Any

from psycopg2.extras import Json

from crawlproj import __version__
from crawlproj.errors import UserError
from crawlproj.store.crawling.blocked import mark_blocked
from crawlproj.store.crawling.changes import Changes, lock_writes
from crawlproj.store.crawling.commit import NOW_IN_SCOPE
from crawlproj.store.crawling.revisits import UNREAD_SITEMAP
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import row_id, storable
from crawlproj.store.tallies import MERGE_TALLIES

_JOIN = """
    update store.crawls set rules = %(rules)s, settings = %(settings)s, version = %(version)s, updated_at = now(),
        ending = null, failure = null, revision = revision + 1, {}
    where id = %(crawl)s"""
_LISTS = "seeds", "bare_seeds", "domains"
_REPLACING = ", ".join(f"{name} = %({name})s" for name in _LISTS)
# Since a worker read the lists of a running crawl, others may have added to them.
_ADDING = ", ".join(
    f"""{name} = case when %({name})s::text[] is not null
        then {name} || array(select unnest(%({name})s::text[]) except select unnest({name})) end"""
    for name in _LISTS
)
_BEGIN = """
    update store.crawls set started_at = now() where id = %(crawl)s;
    update store.sites set failures = 0, set_aside = null, resume_at = now(), worker = null, parked_on = null
    where crawl_id = %(crawl)s
        and (failures > 0 or parked_on is not null or set_aside is not null or resume_at > now() or worker is not null);
    delete from store.workers where crawl_id = %(crawl)s;
    delete from store.budgets where crawl_id = %(crawl)s;
    delete from store.paces where crawl_id = %(crawl)s;
    update store.pauses set until = now() + (until - stored_at), stored_at = now() where stored_at > now();
    delete from store.pauses where name in (select name from store.pauses where until < now() for update skip locked)"""

# A URL that only unfollowed links led to has no depth yet.
_JUDGE_AGAIN = """
    update store.urls u set outcome = 'pending', detail = null,
        kind = case when u.depth is null then 1 else u.kind end,
        depth = coalesce(u.depth, (select p.depth + 1 from store.urls p where p.id = u.parent))
    where u.crawl_id = %(crawl)s and u.outcome = any(%(reasons)s::text[])"""
_SKIPPED_SEEDS = """
    update store.urls u set outcome = 'pending', detail = null, depth = 0, hops = 0, parent = null
    where u.id = any(%(ids)s::bigint[]) and u.outcome not in ('pending', 'fetched')"""
_FAILED_SEEDS = """
    update store.urls u set outcome = 'pending'
    where u.crawl_id = %(crawl)s and u.outcome = 'fetched' and u.depth = 0
        and u.id in (select id from store.pages where crawl_id = %(crawl)s and (status >= 400 or error is not null))"""

_AGAIN = "update store.urls u set outcome = 'pending' where u.outcome = 'fetched' and u.id in ({})"
_PAGES = "select p.id from store.pages p where p.crawl_id = %(crawl)s and "
_ERRORS = _PAGES + "(p.status >= 400 or p.error is not null or p.render_problem is not null)"
_TLS_ERRORS = _PAGES + "p.failed and p.error ~ '^(its certificate|TLS failed)'"
_UNREAD_PDFS = _PAGES + "p.mime = 'application/pdf' and p.status < 300 and p.digest is null"
_SITEMAPS = "select id from store.sitemaps where crawl_id = %(crawl)s and "
# What a site gave when it had never served a page is asked for again by the runs of that day. Later it is due anyway.
_PROVISIONAL = f"""{_PAGES} p.failed and (p.error is null and p.status < 400 or exists (
    select from store.urls t join store.sites s on s.id = t.site_id
    where t.id = p.id and s.trouble_since > now() - interval '1 day'
))"""
TLS_SETUP = "tls"  # the key among a crawl's rules for its TLS settings
PDF_SETUP = "pdf"  # and for READ_PDF


def begin_run(
    database: Database, crawl: Crawl, rules: dict[str, Any], settings: dict[str, Any], retry_errors: bool = False
) -> None:
    """Store how this run is set up, and make pending what it might judge otherwise than the last run did."""
    altered = [reason for reason, setup in crawl.rules.items() if rules.get(reason) != setup]
    if crawl.running and (
        differing := {*altered, *rules.keys() - crawl.rules.keys()} - {"scope", "address", TLS_SETUP}
    ):
        raise UserError(
            f"The workers of {crawl.name!r} have the rule {min(differing)} set otherwise: give all the same settings."
        )
    parameters = {"crawl": crawl.id, "rules": Json(rules), "settings": Json(settings), "version": __version__}
    parameters |= {name: getattr(crawl, name) for name in _LISTS}
    with database.transaction():
        changes = Changes(database)
        lock_writes(changes, crawl.id)
        changes.run(_JOIN.format(_ADDING if crawl.running else _REPLACING), parameters)
        changes.run(MERGE_TALLIES, parameters)
        if not crawl.running:
            changes.run(_BEGIN, parameters)
        changes.change(_JUDGE_AGAIN, {"crawl": crawl.id, "reasons": [*altered, "middleware"]})
        changes.change(_SKIPPED_SEEDS, {"ids": [row_id(crawl.id, seed) for seed in crawl.seeds]}, lowered="true")
        if not crawl.running and not has_succeeded(database, crawl.id):
            changes.change(_FAILED_SEEDS, {"crawl": crawl.id})
        again = [_TLS_ERRORS] * (crawl.rules.get(TLS_SETUP) != rules.get(TLS_SETUP))
        again += [_UNREAD_PDFS] * (PDF_SETUP in rules.keys() - crawl.rules.keys())
        again += [_ERRORS, _SITEMAPS + "error is not null"] * retry_errors
        again += [_PROVISIONAL, _SITEMAPS + UNREAD_SITEMAP] * (not crawl.running)
        for query in again:
            changes.change(_AGAIN.format(query), {"crawl": crawl.id})
        changes.finish()
        if not crawl.running:
            mark_blocked(database, crawl.id)


def reopen_seeds(database: Database, crawl_id: int, seeds: list[str], domains: list[str]) -> None:
    """Make pending what a worker may have skipped before it knew of these seeds and this scope."""
    changes = Changes(database)
    lock_writes(changes, crawl_id)
    changes.change(_SKIPPED_SEEDS, {"ids": [row_id(crawl_id, seed) for seed in seeds]}, lowered="true")
    changes.change(NOW_IN_SCOPE, {"crawl": crawl_id, "domains": domains})
    changes.finish()


def discard_if_never_run(database: Database, crawl_id: int) -> None:
    """Remove a crawl that was made for a run which failed to start."""
    query = "delete from store.crawls where id = %s and revision = 0 and rules = '{}' and seeds = '{}'"
    database.run(query, [crawl_id])


def store_ending(database: Database, crawl_id: int, ending: str, failure: str | None = None) -> None:
    query = "update store.crawls set ending = %s, failure = %s, updated_at = now() where id = %s"
    database.run(query, [ending, storable(failure), crawl_id])


def has_succeeded(database: Database, crawl_id: int) -> bool:
    """Say whether any page of the crawl was ever served with success."""
    served = "select from store.{} where crawl_id = %(crawl)s and status between 200 and 299"
    served += " and coalesce(error, '') not like 'a bot check%%'"
    query = f"({served.format('pages')} limit 1) union all ({served.format('page_changes')} limit 1)"
    return bool(database.run(query, {"crawl": crawl_id}))


def stored_pauses(database: Database, _: int) -> dict[str, float]:
    """Return the seconds for which each server and host is still to be left alone."""
    return dict(database.rows("select name, extract(epoch from until - now())::float from store.pauses"))
