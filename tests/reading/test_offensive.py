import pytest

from crawlproj.errors import UserError
from crawlproj.formats.wordlists import read_words
from crawlproj.parsing.html import Document
from crawlproj.reading.judge import all_words
from crawlproj.reading.offensive import OffensiveWords
from tests.support.texts import EASY


@pytest.fixture(scope="module")
def words():
    return OffensiveWords()


def in_page(words, markup):
    return words.find(all_words(Document("http://a.test/", markup.encode(), "text/html; charset=utf-8")))


@pytest.mark.parametrize(
    "line",
    [
        *("Get the FUCK out.", "what a clusterfuck", "Assholes!", "fuuuuuck", "shiiiit", "#bitchplease"),
        *("f*ck", "oh sh!t", "Sh1t.", "f***", "b!tch", "f.u.c.k", "f u c k", "ｆｕｃｋ", "fu\u200bck", "fuсk"),
        *("You stupid bitch.", "these hoes", "suck my cock", "Kiss my ass.", "Don't be such a dick."),
        *("a blow-job", "free porn", "What the hell?", "lol what a coon", "That is retarded."),
    ],
)
def test_offensive_lines_are_found(words, line):
    assert words.find(f"{EASY}\n{line}")


@pytest.mark.parametrize(
    "line",
    [
        "We had breast of chicken in Scunthorpe, Essex and Penistone. The cock crowed at dawn.",
        "Dick and Fanny read Moby Dick. A classic assassin passes the cockpit with a cocktail.",
        "The miller rode his ass to market. Two asses brayed.",
        "Pussy cat, pussy cat, where have you been?",
        "Father took the hoes to the field. She lifted her hoe. Ho, ho, ho!",
        "A female dog is called a bitch.",
        "He gathered faggots for the fire, and saw a chink of light.",
        "Blue tits and great tits eat oilseed rape. The sexes are alike.",
        "What a queer, gay little man! The thorn gave her a prick.",
        "The niggardly man sniggered at the shiitake. Mr Yamashita graduated summa cum laude.",
        "Homo sapiens built a dyke. Chapter XXX. God said: thou shalt not kill.",
        "King Cnut never saw Lesbos. Dick came from the U.S. on Twitter. Ho ho ho 😀",
        "The wind began to blow. Job pulled Jack off the wall.",
        "Shhhh! Hissss! Boooo! 5 * 3 = 15, **bold**, a*b*c, 4 p.m.",
    ],
)
def test_innocent_lines_are_spared(words, line):
    assert words.find(line) is None


def test_an_innocent_use_does_not_excuse_a_rude_one(words):
    assert words.find("The cock crowed.\nSuck my cock.")
    assert words.find("The dog ran home.\nShut up, you bitch.")


@pytest.mark.parametrize(
    "markup",
    [
        "<title>shit</title>",
        "<!-- this is shit -->",
        "<!--shit-->",
        '<img src=a alt="a shit picture">',
        "<a href=/ title=shit>home</a>",
        '<meta name="keywords" content="games,porn">',
        '<div id="comments" hidden><p>nice</p><p>shit</p></div>',
        "<p>sh<b>it</b></p>",
        "<p>&#115;hit&nbsp;happens</p>",
        "<table><td>oh</td><td>shit</td>",
        "<a href=a>Home</a><a href=b>Porn</a>",
        "<noscript>shit</noscript>",
        "<template><p>shit</p></template>",
        "<p>blow\njob</p>",
    ],
)
def test_every_part_of_a_page_is_searched(words, markup):
    assert in_page(words, markup)


@pytest.mark.parametrize(
    "markup",
    [
        "<p>s<b>crap</b> and <i>p</i>arse</p>",
        '<div class="wtf-grid"><script>const blocked = ["shit"]</script>',
        "<li>blow<li>job",
        f"<!-- &#{'1' * 5000}; -->",
        '<input type=hidden value="dGhpcyBpcyBub3Qg/wtf/YSB3b3JkIGF0IGFsbCBidXQgYSB0b2tlbg">',
    ],
)
def test_markup_makes_no_offence_of_its_own(words, markup):
    assert in_page(words, markup) is None


def test_users_add_words_and_phrases():
    words = OffensiveWords(added=["Zombie", "shut up", "cock", "c++", "笨蛋"])
    for text in ("Two ZOMBIES.", "Oh, shut  up!", "The cock crowed.", "I like C++.", "你是笨蛋吗"):
        assert words.find(text)
    assert words.find("A zombified cockerel. Shut the door and get up. Plan C.") is None


def test_users_allow_words_and_phrases():
    words = OffensiveWords(added=["turnip"], allowed=["damn", "bastard sword", "turnip", "bitch"])
    assert words.find("Damn! Two bastard swords, a turnip and some bitches.") is None
    assert words.find("Damn that bastard.") == "bastard"


@pytest.mark.parametrize(
    "content",
    [
        b"zombie\nshut up\n",
        b"\xef\xbb\xbfZombie\r\n\r\n# ours\r\nShut  up\r\n",
        b"zombie, shut up",
        b"zombie\n-----\n\xe2\x80\x8b\nshut up",
        b"Our list\n\nNo.;Word;Why\n1;zombie;scary\n2;shut up;rude, really\n",
        "word\tnote\nzombie\t\nshut up\trude\n".encode("utf-16"),
    ],
)
def test_a_word_list_is_read_however_it_was_saved(tmp_path, content):
    (tmp_path / "words.csv").write_bytes(content)
    assert read_words("offensive_words", str(tmp_path / "words.csv")) == ["shut up", "zombie"]


@pytest.mark.parametrize(
    ("argument", "complaint"), [("missing.txt", "cannot be read"), (" , ", "holds no word"), ("a " * 200, "too long")]
)
def test_a_bad_word_list_is_refused(argument, complaint):
    with pytest.raises(UserError, match=complaint):
        read_words("offensive_words", argument)
