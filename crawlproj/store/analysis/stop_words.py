"""Stop words, from PostgreSQL's lists."""

from collections.abc import Collection

from crawlproj.store.database import Database

_LISTS = {"da": "danish", "de": "german", "es": "spanish", "fi": "finnish", "fr": "french", "hu": "hungarian"}
_LISTS |= {"it": "italian", "nb": "norwegian", "nl": "dutch", "no": "norwegian", "pt": "portuguese", "ru": "russian"}
_LISTS |= {"sv": "swedish", "tr": "turkish"}
_LISTED = """
    select word from unnest(%s::text[]) word
    where exists (select from unnest(%s::regdictionary[]) list where ts_lexize(list, word) = '{}')"""


def stop_words(database: Database, languages: Collection[str], words: list[str]) -> list[str]:
    """Return those of the words that are stop words in English or in one of the languages, such as `de`."""
    lists = {"english", *(_LISTS[language] for language in languages if language in _LISTS)}
    return database.column(_LISTED, [words, [f"{name}_stem" for name in lists]])
