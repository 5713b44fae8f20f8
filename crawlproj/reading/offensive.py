"""Finds offensive words: whole, stretched or disguised, and only in their rude meaning if they have another.

The words are better-profanity's, as offensive.toml corrects them. A search takes linear time.
"""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.resources import files
from typing import Any

from crawlproj.reading.sources import profanity_list

SLANG_REACH = 60  # characters from a word with two meanings
LONGEST_WORD = 60

_INVISIBLE = re.compile(r"[\xad\u200b-\u200f\u2060\ufeff]")
_PUNCTUATION = "\"'(),.:;?!“”‘"
_LETTERS = re.compile(r"[^\W_]+")
_DISGUISE = re.compile(r"[a-z$5][a-z\d*@$!#]+[a-z\d*]")
_LOOKALIKES = str.maketrans("013457@$!#аеіорсѕух", "oieastasi*aeiopcsyx")  # the last nine are Cyrillic
_STRETCHED = re.compile(r"(.)\1\1+")
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")


def _fold(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("’", "'")
    return text.lower()


def _whole(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])")


def _with_plural(term: str) -> str:
    return r"[ \t-]{1,3}".join(map(re.escape, re.split(r"[\s-]+", term))) + "(?:e?s)?"


class _TwoMeanings:
    """Some words that are offensive in one meaning."""

    def __init__(self, rules: dict[str, Any], words: str, rude: str = "", excuse: str = "", reach: int = 400) -> None:
        self.words, self._slang, self._reach = words.split(), _whole(rules["slang"]), reach
        excuse = excuse.replace("{garden}", rules["garden"])
        self._word = _whole("|".join(self.words))
        self._rude, self._excuse = (_whole(pattern) if pattern else None for pattern in (rude, excuse))

    def find(self, text: str) -> str | None:
        if self._rude and (found := self._rude.search(text)):
            return found[0]
        uses = list(self._word.finditer(text))
        for start, end in _surroundings(uses, SLANG_REACH):
            for line in text[start:end].splitlines():
                if (found := self._word.search(line)) and self._slang.search(line):
                    return found[0]
        # Once a page has shown which meaning it has in mind, it need not do so each time.
        if self._excuse and uses:
            excused = any(self._excuse.search(text, *around) for around in _surroundings(uses, self._reach))
            return None if excused else uses[0][0]
        return None


def _surroundings(uses: list[re.Match[str]], reach: int) -> list[tuple[int, int]]:
    """Return the stretches of whole words within reach of any use. They do not overlap."""
    stretches: list[tuple[int, int]] = []
    for use in uses:
        text, start = use.string, max(0, use.start() - reach)
        start = max(start, text.find(" ", start, use.start())) if start else 0
        end = use.end() + reach
        end = max(use.end(), text.rfind(" ", use.end(), end)) if end < len(text) else end
        if stretches and start <= stretches[-1][1]:
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches


class OffensiveWords:
    """`added` and `allowed` are the user's words or phrases, and cover their plurals. Allowing wins."""

    def __init__(self, added: Iterable[str] = (), allowed: Iterable[str] = ()) -> None:
        rules = tomllib.loads(files("crawlproj.reading").joinpath("offensive.toml").read_text(encoding="utf-8"))
        senses = [_TwoMeanings(rules, **entry) for entry in rules["two_meanings"]]
        self._senses = {word: sense for sense in senses for word in sense.words}
        listed = {term for term in (*profanity_list(), *rules["added"]) if term.isalnum()}
        self._words = listed - set(rules["harmless"].split()) - self._senses.keys()
        self._roots, self._disguised = re.compile(rules["roots"]), rules["disguised"].split()
        added = [_fold(term) for term in added]
        self._phrases = _Terms([*(term for term in rules["added"] if " " in term), *added])
        self._allowed = _Terms([_fold(term) for term in allowed])
        self._cached_notes = lru_cache(200_000)(self._notes)

    def find(self, text: str) -> str | None:
        """Return an offensive word or phrase of the text, if there is one. A line break ends a phrase."""
        text = _fold(text) + "\n"
        notes = self._all_notes(text)
        if allowed := self._allowed.patterns(notes):
            for pattern in allowed:
                text = pattern.sub("_", text)
            notes = self._all_notes(text)
        if plain := [note[1:] for note in notes if note[0] == "!"]:
            return min(plain)
        phrases = (found[0] for pattern in self._phrases.patterns(notes) if (found := pattern.search(text)))
        senses = dict.fromkeys(self._senses[word] for word in sorted(notes & self._senses.keys()))
        return next(phrases, None) or next(filter(None, (sense.find(text) for sense in senses)), None)

    def _all_notes(self, text: str) -> set[str]:
        chunks = set(text.split())
        long = [chunk for chunk in chunks if len(chunk) > LONGEST_WORD]  # these would bloat the cache
        return set().union(*filter(None, map(self._cached_notes, chunks.difference(long))), *map(self._notes, long))

    def _notes(self, chunk: str) -> tuple[str, ...]:
        """Return what matters in the text between two spaces: words to look into, and offensive ones after a "!"."""
        if (bare := chunk.strip(_PUNCTUATION)) != chunk and bare.isalpha() and len(bare) <= LONGEST_WORD:
            return self._cached_notes(bare)
        notes = []
        words = [chunk] if chunk.isalpha() else _LETTERS.findall(chunk)
        for word in words:
            if word in self._senses or word in self._phrases.words or word in self._allowed.words:
                notes.append(word)
            if word not in self._senses and len(word) <= LONGEST_WORD and self._is_offensive(word):
                notes.append(f"!{word}")
        if not (chunk.isascii() and chunk.isalpha()) and len(chunk) <= LONGEST_WORD:
            notes += [f"!{word}" for word in self._unmasked(chunk, words)]
        return tuple(notes)

    def _is_offensive(self, word: str) -> bool:
        if word in self._words or self._roots.search(word):
            return True
        if len(word) > 4 and word[-1] in "sz" and word[:-1] in self._words:
            return True
        if not _STRETCHED.search(word):
            return False
        spellings = (_STRETCHED.sub(letters, word) for letters in (r"\1", r"\1\1"))
        return any(plain in self._disguised or (len(plain) > 3 and self._is_offensive(plain)) for plain in spellings)

    def _unmasked(self, chunk: str, words: list[str]) -> Iterator[str]:
        if len(words) > 3 and max(map(len, words)) == 1 and "".join(words) in self._disguised:
            yield "".join(words)
        for mask in _DISGUISE.findall(chunk) if chunk.isascii() else [*words, *_DISGUISE.findall(chunk)]:
            plain = mask.translate(_LOOKALIKES)
            if plain != mask or "*" in mask:
                for word in self._disguised:
                    if len(word) == len(plain) and all(a in (b, "*") for a, b in zip(plain, word, strict=True)):
                        yield word


class _Terms:
    """Words and phrases, filed under their last word so that a long list costs a page no more than a short one."""

    def __init__(self, terms: list[str]) -> None:
        self.words: set[str] = set()  # all that a text must be searched for
        self._filed: dict[str, list[tuple[list[str], str]]] = defaultdict(list)
        unkeyed = []
        for term in terms:
            words = _LETTERS.findall(term)
            if not words or _UNSPACED_SCRIPT.search(term):
                unkeyed.append(re.escape(term))
                continue
            for last in (words[-1], f"{words[-1]}s", f"{words[-1]}es"):
                self.words.update([*words[:-1], last])
                self._filed[last].append((words[:-1], _with_plural(term)))
        self._always = [re.compile("|".join(unkeyed))] if unkeyed else []

    def patterns(self, words: set[str]) -> list[re.Pattern[str]]:
        """Return the patterns that could match a text with these words."""
        filed = (entry for last in sorted(words & self._filed.keys()) for entry in self._filed[last])
        return [*self._always, *(_whole(pattern) for others, pattern in filed if words.issuperset(others))]
