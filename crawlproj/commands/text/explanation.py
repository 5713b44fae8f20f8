"""What became of a URL, in words."""

from crawlproj.commands.text.rendering import rendering_of_page
from crawlproj.errors import UserError
from crawlproj.items import CHECKED, ORPHAN_DEPTH, Kind
from crawlproj.parsing.domains import within
from crawlproj.parsing.robots import Robots
from crawlproj.parsing.routes import with_route
from crawlproj.parsing.sessions import without_session_ids
from crawlproj.parsing.urls import extension_of, host_of, join, normalise, origin_of, parameter_names
from crawlproj.runtime.terminal import count, moment, printable
from crawlproj.store.crawling.session_ids import SessionId, session_ids
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.queries.explain import PathStep, UrlRecord, click_path, url_record

REASONS = {
    "nofollow": "every link to it is marked nofollow, or stands on a page that is",
    "noimageindex": "the pages that show it say NOIMAGEINDEX",
    "unsuitable": "the pages that link to it are not fit for children",
    "asset": "it is a style sheet, an icon or the like",
    "not archived": "no archive that was loaded holds it",
}


def explain(database: Database, crawl: Crawl, typed: str) -> str:
    spellings = [typed] if "://" in typed else [f"https://{typed}", f"http://{typed}"]
    urls = list(filter(None, map(normalise, spellings)))
    if not urls:
        raise UserError(f"{typed!r} is not an http or https URL: correct it.")
    learnt = [row for url in urls for row in session_ids(database, crawl.id, origin_of(url))]
    bare = [without_session_ids(url, frozenset(row.name for row in learnt)) for url in urls]
    routes = list(filter(None, map(with_route, spellings)))
    known = dict.fromkeys(routes + urls + bare)
    record = next(filter(None, (url_record(database, crawl, url) for url in known)), None)
    notes = _dropped_parameters(typed, urls[0], learnt)
    if record is None:
        outside = crawl.domains and not within(host_of(urls[0]), [*crawl.domains, *crawl.adopted])
        remark = ", and its host is outside the scope" if outside else ""
        lines = [urls[0], *notes, f"Unknown: no page that the crawl has fetched links to it{remark}."]
    else:
        lines = [record.url, *notes, *_outcome(crawl, record), *_path(record, click_path(database, crawl, record.url))]
    return "\n".join(map(printable, lines))


def _dropped_parameters(typed: str, url: str, learnt: list[SessionId]) -> list[str]:
    """Say why the parameters that were typed are not in the crawl's URLs. `url` is the typed one, normalised."""
    kept = set(parameter_names(url))
    known = [name for name in parameter_names(join(url, typed) or url) if name not in kept]
    return [
        *(f"The parameter {name} is dropped from every URL: it only tracks visitors or sessions." for name in known),
        *(
            f"The parameter {row.name} is dropped from this site's links as a session id: {row.evidence}."
            for row in learnt
            if without_session_ids(url, frozenset([row.name])) != url
        ),
    ]


def _outcome(crawl: Crawl, record: UrlRecord) -> list[str]:
    lines = []
    if record.outcome == "pending":
        why = f", and its site is set aside: {record.set_aside}" if record.set_aside else ""
        tried = f" after {count(record.tries, 'attempt')} ({record.detail})" if record.tries else ""
        lines.append(f"Pending{tried}{why}.")
    elif record.outcome != "fetched":
        lines.append(f"Skipped by the rule {record.outcome}: {_reason(crawl, record)}.")
    if record.fetched_at and record.kind == Kind.SITEMAP:
        result = record.sitemap_error or count(record.entries or 0, "URL")
        lines.append(f"Fetched on {moment(record.fetched_at)}, as a sitemap: {result}.")
    elif record.fetched_at:
        size = None if record.size is None else count(record.size, "byte")
        robots = record.robots and f"robots directives {record.robots}"
        facts = [f"status {record.status}" if record.status else None, record.mime, size, robots, record.error]
        done = "Checked" if record.role == CHECKED else "Fetched"
        facts.append(record.placeholder and f"a {record.placeholder}")
        lines.append(f"{done} on {moment(record.fetched_at)}: {', '.join(filter(None, facts))}.")
        lines += rendering_of_page(record)
    return lines


def _reason(crawl: Crawl, record: UrlRecord) -> str:
    if record.outcome == "scope":
        return f"{host_of(record.url)} is not within {', '.join([*(crawl.domains or ()), *crawl.adopted])}"
    if record.outcome == "extension":
        return f".{extension_of(record.url)} is in BINARY_EXTENSIONS"
    if record.outcome == "robots.txt" and record.robots_txt is not None:
        robots = Robots(bytes(record.robots_txt), crawl.rules.get("robots.txt", "crawlproj"))
        if line := robots.forbidding_line(record.url):
            return f"line {line.number} says Disallow: {line.value}"
    return str(record.detail or REASONS.get(record.outcome, "it gave no detail"))


def _path(record: UrlRecord, steps: list[PathStep]) -> list[str]:
    if record.depth is None:
        heading = "First found by this path:"
    elif record.depth < ORPHAN_DEPTH:
        heading = f"{count(record.depth, 'click')} from a seed:"
    elif record.kind == Kind.SITEMAP:
        heading = "Named by robots.txt:"
    else:
        heading = "An orphan, to which no path of links leads from a seed:"
    return [heading, *(f"  {step.url}  ({_step(step, first=step is steps[0])})" for step in steps)]


def _step(step: PathStep, first: bool) -> str:
    if step.kind == Kind.SITEMAP:
        return "sitemap"
    if first:
        return {0: "seed", None: "no path from a seed"}.get(step.depth, "no longer linked")
    if step.tag in (None, "redirect", "refresh"):
        return str(step.tag or "listed")
    return f'<{step.tag}> "{step.anchor}"' if step.anchor else f"<{step.tag}>"
