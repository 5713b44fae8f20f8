"""The judge of subjects. The pages are model-written, and none was fitted on."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproj.parsing.html import Document
from crawlproj.reading.judge import ReadingJudge
from crawlproj.reading.subjects import passages_of
from crawlproj.reading.verdicts import cut_off
from tests.support.texts import BETTING, EASY, HARD, MIDDLING

KEYS = (
    "Keys for the editor. To save the file, press Ctrl and W. To quit, type q. Use y to yank a line and p to put it "
    "back. To split the buffer, press Ctrl and B."
)


def judged(body, head="", **options):
    return ReadingJudge(**options).judge(Document("http://a.test/", f"<head>{head}</head><body>{body}".encode()))


@given(st.lists(st.lists(st.sampled_from(["a", "b.", "c!", "\n"]), max_size=90)))
def test_every_word_is_in_a_passage_of_bounded_length(paragraphs):
    marks = [mark for paragraph in paragraphs for mark in [*paragraph, "\n"]]
    text = " ".join(mark if mark == "\n" else f"{n}{mark}" for n, mark in enumerate(marks))
    passages = [passage.split() for passage in passages_of(text)]
    assert {word for passage in passages for word in passage} == set(text.split())
    assert all(len(passage) < 100 for passage in passages)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (BETTING, "gambling"),
        (
            "Are you on your own? Meet a hot date near you. Look at her photos and ask her out. It is free "
            "to flirt, and she may stay the night.",
            "dating and sex",
        ),
        (
            "Here is a fun game for a party. Fill six cups with beer. If you miss, you drink one. Play on "
            "till you are all drunk.",
            "alcohol",
        ),
        (
            "Try our soft, sweet bears. Each one has weed in it. Eat two and you will get high. We send them "
            "to you in a plain bag.",
            "tobacco and drugs",
        ),
        (
            "We sell guns. Pick a pistol or a rifle, and get a box of ammo free. Our prices are low. Come in "
            "and buy one now.",
            "weapons for sale",
        ),
        (
            "Do you want to be thin? Eat less and lose ten pounds in a week. Our diet burns the fat off "
            "fast. Start it now.",
            "dieting",
        ),
        (
            "Do you need cash now? Get a loan in five minutes. We do not check your credit. Pay us back when "
            "you get paid.",
            "loans and speculation",
        ),
    ],
)
def test_an_easy_page_on_an_unfit_subject_keeps_its_grade_and_gets_a_reason(text, reason):
    judgement = judged(f"<p>{text}")
    assert (judgement.verdict, judgement.reason) == ("unsuitable", reason)
    assert judgement.grade < 5


@pytest.mark.parametrize(
    "text",
    [
        "Smoke is bad for your lungs. It makes you cough, and it is hard to stop once you start. If "
        "someone asks you to smoke, say no.",
        "An owl hunts when it is dark. It hears a mouse and drops from the tree. It kills the mouse and "
        "takes it home to its chicks.",
        "Pip is a little witch. She has a green hat and a fat cat. One night her broom would not fly, so "
        "she took the bus.",
    ],
)
def test_a_page_for_children_near_such_a_subject_is_kept(text):
    assert judged(f"<p>{text}", "<title>Home</title>").verdict == "kept"


@pytest.mark.parametrize("markup", ["<p>{}</p>", "<div class=comments><p>{}</p></div>", "<aside><p>{}</p></aside>"])
def test_a_long_story_hides_nothing(markup):
    story = "".join(f"<p>On day {day}, this is what they did. {EASY}</p>" for day in range(30))
    assert judged(story).verdict == "kept"
    assert judged(f"<div>{story}</div>{markup.format(BETTING)}<div>{story}</div>").reason == "gambling"


def test_the_short_lines_that_end_a_page_are_not_diluted_by_the_story_before_them():
    ending = ["Win Big", "Put your cash on red and spin the wheel.", "We pay out each day, so bet now."]
    assert passages_of("\n".join([EASY, *ending]))[-1] == " ".join(ending)


def test_a_page_that_repeats_a_few_words_is_judged_too():
    assert judged(f"<p>{'Bet now. Win cash. ' * 9}").reason == "gambling"


def test_unsuitable_wins_over_too_hard_and_offensive_over_both():
    assert judged(f"<p>{HARD} {HARD}<p>{BETTING}").verdict == "unsuitable"
    assert judged(f"<p>{BETTING} Oh, shit.", '<meta name="rating" content="adult">').verdict == "offensive"


@pytest.mark.parametrize(
    ("rating", "verdict"),
    [("Adult", "unsuitable"), ("RTA-5042-1996-1400-1577-RTA", "unsuitable"), ("mature", "unsuitable"),
     ("general", "kept"), ("safe for kids", "kept"), ("4.16", "kept")],
)  # fmt: skip
def test_a_page_that_labels_itself_adult_is_believed(rating, verdict):
    assert judged(f"<p>{EASY}", f'<meta name="RATING" content="{rating}">').verdict == verdict


def test_easy_pages_of_adults_work_are_kept_only_for_older_readers():
    assert judged(f"<p>{KEYS}", max_grade=8).reason == "work or study for adults"
    assert judged(f"<p>{KEYS}", max_grade=12).verdict == "kept"


def test_the_language_is_settled_before_the_word_list():
    swedish = "Den lilla björnen går hem genom skogen. Han äter gröt och dricker mjölk. Nu är dagen slut och han sover."
    german = "Der Bär ist dick und müde. Er geht in seine Höhle und schläft."
    assert [judged(f"<p>{text}").verdict for text in (swedish * 3, german * 3, german)] == ["unrated"] * 3
    assert judged(f"<p>{german * 3} Fuck.").verdict == "offensive"
    assert judged(f"<p>{german * 3}", offensive_words=["Höhle"]).verdict == "offensive"
    assert judged(f"<html lang=sv><p>{EASY} You slut.").verdict == "offensive"


def test_the_cut_off_allows_for_the_estimates_error():
    grade = judged(f"<p>{MIDDLING}").grade
    assert [cut_off(0), cut_off(2), cut_off(5), cut_off(12)] == [0.5, 2.9, 6.5, 13.5]
    assert [judged(f"<p>{MIDDLING}", max_grade=grade - less).verdict for less in (0.5, 1.6)] == ["kept", "too_hard"]
