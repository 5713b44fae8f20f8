import pytest

from crawlproj.analysis.canonicals import Version, is_believable


def version(url, title="Title", language="en", digest=None):
    return Version(url if "//" in url else f"https://www.uni.test{url}", title, language, digest or hash(url))


@pytest.mark.parametrize(
    ("copy", "original", "believed"),
    [
        (version("/a?sort=date"), version("/a"), True),
        (version("/node/7"), version("/about"), True),
        (version("/a/amp/", "Short"), version("/a"), True),
        (version("http://m.uni.test/a"), version("/a"), True),
        (version("/home", "Other", digest=1), version("/", digest=1), True),
        (version("http://mirror.test/a", digest=1), version("/a", digest=1), False),
        (version("/de/a", language="de"), version("/en/a"), False),
        (version("/a?lang=de", language=None), version("/a"), False),
        (version("/news?page=2"), version("/news"), False),
        (version("/news/page/2/"), version("/news/"), False),
        (version("/news/story"), version("/news/"), False),
        (version("/story"), version("/"), False),
        (version("/?p=7", "A story"), version("/"), False),
    ],
)
def test_a_canonical_is_believed_unless_it_is_a_known_mistake(copy, original, believed):
    assert is_believable(copy, original, crowded=False) == believed


def test_a_url_that_many_different_pages_name_was_named_by_a_template():
    assert not is_believable(version("/item?id=1"), version("/item"), crowded=True)
