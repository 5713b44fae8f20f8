"""A file is found by whatever its pages say of it."""

from tests.search.test_search import find, urls
from tests.support.web import Answer, html

FIGURES = """
    <figure><a href="/large.png"><img src="/small.png"></a><figcaption>A <b>king</b>fisher diving</figcaption></figure>
    <div class="wp-caption"><img src="/blog.png" alt="A bird"><p class="wp-caption-text">An avocet</p></div>
    <img src="/twice.png" alt="A heron"> <img src="/twice.png" alt="A bittern" title="An egret">
    <p class="title">An ibis</p> <img src="/plain.png">"""


def test_files_are_found_by_captions_and_further_alt_texts(product, web, database):
    shy = html(head="<meta name=robots content=noindex>", text='<figure><img src="/plain.png"><figcaption>An okapi')
    routes = {"/": html("/shy", text=FIGURES), "/shy": shy, "*": lambda asked: Answer(asked.path, mime="image/png")}
    site = web.site(routes=routes)

    def names(words):
        return sorted(url.rpartition("/")[2] for url in urls(database, words, type="image"))

    product.crawl(site.url(), "media", FILES_STORE=product.folder / "files")
    assert names("kingfisher") == ["large.png", "small.png"]
    assert find(database, "small.png").results[0].title == "A kingfisher diving"
    assert names("avocet") == ["blog.png"]
    assert names("heron") == names("bittern") == names("egret") == ["twice.png"]
    assert names("ibis") == names("okapi") == []
    assert product.query("select alt from media where url like '%twice.png'") == [("A heron",)]
    assert product.query("select from store.links where captions like '%okapi%'") == []

    site.routes["/"] = html(text=FIGURES.replace("avocet", "oriole"))
    product.crawl(site.url(), "media", FILES_STORE=product.folder / "files", REVISIT_DAYS=0)
    assert (names("avocet"), names("oriole")) == ([], ["blog.png"])
