"""A topic's examples: fetched with the crawl's manners if they are URLs, and kept in the record for later runs."""

from crawlproj.download.fetch import Fetch, FetchError, HeldError, RefusedError
from crawlproj.errors import UserError
from crawlproj.focus.clues import Example
from crawlproj.formats.examples import Examples, example_from
from crawlproj.frontier.frontier import Frontier
from crawlproj.items import Kind
from crawlproj.parsing.mime import HTML_TYPES, declared_type, sniffed_type
from crawlproj.parsing.pages import REDIRECTS, by_name, content_type_of, redirect_target
from crawlproj.store.crawling.learning import store_topic, stored_topic

MOST_REDIRECTS = 10


async def settle_examples(frontier: Frontier, given: dict[str, Examples | None]) -> list[list[Example]]:
    """Given this run's `examples` and `negatives`, return the crawl's. What a run leaves out stays as it was."""
    sources = {name: examples and examples.fingerprint for name, examples in given.items()}
    stored = await frontier.ledger.call(stored_topic)
    if stored is None:
        texts = [[tuple(text) for text in await _gather(frontier, examples)] for examples in given.values()]
        stored = await frontier.ledger.call(store_topic, sources, *texts)
    for name, source in sources.items():
        if source and source != stored.sources[name]:
            raise UserError(
                f"The crawl {frontier.crawl.name!r} was made with other {name}: "
                "leave that argument out, or choose another name with -a crawl=NAME."
            )
    return [[Example(*fields) for fields in group] for group in (stored.examples, stored.negatives)]


async def _gather(frontier: Frontier, examples: Examples | None) -> list[Example]:
    if examples is None:
        return []
    frontier.downloader.router.trust(examples.urls)
    texts = list(examples.texts)
    for url in examples.urls:
        try:
            texts.append(await _fetch(frontier, url))
        except (FetchError, HeldError, RefusedError) as error:
            raise UserError(f"The example {url} is of no use ({error}): leave it out, or give a saved copy.") from error
    return texts


async def _fetch(frontier: Frontier, url: str) -> Example:
    for _ in range(MOST_REDIRECTS + 1):
        # As with a page's images, neither scope nor depth applies.
        await frontier.clear(frontier.intake.target(url, 0, kind=Kind.EMBEDDED))
        await frontier.downloader.chore(url, fetch := Fetch())
        if fetch.error or (response := fetch.response) is None:
            raise FetchError(fetch.trouble)
        headers = by_name(response.headers)
        if response.status in REDIRECTS and (moved := redirect_target(url, headers)):
            url = moved
            continue
        if not 200 <= response.status < 300:
            raise FetchError(fetch.trouble)
        content_type = content_type_of(headers)
        mime = sniffed_type(declared_type(content_type), response.body)
        if mime in (*HTML_TYPES, "text/plain") and (
            example := example_from(url, response.body, content_type.decode("latin-1"), mime in HTML_TYPES)
        ):
            return example
        raise FetchError("it has no text")
    raise FetchError("it redirects without end")
