"""A query, read as web search engines read it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from crawlproj.parsing.urls import normalise
from crawlproj.search.words import LETTER, as_file_name, words

_QUOTES = str.maketrans(dict.fromkeys("“”„‟«»＂「」", '"'))
_SINGLE_QUOTED = re.compile(r"‘(.*?)’(?!\w)")
_PART = re.compile(r'(?P<minus>(?<!\S)-(?=[^\s-]))?(?:"(?P<quoted>[^"]*)"?|(?P<bare>[^\s"]+))')
_CLITIC = re.compile(r"(?<=\w)['’](?:s|re|ve|ll|d|m)\b", re.IGNORECASE)
_HOST_FIRST = re.compile(r"[\w-]+(\.[\w-]+)+(:\d+)?(/\S*)?")

type Phrase = tuple[str, ...]


@dataclass(frozen=True)
class Term:
    """A word, which may have any English ending unless it is quoted, or words that must follow one another."""

    words: Phrase
    exact: bool


@dataclass(frozen=True)
class Query:
    wanted: list[list[Term]]  # a page needs one term of each list
    excluded: list[Term]

    @property
    def terms(self) -> list[Term]:
        return [term for choice in self.wanted for term in choice]

    @property
    def phrase(self) -> Phrase:
        """Its words as they were typed, unless it gives a choice between words."""
        plain = all(term.exact for choice in self.wanted if len(choice) > 1 for term in choice)
        return tuple(word for choice in self.wanted for word in choice[0].words) if plain else ()

    def needed(self, stop_words: Collection[str]) -> list[list[Term]]:
        """Return `wanted` without its bare stop words, unless there is nothing else."""
        others = [choice for choice in self.wanted if any(t.exact or t.words[0] not in stop_words for t in choice)]
        return others or list(self.wanted)


def parse_query(text: str) -> Query:
    query, choosing = Query([], []), False
    parts = list(_PART.finditer(_SINGLE_QUOTED.sub(r'"\1"', text).translate(_QUOTES)))
    for number, part in enumerate(parts, 1):
        if part[0].lower() == "or" and query.wanted and not choosing and number < len(parts):
            choosing = True
        elif terms := _terms(part["bare"] or part["quoted"], quoted=not part["bare"]):
            if part["minus"]:
                query.excluded.extend(terms)
            elif choosing:
                query.wanted[-1].extend(terms)
            else:
                query.wanted.append(terms)
            choosing = False
    return query


def _terms(typed: str, quoted: bool) -> list[Term]:
    """Return the ways to read one part of a query: `os.path` is a phrase, or the name of a file."""
    typed = typed if quoted else _CLITIC.sub("", typed)
    if not (plain := tuple(words(typed))):
        return []
    name = tuple(words(as_file_name(unquote(typed).rstrip("?!,."))))
    return [Term(read, quoted or len(read) > 1) for read in dict.fromkeys([plain, name]) if read]


def urls_meant(text: str) -> list[str]:
    """Return the URLs that the query may be, if it is nothing but a URL, with or without its scheme."""
    text = text.strip("<>\"'“”")
    spellings = [text] if re.fullmatch(r"(?i)https?://\S+", text) else []
    spellings += [f"{scheme}://{text}" for scheme in ("https", "http") if _HOST_FIRST.fullmatch(text)]
    return list(filter(None, map(normalise, spellings)))


def respelled(text: str, spellings: Mapping[str, str]) -> str:
    return re.sub(f"{LETTER}+", lambda found: spellings.get("".join(words(found[0])), found[0]), text)
