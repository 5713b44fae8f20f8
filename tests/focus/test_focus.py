"""The parts of focused crawling that need no crawl: words, clues, the judge, the methods and the ranker."""

import random
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproj.errors import UserError
from crawlproj.focus import ranker
from crawlproj.focus.bayes import PRIOR_COUNT, NaiveBayes
from crawlproj.focus.clues import Clue, Example, FetchResult, Lead, read_clues, url_hash
from crawlproj.focus.experience import k_means, nearest
from crawlproj.focus.method import Method, Parent
from crawlproj.focus.ranker import Ranker
from crawlproj.focus.registry import find_method
from crawlproj.focus.simulation import SimulatedCrawl
from crawlproj.focus.topic import Topic
from crawlproj.focus.vectors import embed, token_vectors, tokenise, unit
from crawlproj.focus.words import url_parts, words
from crawlproj.parsing.pages import PageReader
from tests.support.topics import BIRDS, TRAINS, cue_web

LEARNERS = ("apprentice", "experience", "evidence")
HOME = "http://a.test/"


def clues_of(markup):
    page, document = PageReader().read(HOME, 200, {b"content-type": [b"text/html"]}, markup.encode())
    return read_clues(page, document, 0.7)


def play(name, topic, seeds, result_of, budget):
    simulation, fetched = SimulatedCrawl(find_method(name)(topic), seeds), []
    while len(fetched) < budget and (url := simulation.choose()):
        simulation.see(result_of(url))
        fetched.append(url)
    return fetched, simulation.ranker.method


@pytest.fixture(scope="module")
def birds():
    return Topic("birds and their habitat", [Example("", text) for text in BIRDS[:3]])


def test_words_keep_their_marks_and_lose_their_punctuation():
    assert words("पक्षी उड़ते हैं। Vo\u0308gel, (птицы)—l'oiseau\0x") == [
        "पक्षी",
        "उड़ते",
        "हैं",
        "Vögel",
        "птицы",
        "l",
        "oiseau",
        "x",
    ]


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("http://a.info/", ("a.info", [], "")),
        ("http://a.test/~jo/cs101/index.html", ("a.test", ["~jo"], "cs101")),
        ("https://a.test:8/w/Caf%C3%A9.php?id=3", ("a.test:8", ["w"], "Café id=3")),
    ],
)
def test_a_url_has_a_host_folders_and_a_name(url, parts):
    assert url_parts(url) == parts


def test_a_clue_has_the_words_around_its_link():
    clues = clues_of(
        "<title>Our list</title><h2>Sea birds</h2><p>See <b>al</b>so<a href=x><span>great</span> <i>auk</i></a>, now "
        "gone.</p><p>Or <a href=y><img alt=puffin></a> here <a href=x>again</a>"
    )
    around = [0, 0, 0, url_hash(HOME + "y"), 0, 0]
    assert clues[HOME + "x"] == Clue(
        HOME, 0.7, "great auk", "Sea birds See also", "now gone Or here again", "Sea birds", 0, 2, "Our list", around
    )
    assert clues[HOME + "y"][2:5] == ("puffin", "also great auk now gone Or", "here again")


@given(st.lists(st.text().map(lambda text: " ".join(words(text))), min_size=1, max_size=5))
def test_texts_embedded_together_are_embedded_as_alone(texts):
    alone = [unit(token_vectors()[tokenise([text])[0]].sum(0)) for text in texts]
    assert np.allclose(embed(texts * 40), alone * 40, atol=1e-4)


@pytest.mark.parametrize("description", ["birds and their habitat", ""])
@pytest.mark.parametrize("examples", [1, 3])
def test_pages_on_the_topic_are_judged_above_others(description, examples):
    topic = Topic(description, [Example("", text) for text in BIRDS[:examples]])
    assert min(topic.relevance(None, text) for text in BIRDS[3:]) > 0.3
    assert max(topic.relevance(None, text) for text in [*TRAINS, ""]) < 0.05


@pytest.mark.parametrize(
    ("description", "relevant", "other"),
    [
        ("birds and their habitat", BIRDS[3], TRAINS[0]),
        ("Vögel und ihre Nester", "Die Vögel bauen im Wald Nester.", "Der Zug und die Wagen stehen im Bahnhof."),
        ("птицы и гнёзда", "Весной птицы строят гнёзда в лесу.", "Поезд и вагоны стоят на станции."),
        ("πουλιά και φωλιές", "Τα πουλιά χτίζουν φωλιές στο δάσος.", "Το τρένο και τα βαγόνια είναι στον σταθμό."),
        ("पक्षी और घोंसले", "पक्षी जंगल में घोंसले बनाते हैं।", "रेलगाड़ी और डिब्बे स्टेशन पर खड़े हैं।"),
        (
            "鸟类和它们的栖息地",
            "许多鸟类在森林里筑巢，湿地也是候鸟的栖息地。",
            "火车和它们的车厢停在车站里，旅客正在买票。",
        ),
        (
            "野鳥とその生息地",
            "多くの野鳥は森に巣を作ります。湿地も大切な生息地です。",
            "電車とその車両は駅に止まっています。",
        ),
    ],
)
def test_a_description_alone_serves_in_any_language(description, relevant, other):
    topic = Topic(description)
    assert topic.relevance(None, relevant) > 0.5 > topic.relevance(None, other)


def test_a_negative_example_lowers_pages_like_it():
    cooking = "Roast the birds with garlic and butter, and serve the chicken with gravy from the oven."
    dinner = "Birds such as chicken are best roasted in the oven with butter."
    plain, warned = Topic("birds"), Topic("birds", negatives=[Example("", cooking)])
    assert warned.relevance(None, dinner) < 0.5 < plain.relevance(None, dinner)
    assert warned.relevance(None, BIRDS[3]) > 0.5


@given(
    st.lists(st.tuples(st.sets(st.integers(0, 5), min_size=1), st.booleans()), min_size=1), st.sets(st.integers(0, 5))
)
def test_naive_bayes_agrees_with_plain_counting(lessons, link):
    bayes = NaiveBayes(2)
    for features, good in lessons:
        bayes.learn(np.array(list(features)), good, 1)
    totals = {label: 1 + sum(good == label for _, good in lessons) for label in (True, False)}

    def chance(feature, label):
        seen = sum(feature in features for features, good in lessons if good == label)
        return seen / totals[label] + PRIOR_COUNT / sum(totals.values())

    odds = totals[True] / totals[False] * np.prod([chance(f, True) / chance(f, False) for f in link])
    assert bayes.odds([np.array(list(link), int)], np.array([1])) == pytest.approx([np.log(odds)], abs=1e-5)


def test_a_cluster_learns_from_the_lessons_of_another_but_less():
    bayes, cue = NaiveBayes(2), np.array([1])
    for _ in range(20):
        bayes.learn(cue, 1.0, 1)
        bayes.learn(np.array([2]), 0.0, 1)
    assert 0 < bayes.weights(cue, 0)[0] < bayes.weights(cue, 1)[0]


def test_k_means_finds_separate_groups():
    groups = np.repeat([0, 1, 2], [10, 20, 15])
    points = np.array([[0, 0], [3, 9], [6, 0]])[groups] + np.random.default_rng(0).normal(0, 0.3, (45, 2))
    assert nearest(points, k_means(points, 3)).tolist() == groups.tolist()


@pytest.mark.parametrize("name", [*LEARNERS, "parent"])
def test_only_learners_find_a_cue_that_is_unrelated_to_the_topic(name, birds):
    links, wanted = cue_web(1500)

    def result_of(path):
        relevance = 0.9 if path in wanted else 0.02
        return FetchResult(
            HOME + path, relevance, {HOME + to: Clue(path, relevance, "here", cue) for to, cue in links[path]}
        )

    fetched, method = play(name, birds, [HOME + "p0"], lambda url: result_of(url.removeprefix(HOME)), 200)
    harvest = statistics.mean(url.removeprefix(HOME) in wanted for url in fetched[100:])
    assert harvest > 0.55 if name in LEARNERS else harvest < 0.3
    assert [word.word for word in method.words()[:1]] == ["zork"] * (name in LEARNERS)


def test_evidence_ranks_a_telling_anchor_first_before_it_has_learnt(birds):
    leads = [Lead(f"{HOME}{n}", [Clue(HOME, 0.1, anchor)]) for n, anchor in enumerate(["steam trains", "sea birds"])]
    trains, sea_birds = find_method("evidence")(birds).rank(leads)
    assert sea_birds > 2 * trains


def test_evidence_learns_to_distrust_anchors_that_mislead(birds):
    method = find_method("evidence")(birds)

    def lead(number, anchor):
        return Lead(f"{HOME}{number}", [Clue(f"{HOME}list", 0.5, anchor)])

    for number in range(20):
        method.learn(lead(number, ["sea birds", "garden birds", "bird habitat"][number % 3]), 0.01)
        method.learn(lead(number + 100, ["timetable", "tickets", "office"][number % 3]), 0.9)
    owls, parking = method.rank([lead(200, "owls"), lead(201, "parking")])
    assert owls < parking


@pytest.mark.parametrize("name", LEARNERS)
def test_clues_taken_in_one_by_one_rank_as_if_given_at_once(name, birds):
    method = find_method(name)(birds)
    clues = [Clue(f"{HOME}{n}", n / 4, *text.split()[:4]) for n, text in enumerate(BIRDS[:4])]
    for number in range(60):
        method.learn(Lead(f"{HOME}{number}", [clues[number % 4]]), number % 2)
    growing = Lead(HOME)
    for clue in clues:
        growing.clues.append(clue)
        method.rank([Lead(HOME + "other", [Clue(HOME, 0.0)]), growing])
    assert method.rank([growing]) == pytest.approx(method.rank([Lead(HOME, clues)]), rel=1e-4)


class Moody(Method):
    """Changes its mind about every lead with each lesson."""

    mood = asked = 0

    def rank(self, leads):
        self.asked += len(leads)
        return [random.Random(f"{self.mood} {lead.url}").random() for lead in leads]

    def learn(self, lead, relevance):
        self.mood += 1


def test_a_simulated_crawl_follows_priorities_as_they_rise_and_fall():
    method = Moody(None)
    simulation, waiting = SimulatedCrawl(method, [HOME]), {f"{HOME}{n}" for n in range(90)}
    simulation.see(FetchResult(simulation.choose(), 0, dict.fromkeys(waiting, Clue(HOME, 0))))
    while waiting:
        best = max(waiting, key=lambda url: method.rank([Lead(url)]))
        assert simulation.choose() == best
        simulation.see(FetchResult(best))
        waiting.remove(best)
    assert simulation.choose() is None


def test_the_work_for_a_page_is_bounded_however_large_the_frontier():
    method = Moody(None)
    pool = Ranker(method, capacity=2_000)
    for page in range(40):
        pool.add({f"{HOME}{page}/{n}": [Clue(HOME, 0)] for n in range(500)})
    pool.changes()
    method.asked = 0
    pool.see(FetchResult(pool.best(1)[0].url))
    assert len(pool.changes()) <= 2 * ranker.RESCORED_BEST + ranker.PUBLISHED_BEST + ranker.PUBLISHED_CHANGES + 500
    assert 0 < method.asked <= ranker.RESCORED_BEST + ranker.RESCORED_IN_TURN + 3 * ranker.PUBLISHED_BEST
    assert len(pool) <= 2_000


def test_a_redirect_hands_its_clues_on_and_a_fetched_url_takes_none():
    pool = Ranker(Parent(None))
    pool.see(FetchResult(HOME, 0.8, {HOME + "old": Clue(HOME, 0.8)}))
    assert pool.see(FetchResult(HOME + "old", redirect=HOME + "new")) == {HOME + "new": [Clue(HOME, 0.8)]}
    assert pool.promise(HOME + "new") == 0.8
    assert pool.see(FetchResult(HOME + "new", 0.1, {HOME: Clue(HOME + "new", 0.1)})) == {}


@pytest.mark.parametrize("ranks", [[float("nan")], [2.0], [], None, ["high"]])
def test_ranks_that_cannot_be_used_are_refused(ranks):
    method = type("Broken", (Method,), {"rank": lambda self, leads: ranks})(None)
    with pytest.raises(UserError, match="Broken gave no usable ranks"):
        Ranker(method).add({HOME: [Clue(HOME, 0)]})
