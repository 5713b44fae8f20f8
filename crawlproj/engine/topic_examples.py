"""A topic's examples: fetched with the crawl's manners if they are URLs, and kept in the database for later runs."""

from crawlproj.download.errors import FetchError, LongPauseError, RefusedError
from crawlproj.engine.run import CrawlRun
from crawlproj.errors import UserError
from crawlproj.focus.clues import Example
from crawlproj.formats.examples import Examples, example_from
from crawlproj.parsing.mime import HTML_TYPES, declared_type, sniffed_type
from crawlproj.parsing.pages import REDIRECTS, by_name, content_type_of
from crawlproj.store.crawling.learning import StoredTopic, store_topic, stored_topic

MOST_REDIRECTS = 10


async def load_examples(run: CrawlRun, given: dict[str, Examples | None]) -> list[list[Example]]:
    """Given this run's `examples` and `negatives`, return the crawl's. What a run leaves out stays as it was."""
    if run.record is None:
        return [await _gather(run, examples) for examples in given.values()]
    sources = {name: examples.fingerprint if examples else None for name, examples in given.items()}
    stored = await run.record.database.call(stored_topic)
    if stored is None:
        texts = [[list(text) for text in await _gather(run, examples)] for examples in given.values()]
        stored = await run.record.database.call(store_topic, StoredTopic(sources, *texts))
    for name, source in sources.items():
        if source and source != stored.sources[name]:
            raise UserError(
                f"The crawl {run.record.crawl.name!r} was made with other {name}: "
                "leave that argument out, or choose another name with -a crawl=NAME."
            )
    return [[Example(*fields) for fields in group] for group in (stored.examples, stored.negatives)]


async def _gather(run: CrawlRun, examples: Examples | None) -> list[Example]:
    if examples is None:
        return []
    run.router.trust(examples.urls)
    texts = list(examples.texts)
    for url in examples.urls:
        try:
            texts.append(await _fetch(run, url))
        except (FetchError, LongPauseError, RefusedError) as error:
            raise UserError(f"The example {url} is of no use ({error}): leave it out, or give a saved copy.") from error
    return texts


async def _fetch(run: CrawlRun, url: str) -> Example:
    response = await run.requests.get(url, redirects=MOST_REDIRECTS, check=run.check_url)
    if not 200 <= response.status < 300:
        raise FetchError("it redirects without end" if response.status in REDIRECTS else f"HTTP {response.status}")
    content_type = content_type_of(by_name(response.headers))
    mime = sniffed_type(declared_type(content_type), response.body)
    if mime in (*HTML_TYPES, "text/plain") and (
        example := example_from(response.url, response.body, content_type.decode("latin-1"), mime in HTML_TYPES)
    ):
        return example
    raise FetchError("it has no text")
