"""Finds offensive words: whole, stretched or disguised, and only in their rude meaning if they have another.

The words are better-profanity's, as offensive.toml corrects them. A search takes linear time. It goes through the
text's distinct words, and comes back to the text only for those that need their context.
"""

import re
import string
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from importlib.resources import files
from itertools import filterfalse
from typing import Any

from crawlproj.focus.words import UNSPACED
from crawlproj.reading.sources import profanity_list
from crawlproj.reading.words import CACHED_WORDS

PHRASE_REACH = 60  # characters from a word with two meanings, within which rude wording or slang counts
LONGEST_WORD = 60

_INVISIBLE = "\xad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_BREAKS = bytes(
    mark for mark in string.punctuation.encode() if mark not in b"*@$!#"
)  # those five may stand for letters
_TO_SPACES = bytes.maketrans(_BREAKS, b" " * len(_BREAKS))
_WORD_END = r"(?![^\W_])"
_LETTERS = re.compile(r"[^\W_]+")
_DISGUISE = re.compile(r"(?:[^\W\d]|[$5])[\w*@$!#]+[\w*]")
_LOOKALIKES = str.maketrans("013457@$!#аеіорсѕух", "oieastasi*aeiopcsyx")  # the last nine are Cyrillic
_STRETCHED = re.compile(r"(.)\1\1+")
_UNSPACED_SCRIPT = re.compile(f"[\u0e00-\u0eff{UNSPACED}]")


class OffensiveWords:
    """`added` and `allowed` are the user's words or phrases, and cover their plurals. Allowing wins."""

    def __init__(self, added: Iterable[str] = (), allowed: Iterable[str] = ()) -> None:
        rules = tomllib.loads(files("crawlproj.reading").joinpath("offensive.toml").read_text(encoding="utf-8"))
        senses = [_AmbiguousWords(rules, **entry) for entry in rules["two_meanings"]]
        self._senses = {word: sense for sense in senses for word in sense.words}
        listed = {term for term in (*profanity_list(), *rules["added"]) if term.isalnum()}
        self._harmless_alone = {*rules["harmless"].split(), *self._senses}
        self._words = listed - self._harmless_alone
        self._roots, self._disguised = re.compile(rules["roots"]), rules["disguised"].split()
        self._anywhere = re.compile(rules["anywhere"])
        self._phrases, self._added = _Terms(term for term in rules["added"] if " " in term), _Terms(map(_fold, added))
        self._allowed = _Terms(map(_fold, allowed))
        self._known_harmless: set[str] = set()

    def find(self, text: str, english: bool = True) -> str | None:
        """Return an offensive word or phrase of the text, if there is one. A line break ends a phrase.

        In another language only the user's words count, and the few English ones that mean nothing else anywhere.
        """
        words = _words_of(text)
        if allowed := self._allowed.patterns(words):
            text = _fold(text)
            for pattern in allowed:
                text = pattern.sub("_", text)
            words = _words_of(text)
        if not english:
            added = (found[0] for pattern in self._added.patterns(words) if (found := pattern.search(_fold(text))))
            return min(filter(self._anywhere.match, words), default=None) or next(added, None)
        unseen = words - self._known_harmless
        if plain := list(filter(self._is_offensive, unseen)):
            return min(plain)
        if len(self._known_harmless) > 2 * CACHED_WORDS:
            self._known_harmless.clear()
        self._known_harmless.update(word for word in unseen if len(word) <= LONGEST_WORD)
        patterns = self._phrases.patterns(words) + self._added.patterns(words)
        senses = dict.fromkeys(self._senses[word] for word in sorted(self._senses.keys() & words))
        text = _fold(text) + "\n" if patterns or senses else ""
        phrases = (found[0] for pattern in patterns if (found := pattern.search(text)))
        return next(phrases, None) or next(filter(None, (sense.find(text) for sense in senses)), None)

    def _is_offensive(self, word: str) -> bool:
        if word in self._harmless_alone or len(word) > LONGEST_WORD:
            return False
        if word in self._words or self._roots.search(word):
            return True
        if len(word) > 4 and word[-1] in "sz" and word[:-1] in self._words:
            return True
        if not (word.isascii() and word.isalpha()):
            return any(self._is_disguised(mask.translate(_LOOKALIKES), mask) for mask in _DISGUISE.findall(word))
        if not _STRETCHED.search(word):
            return False
        spellings = (_STRETCHED.sub(letters, word) for letters in (r"\1", r"\1\1"))
        return any(plain in self._disguised or (len(plain) > 3 and self._is_offensive(plain)) for plain in spellings)

    def _is_disguised(self, plain: str, mask: str) -> bool:
        if "*" not in plain:
            return plain != mask and plain in self._disguised
        alike = (word for word in self._disguised if len(word) == len(plain))
        return any(all(seen in (letter, "*") for seen, letter in zip(plain, word, strict=True)) for word in alike)


class _AmbiguousWords:
    """Words that are offensive in one meaning: near a `rude` pattern or slang, or with no `excuse` pattern in reach."""

    def __init__(self, rules: dict[str, Any], words: str, rude: str = "", excuse: str = "", reach: int = 400) -> None:
        self.words, self._slang, self._reach = words.split(), _whole(rules["slang"]), reach
        self._word = re.compile(f"(?:{'|'.join(map(_word_start, self.words))}){_WORD_END}")
        excuse = excuse.replace("{garden}", rules["garden"])
        self._rude, self._innocent = (_whole(pattern) if pattern else None for pattern in (rude, excuse))

    def find(self, text: str) -> str | None:
        uses = list(self._word.finditer(text))
        for start, end in _surroundings(uses, PHRASE_REACH):
            if self._rude and (found := self._rude.search(text, start, end)):
                return found[0]
            for line in text[start:end].splitlines():
                if (found := self._word.search(line)) and self._slang.search(line):
                    return found[0]
        # Once a page has shown which meaning it has in mind, it need not do so each time.
        if self._innocent and uses:
            excused = any(self._innocent.search(text, *around) for around in _surroundings(uses, self._reach))
            return None if excused else uses[0][0]
        return None


class _Terms:
    """Words and phrases, indexed by their last word so that a long list costs a page no more than a short one."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._by_last_word: dict[str, list[tuple[list[str], str]]] = defaultdict(list)
        unspaced = []
        for term in terms:
            words = _LETTERS.findall(term)
            if not words or _UNSPACED_SCRIPT.search(term):
                unspaced.append(re.escape(term))
                continue
            gap = r"[ ._*-]{1,2}" if len(max(words, key=len)) == 1 else r"[ \t-]{1,3}"  # spelt out, or a phrase
            first, *others = term.replace("-", " ").split()
            pattern = gap.join([_word_start(first), *map(re.escape, others)]) + "(?:e?s)?" + _WORD_END
            for ending in ("", "s", "es"):
                self._by_last_word[words[-1] + ending].append((words[:-1], pattern))
        self._always = [re.compile("|".join(unspaced))] if unspaced else []

    def patterns(self, words: set[str]) -> list[re.Pattern[str]]:
        """Return the patterns that could match a text with these words."""
        candidates = (entry for last in sorted(self._by_last_word.keys() & words) for entry in self._by_last_word[last])
        return [*self._always, *(re.compile(pattern) for others, pattern in candidates if words.issuperset(others))]


def _fold(text: str) -> str:
    if not text.isascii():
        for mark in _INVISIBLE:
            text = text.replace(mark, "")
        text = unicodedata.normalize("NFKC", text).replace("’", "'")
    return text.lower()


def _words_of(text: str) -> set[str]:
    """Return the distinct words, folded. One with symbols in it is there both whole and in its parts."""
    words = set(text.encode(errors="replace").translate(_TO_SPACES).lower().decode().split())
    unfolded = list(filterfalse(str.isascii, words))
    words.difference_update(unfolded)
    words.update(_fold(" ".join(unfolded)).split())
    words.update(_LETTERS.findall(" ".join(filterfalse(str.isalnum, words))))
    return words


def _whole(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{pattern}){_WORD_END}")


def _word_start(word: str) -> str:
    """Match where a word starts with these letters. A pattern that opens with plain letters is sought far faster."""
    return rf"{re.escape(word)}(?<![^\W_]{re.escape(word)})"


def _surroundings(uses: list[re.Match[str]], reach: int) -> list[tuple[int, int]]:
    """Return the stretches of whole words within reach of any use. They do not overlap."""
    stretches: list[tuple[int, int]] = []
    for use in uses:
        text, start, end = use.string, max(0, use.start() - reach), use.end() + reach
        start = max(start, text.find(" ", start, use.start())) if start else 0
        end = max(use.end() + 1, text.rfind(" ", use.end(), end)) if end < len(text) else end
        if stretches and start <= stretches[-1][1]:
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches
