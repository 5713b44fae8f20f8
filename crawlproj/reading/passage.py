"""Text as sentences and words, on pages where much of it has no full stop.

A line is the end of a sentence unless the next lines carry it on to a full stop, as in verse and picture books.
Labels, menus and headings are left out; captions and items of a list are a sentence each.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, filterfalse

import numpy as np

from crawlproj.reading.word_features import WordFeatures
from crawlproj.reading.words import is_numeral, zipf

SAMPLE = 3_000  # characters; a longer text is judged on evenly spaced pieces that add up to this
PIECES = 5
LONGEST_RUN = 8  # lines that one sentence may span
LONG_PHRASE = 8  # words, from which a line with no full stop is more than a heading

_WORD = re.compile(r"\d+(?:[.,:]\d+)+|[^\W_]{1,40}(?:['-][^\W_]{1,40}){0,5}")
_UNREADABLE = re.compile(r"https?://\S+|www\.\S+|\[\d{1,3}]")
_PLAIN = {"’": "'", "‘": "'", "“": '"', "”": '"', "\xad": "", "\u200b": "", "\u2010": "-"}
_TITLES = "Mr|Mrs|Ms|Dr|St|Mt|Jr|Sr|Prof|Rev|Gen|Col|Capt|Lt|Sgt|Gov|Messrs|vs|Fig|fig|approx|Vol|vol|pp|cf"
_ABBREVIATION = re.compile(rf"(?:\b(?:{_TITLES}|[B-HJ-Z])|\b[A-Za-z]\.[A-Za-z])$")
_STOP = re.compile(r"""[.!?](?<![.!?]{2})[.!?]*+["')\]]*+(?: ++|$)""")
_STOP_WITHOUT_SPACE = re.compile(r"\.(?<=[a-z]{2}\.)(?=[A-Z][a-z ])")
_SEPARATOR = re.compile(r"[|•·»›▪●→]")
_OPENERS = "A|An|The|This|These|Here|He|She|It|We|They|My|Our|Look|See|One|Two|Three|Some"
_CAPTION_START = re.compile(rf" (?<=[a-z] )(?=(?:{_OPENERS}) [a-z])")
_CONTINUES = re.compile(r"(?:[,;]|\b(?:a|an|and|but|for|from|his|my|of|or|said|the|their|to|with))$")


@dataclass(frozen=True)
class Passage:
    """The part of a text that is judged."""

    text: str  # its sentences, with their punctuation
    sentences: list[tuple[str, ...]]  # the words of each, in lower case
    words: list[str]  # all of those in a row
    counts: Counter[str]  # of each
    names: frozenset[str]  # those of them that are names
    left_out: int  # words of labels and headings

    @cached_property
    def word_features(self) -> WordFeatures:
        """With a row for each word of `counts`, in that order."""
        return WordFeatures(self.counts, self.names)

    @cached_property
    def totals(self) -> dict[str, float]:
        return self.word_features.totals(np.fromiter(self.counts.values(), int))


@dataclass(slots=True)
class _Sentence:
    text: str
    words: list[str]
    ended: bool


def read_passage(text: str) -> Passage:
    text = _sample(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        for mark, plain in _PLAIN.items():
            text = text.replace(mark, plain)
    text = _SEPARATOR.sub("\n", _STOP_WITHOUT_SPACE.sub(". ", _UNREADABLE.sub("", text)))
    lines = [" ".join(line.split()) for line in text.splitlines()]
    found = [sentence for run in _unwrapped(list(filter(None, lines))) for sentence in _sentences(run)]
    prose = [sentence for sentence in found if sentence.ended]
    phrases = [sentence for sentence in found if not sentence.ended and _is_phrase(sentence)]
    if _size(prose) >= _size(phrases):
        phrases = [sentence for sentence in phrases if len(sentence.words) >= LONG_PHRASE]
    kept = prose + phrases
    sentences = [tuple(" ".join(sentence.words).lower().split()) for sentence in kept]
    words = list(chain.from_iterable(sentences))
    return Passage(
        " ".join(s.text for s in kept), sentences, words, Counter(words), _names(kept), _size(found) - len(words)
    )


def _size(sentences: list[_Sentence]) -> int:
    return sum(len(sentence.words) for sentence in sentences)


def _sample(text: str) -> str:
    if len(text) <= SAMPLE:
        return text
    size = SAMPLE // PIECES
    pieces = []
    for start in (n * (len(text) - size) // (PIECES - 1) for n in range(PIECES)):
        pieces.append(text[_boundary(text, start) if start else 0 : _boundary(text, start + size)])
    return "\n".join(pieces)


def _boundary(text: str, place: int) -> int:
    """Return the next end of a sentence, or failing that of a line or a word."""
    ahead = text[place : place + 400]
    if stop := _STOP.search(ahead.replace("\n", " ")):
        return place + stop.end()
    return place + max(0, ahead.find("\n" if "\n" in ahead else " "))


def _unwrapped(lines: list[str]) -> Iterator[str]:
    """Join the lines that a sentence was wrapped over."""
    run: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        run.append(line)
        if len(run) > 1 and _STOP.search(line):
            # A list of single words that happens to stand above a sentence is not its beginning.
            if len(run) <= 3 or sum(part.count(" ") for part in run[:-1]) >= len(run):
                run = [" ".join(run)] if len(run) <= LONGEST_RUN else run
            yield from run[:-1]
            run = run[-1:]
        open_ended = not line.rstrip("\"')]").endswith((".", "!", "?"))
        if not (open_ended and (following[:1].islower() or _CONTINUES.search(line[-8:]))):
            yield from run
            run = []
    yield from run


def _sentences(run: str) -> Iterator[_Sentence]:
    start = 0
    for stop in _STOP.finditer(run):
        end = stop.end()
        if end < len(run):
            mark, before = stop[0].rstrip(), run[max(start, stop.start() - 8) : stop.start()]
            # "Stop!" he said. A lone full stop is believed even before a small letter, unless after a short word.
            if run[end].islower() and (mark != "." or before.endswith("etc") or len(before.rpartition(" ")[2]) < 3):
                continue
            if mark == "." and _ABBREVIATION.search(before):
                continue
        words = _WORD.findall(run, start, end)
        if words and not all(map(is_numeral, words)):  # "1." only numbers an item
            yield _Sentence(run[start:end], words, True)
        start = end
    for part in _CAPTION_START.split(run[start:]) if start < len(run) else ():
        if words := _WORD.findall(part):
            yield _Sentence(part, words, False)


def _is_phrase(sentence: _Sentence) -> bool:
    """Tell a caption from a label, a heading in title case, a row of figures or a line of code."""
    words, text = sentence.words, sentence.text
    if len(words) < 3 or sum(map(str.isalpha, text)) < 0.65 * len(text):
        return False
    if len(words) >= 2 * LONG_PHRASE and max(zipf(word.lower()) for word in words) < 6.5:
        return False  # a row of keywords: any sentence of this length has a word such as "the" or "is"
    return text.isupper() or 2 * sum(word[0].islower() for word in words) >= len(words)


def _names(sentences: list[_Sentence]) -> frozenset[str]:
    """A name has a capital where the sentence calls for none, and is never written without."""
    inside: set[str] = set()
    first: Counter[str] = Counter()
    for sentence in sentences:
        capitals = [word for word in filterfalse(str.islower, sentence.words[1:]) if word[0].isupper()]
        capitals = list(filterfalse(str.isupper, capitals))  # an acronym must be known like any other word
        if len(capitals) < 3 or 3 * len(capitals) < 2 * len(sentence.words):  # or else it is in title case
            inside.update(capitals)
            first[sentence.words[0]] += 1
    for word, count in first.items():
        if word.istitle() and len(word) <= 8 and zipf(word.lower()) < (5 if count > 1 else 2):
            inside.add(word)
    written = set(chain.from_iterable(sentence.words for sentence in sentences))
    return frozenset(lower for word in inside if (lower := word.lower()) not in written and zipf(lower) < 5.5)
