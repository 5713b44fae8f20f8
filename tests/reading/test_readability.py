import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproj.parsing.html import Document
from crawlproj.reading import formulas
from crawlproj.reading.features import REPETITION_WINDOW, features
from crawlproj.reading.judge import ReadingJudge
from crawlproj.reading.passage import SAMPLE, read_passage
from crawlproj.reading.sources import dale_chall_words
from crawlproj.reading.words import is_familiar, syllables
from tests.support.texts import EASY, HARD, MIDDLING

# 25 words in 3 sentences, with 37 syllables. Unfamiliar are "studious" (twice) and "peculiar".
WORKED = (
    "The studious girl met Anna at 9 in the morning. They carried two peculiar boxes home. "
    "Her studious brother was making a cake for them."
)
CAPTIONS = ["A red ball", "The big dog runs", "A cat in a hat", "My little sister", "We like the sun", "Two fat pigs"]


@pytest.fixture(scope="module")
def judge():
    return ReadingJudge()


def judged(judge, markup):
    return judge.judge(Document("http://a.test/", markup.encode(), "text/html; charset=utf-8"))


def lengths(text):
    return [len(sentence) for sentence in read_passage(text).sentences]


def test_dale_chall_on_a_worked_example(judge):
    assert judge.rate(WORKED).scores.dale_chall == pytest.approx(0.1579 * 12 + 0.0496 * 25 / 3 + 3.6365)


def test_dale_chall_adds_its_constant_only_above_five_percent():
    assert formulas.dale_chall(5, 10) == pytest.approx(1.2855)
    assert formulas.dale_chall(6, 10) == pytest.approx(5.0799)


def test_harris_jacobson_counts_each_unfamiliar_word_once(judge):
    assert judge.rate(WORKED).scores.harris_jacobson == pytest.approx(0.245 * 8 + 0.160 * 25 / 3 + 0.642 + 1.04)


def test_harris_jacobson_with_its_own_list_needs_no_offset():
    words = "the girl met at in morning they carry two box home her was make a for them".split()
    scores = ReadingJudge(harris_jacobson_words=words).rate(WORKED).scores  # "brother" and "cake" are now unfamiliar
    assert scores.harris_jacobson == pytest.approx(0.245 * 16 + 0.160 * 25 / 3 + 0.642)


def test_fry_on_a_worked_example(judge):
    # 148 syllables and 12 sentences in 100 words: at that height grade 5 ends at 144.8, and grade 6 at 150.4.
    assert sum(map(syllables, read_passage(WORKED).words)) == 37
    assert judge.rate(WORKED).scores.fry == 6
    assert [formulas.fry(syllables, 12) for syllables in (144, 145, 150, 151)] == [5, 6, 6, 7]


@pytest.mark.parametrize(("syllables", "sentences", "grade"), [(141, 6.3, 7), (110, 20, 1), (90, 60, 1), (250, 1, 13)])
def test_points_on_frys_graph(syllables, sentences, grade):
    assert formulas.fry(syllables, sentences) == grade


@given(st.floats(90, 220), st.floats(0, 30), st.floats(1, 40))
def test_more_syllables_never_lower_frys_grade(syllables, more, sentences):
    assert formulas.fry(syllables + more, sentences) >= formulas.fry(syllables, sentences)


def test_raw_scores_turn_into_the_published_grades():
    assert [formulas.harris_jacobson_grade(raw) for raw in (1.3, 3, 5.2, 8)] == [1, 2.9, 5.9, 11.3]
    assert [formulas.dale_chall_grade(raw) for raw in (5, 6, 7.5, 8)] == [5, 7, 10, 11]


@pytest.mark.parametrize("word", "studies studied studying bigger happiest boy's knives lying 1984 sun-dried".split())
def test_inflections_and_numerals_are_familiar(word):
    assert is_familiar(word, dale_chall_words())


@pytest.mark.parametrize("word", "studious studio happening's-eve kindliness national manes".split())
def test_words_are_not_stemmed(word):
    assert not is_familiar(word, {"study", "happen", "kind", "nation", "man"})


@pytest.mark.parametrize(
    ("word", "count"), [("cake", 1), ("idea", 3), ("1945", 4), ("sun-baked", 2), ("glorped", 1), ("zimbanate", 3)]
)
def test_syllables(word, count):
    assert syllables(word) == count


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('Mr. Fox met Dr. J. Owl at 3.30 p.m. today. "Stop!" he said. So did I. We left.', [11, 3, 3, 2]),
        ("Once there lived\na king and\nhis\ndaughter. She was\nvery kind.", [8, 4]),
        ("Twinkle, little star,\nHow I wonder what you are.", [9]),
        ("\n".join(CAPTIONS), [3, 4, 5, 3, 4, 3]),
        ("\n".join(CAPTIONS).lower(), [3, 4, 5, 3, 4, 3]),
        (" ".join(CAPTIONS), [3, 4, 5, 3, 4, 3]),
        ("Home | Games | About Our School\nA New Day\nThe sun came up at six.", [6]),
        ("eggs\nmilk\nflour\nsugar\nmix them all.", [3]),
        ("1. Get a cup.\n2. Fill it up.", [3, 3]),
        ("The cat ran.A dog sat down.", [3, 4]),
        ("the cat ran. the dog sat down.", [3, 4]),
        ("Owls hunt.[1] They fly, see https://a.test/owls.html now.", [2, 4]),
    ],
)
def test_sentences(text, expected):
    assert lengths(text) == expected


def test_a_long_text_is_sampled_from_end_to_end(judge):
    text = f"{EASY}\n" * 40 + f"{HARD}\n" * 200
    assert len(read_passage(text).text) < 1.5 * SAMPLE
    assert judge.rate(text).verdict == "too_hard"


def test_grades_are_on_the_school_scale(judge):
    assert judge.rate(EASY).grade <= 1.5
    assert 3 <= judge.rate(MIDDLING).grade <= 6.5
    assert judge.rate(HARD).grade >= 13


@pytest.mark.parametrize("pattern", ["That is a {}.", "I like to see the {}.", "May I have a {}?", "I see 2 {}s."])
def test_patterned_first_books_are_for_beginners(judge, pattern):
    assert judge.rate(" ".join(pattern.format(word) for word in "cat dog pig hen cow duck".split())).grade <= 1.5


@pytest.mark.parametrize("change", [str.upper, str.title, lambda text: f"{text} " * 6, lambda t: t.replace(".", "\n")])
def test_capitals_repetition_or_no_full_stops_do_not_make_hard_text_easy(judge, change):
    assert judge.rate(change(HARD)).grade >= 11


def test_a_menu_in_the_text_changes_nothing(judge):
    menu = "Accessibility\nCurriculum and assessment\nProfessional Development Courses\n"
    assert judge.rate(menu + EASY).grade == judge.rate(EASY).grade


def test_alt_text_counts_on_a_page_of_pictures(judge):
    judgement = judged(judge, "".join(f'<img src="a.png" alt="{caption}">' for caption in CAPTIONS))
    assert (judgement.verdict, judgement.text.splitlines()) == ("kept", CAPTIONS)
    assert judgement.grade <= 2


@pytest.mark.parametrize(
    "markup",
    [
        "",
        "<p>Look at my cat.</p><img src=a.png alt='a.png'>",
        "<img src=a.png alt='A red ball'>" * 30,
        "".join(f"<li><a href=/{n}>The big dog runs to me</a>" for n in range(30)),
        "<img src=a.png><nav>" + "".join(f'<img src="a.png" alt="{caption}">' for caption in CAPTIONS),
        f"<img src=a.png><footer>{EASY}</footer>",
        f"<p>{EASY}</p><table>" + "<tr><td>Molybdenum<td>95.95" * 200,
        "<p>" + "1 2 3 4 5. " * 30,
    ],
)
def test_too_little_text_is_never_guessed_to_be_easy(judge, markup):
    judgement = judged(judge, markup)
    assert (judgement.verdict, judgement.grade, judgement.scores) == ("unrated", None, None)


@pytest.mark.parametrize(
    "text",
    [
        "Die kat sit in die son. My hond is in die water. Dit is warm. My pen is in my hand. Ons het 'n bal.",
        "Le chat a un grand lit. Il dort sur la table. Papa a une pomme. Le chien court dans le jardin avec Marie.",
        "Der Hund ist im Haus. Die Katze hat einen Ball. Das Kind will in den Park. Mama und Papa sind da.",
        "Paka anakaa juani. Mbwa anakuja kucheza na mama. Wana mpira mwekundu. Ni siku nzuri kwa wote. Baba yuko hapa.",
        "Кошка сидит на солнце. Собака прибежала играть. У них был красный мяч. " * 3,
        "猫は日なたに座っています。犬が遊びに来ました。" * 9 + f"\n{EASY}",
    ],
)
def test_other_languages_get_no_grade(judge, text):
    judgement = judged(judge, f'<html lang="en"><p>{text}')
    assert (judgement.verdict, judgement.grade, judgement.scores) == ("unrated", None, None)


def test_foreign_names_and_a_wrong_lang_attribute_leave_english_english(judge):
    text = "Thandeka and Sipho go to Mbali's house. They eat ugali with Gogo. Then Thandeka and Sipho play with Mbali."
    assert judged(judge, f'<html lang="zu"><p>{text} It is fun.').verdict == "kept"


@given(st.lists(st.sampled_from(["cat", "studious", "peculiar", *["the"] * 60]), min_size=2, max_size=300))
def test_new_words_agree_with_a_plain_count(words):
    hard = [n for n, word in enumerate(words) if word in ("studious", "peculiar")]
    new = sum(words[n] not in words[max(0, n - REPETITION_WINDOW) : n] for n in hard)
    assert features(read_passage(" ".join(words) + "."))["new_unfamiliar"] == pytest.approx(new / len(words))


@given(st.lists(st.sampled_from([*"aI1.!?\"'\n -|é猫İ²<>_", "the ", "Cat ", "Mr. ", EASY]), max_size=80))
def test_any_text_gets_a_verdict_that_fits_its_grade(judge, pieces):
    judgement = judged(judge, "<pre>" + "".join(pieces))
    assert (judgement.grade is None) == (judgement.verdict == "unrated")
    assert judgement.grade is None or 0 <= judgement.grade <= 18
