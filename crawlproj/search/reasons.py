"""Why a search found nothing, in sentences for the reader."""

from crawlproj.parsing.mime import MEDIA_TYPES
from crawlproj.runtime.terminal import count
from crawlproj.search.filters import COLLECTED, Filters
from crawlproj.search.reader import Reader
from crawlproj.store.search.matches import UrlEnd

NO_TEXT = (
    "The crawl kept no text, so only titles, anchors and paths were searched. "
    "To search the text, crawl again with -s KEEP_TEXT=True -s REVISIT_DAYS=0."
)


def filter_reason(reader: Reader, filters: Filters) -> str | None:
    """Say why no document passes the filters, if none does."""
    if not reader.live.any():
        return "The crawl has no page that may be shown."
    if filters.host and not reader.tagged(f"host {filters.host}").any():
        return f"The crawl has nothing to show from the host {filters.host}."
    if filters.type and not reader.tagged(f"type {filters.type}").any():
        uncollected = f"{filters.type}/".startswith(MEDIA_TYPES) and not reader.tagged(COLLECTED).any()
        hint = " Only the media spider collects such files." * uncollected
        return f"The crawl has nothing to show of the type {filters.type}.{hint}"
    if filters.files and not reader.tagged(COLLECTED).any():
        return "The crawl has collected no file that may be shown."
    if (filters.max_grade is not None or filters.verdict) and not reader.index.graded:
        return "No page has a grade or a verdict: only the kids spider gives them."
    if filters.min_relevance is not None and not reader.index.judged:
        return "No page has a relevance: only a focused crawl gives one."
    return None if reader.passing(filters).any() else "Nothing passes these filters."


def url_reason(end: UrlEnd | None) -> str:
    if end is None:
        return "The crawl has not met that URL."
    if end.number is not None:
        return "That URL does not pass the filters."
    if end.status is not None and end.status >= 400:
        return f"That URL answered with HTTP {end.status}."
    if end.status is not None:
        return "That URL was fetched, but may not be shown."
    return {"pending": "That URL has not been fetched yet.", "fetched": "That URL could not be fetched."}.get(
        end.outcome, f"That URL was skipped: {end.outcome}."
    )


def words_reason(reader: Reader, filters: Filters, unfiltered: int, unknown: list[str]) -> str:
    """`unfiltered` documents would match but for the filters, and none has the `unknown` words."""
    if unfiltered:
        return f"Without the filters there would be {count(unfiltered, 'result')}."
    lacking = "Each word occurs, but no page fits the whole query."
    if unknown:
        lacking = f"No page has the word {' or '.join(f'“{word}”' for word in unknown)}."
    return lacking if reader.index.has_text or filters.files else f"{lacking} {NO_TEXT}"
