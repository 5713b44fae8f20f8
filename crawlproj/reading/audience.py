"""How much some words suggest that children are the audience. Link ranking starts from this, and then learns."""

import math
import re
from functools import lru_cache

from crawlproj.focus.words import stem

_CHILD_WORDS = """
    kid kids kidz child children childrens toddler preschool preschooler kindergarten nursery junior youngster
    pupil k12 ks1 ks2 eyfs phonics storybook storytime bedtime fairytale playground"""
_CHILD_TOPICS = """
    abc activities activity adventure alphabet animal baby beginner boy bunny cartoon color coloring colour
    colouring comic counting craft dinosaur dragon drawing easy elementary fable fairy family fun funny game girl
    homework joke kitten learn little magic maze monster pet picture pirate play poem primary princess puppy puzzle
    quiz read reader rhyme riddle school sing song spelling stories story tale teddy toy young zoo"""
_ADULT_TOPICS = """
    account accessibility adult advertise advertising business career cart casino checkout conference
    copyright corporate dating disclaimer donate employment finance governance insurance investor jobs journal legal
    license loan login mortgage policy press pricing privacy procurement register research signin subscribe terms"""
_WEIGHTS = {
    stem(word): weight
    for words, weight in ((_CHILD_TOPICS, 0.5), (_CHILD_WORDS, 1.2), (_ADULT_TOPICS, -1))
    for word in words.split()
}
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*")
_RUN_TOGETHER = re.compile(r"kid[sz]|child|toddler|preschool")  # as in a host's name
HEAD_LENGTH, ANCHORS = 1_000, 50  # of a page, so many characters and so many anchors are read


def kid_relatedness(text: str) -> float:
    """Return from -1 to 1 how strongly an anchor, a title or a URL speaks of children, or of grown-ups' business."""
    return math.tanh(sum(map(_weight, set(_WORD.findall(text)))))


def page_kid_relatedness(title: str, text: str, anchors: list[str]) -> float:
    """Return from 0 to 1 how much a page is about children or for them."""
    words = _WORD.findall(" ".join([text[:HEAD_LENGTH], *anchors[:ANCHORS]]))
    density = sum(map(_weight, words)) / (len(words) + 20)
    return max(0.0, 0.4 * kid_relatedness(title) + 0.6 * math.tanh(12 * density))


@lru_cache(50_000)
def _weight(word: str) -> float:
    return _WEIGHTS.get(stem(word)) or (1.2 if _RUN_TOGETHER.search(word.lower()) else 0.0)
