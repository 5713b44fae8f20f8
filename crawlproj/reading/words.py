"""What is known of a single word, in lower case."""

import re
from collections.abc import Container, Iterator

from crawlproj.reading.sources import english_zipfs, pronunciations

CACHED_WORDS = 100_000

_CLITIC = re.compile(r"(?:'(?:s|d|ll|m|re|ve)|n't)$")
_VOWELS = re.compile(r"[aeiouyàâäéèêëîïôöùûü]+")
_SILENT_E = re.compile(r"(?:[^aeiouylsxzcgh]es|[^aeiouytd]ed|[^aeiouyl]e|[aeiouy]les?)$")
_ENDINGS = ("s", "es", "ed", "ing", "er", "est", "ly")


def is_numeral(word: str) -> bool:
    return word[0].isdigit()


def is_familiar(word: str, listed: Container[str]) -> bool:
    """Say whether a word is a numeral, is listed, or is a regular inflection of one that is. Nothing is stemmed."""
    if word in listed or is_numeral(word):
        return True
    if "-" in word:
        return word.replace("-", "") in listed or all(is_familiar(part, listed) for part in word.split("-"))
    word = _CLITIC.sub("", word)
    return word in listed or any(base in listed for base in _bases(word))


def _bases(word: str) -> Iterator[str]:
    """Yield the words that the spelling rules would inflect to this one."""
    for ending in filter(word.endswith, _ENDINGS):
        rest = word.removesuffix(ending)
        if len(rest) < 2:
            continue
        if ending != "es" or rest.endswith(("s", "x", "z", "ch", "sh", "o")):
            yield rest
        if rest[-1] == "i" and ending not in ("s", "ing"):
            yield rest[:-1] + "y"
        if ending == "es" and rest[-1] == "v":
            yield from (rest[:-1] + "f", rest[:-1] + "fe")
        if ending in ("ed", "ing", "er", "est"):
            yield rest + "e"
            if rest[-1] == rest[-2]:
                yield rest[:-1]
            if ending == "ing" and rest[-1] == "y":
                yield rest[:-1] + "ie"


def syllables(word: str) -> int:
    """Count by the dictionary, or else by groups of vowels. As in Fry's rules, each digit is a syllable."""
    if sounds := pronunciations().get(word):
        return max(1, sounds.count("0") + sounds.count("1") + sounds.count("2"))
    if "-" in word:
        return sum(map(syllables, word.split("-")))
    silent = bool(_SILENT_E.search(word.removesuffix("'s")))
    return max(1, len(_VOWELS.findall(word)) - silent + sum(map(str.isdigit, word)))


def zipf(word: str) -> float:
    """Return how common a word is in English: about 7 for "the", 4 for "rabbit", and 0 if it is unknown."""
    if is_numeral(word):
        return 4.5
    known = english_zipfs()
    if word in known:
        return known[word]
    return min(map(zipf, word.split("-"))) if "-" in word else known.get(_CLITIC.sub("", word), 0.0)
