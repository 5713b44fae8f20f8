import csv

from tests.support.pdfs import pdf
from tests.support.web import Answer, html, moved, plain

FEED = Answer("<rss><channel><item><link>/from-feed</link></item></channel></rss>", mime="text/xml")


def broken(product):
    return {row["target"] for row in csv.DictReader(product.run("export", "test", "broken_links").out.splitlines())}


def test_feeds_and_pdfs_are_read_when_wanted_in_a_crawl_and_in_its_archive(product, web):
    paper = pdf("A paper about owls and their habitat.", "Data", links={1: "/from-pdf"}, title="Owls")
    routes = {
        "/": html("/paper.pdf", "/download", head="<link rel=alternate href=/feed>"),
        "/feed": FEED,
        "/paper.pdf": Answer(paper, mime="application/pdf"),
        "/download": Answer(pdf("Data", links={0: "/from-download"}), mime="application/octet-stream"),
        "*": html(text="An article"),
    }
    site = web.site(routes=routes)
    product.crawl(site.url(), WARC_STORE="warcs")
    assert sorted(site.paths) == ["/", "/download", "/feed", "/from-feed"]
    assert product.pages()[site.url("/feed")].role == "feed"

    web.log.clear()
    fields = '{"author": "meta[name=author]::attr(content)"}'
    product.crawl(site.url(), WARC_STORE="warcs", READ_PDF=True, KEEP_TEXT=True, FIELDS=fields)
    assert sorted(site.paths) == ["/download", "/from-download", "/from-pdf", "/paper.pdf"]
    page = product.pages()[site.url("/paper.pdf")]
    assert (page.title, page.mime, page.fields) == ("Owls", "application/pdf", {"author": "Admissions"})
    assert site.url("/paper.pdf") in product.run("search", "test", "habitat").out

    product.run("ingest", "copy", *(product.folder / "warcs").glob("*.warc.gz"), "-s", "READ_PDF=True")
    assert {ends: link[1:] for ends, link in product.links("copy").items()} == {
        ends: link[1:] for ends, link in product.links().items()
    }


def test_the_summary_names_the_pdfs_and_feeds_that_could_not_be_read(product, web):
    cut = Answer(FEED.body.partition("</channel>")[0], mime="text/xml")
    routes = {"/": html("/a.pdf", "/feed"), "/a.pdf": Answer("%PDF-1.4 no", mime="application/pdf"), "/feed": cut}
    site = web.site(routes=routes | {"/from-feed": html(text="An article")})
    summary = product.crawl(site.url(), READ_PDF=True).err
    assert "2 files that could not be read whole" in summary
    assert "the PDF is damaged" in summary
    assert "/from-feed" in site.paths
    assert broken(product) == set()


def test_feeds_are_left_unread_along_with_sitemaps(product, web):
    site = web.site(routes={"/": html("/feed"), "/feed": FEED})
    product.crawl(site.url(), SITEMAPS_ENABLED=False)
    assert site.paths == ["/", "/feed"]


def test_each_outside_or_binary_target_is_asked_for_once_and_not_crawled(product, web):
    routes = {
        "/robots.txt": plain("User-agent: *\nDisallow: /private"),
        "/": html("/further", head="<title>Partner</title>"),
        "/short": moved("/gone"),
        "/soft": html(head="<title>Page not found</title>"),
        "/members": plain("No", status=403),
    }
    partner, closed = web.site("partner.test", routes), web.site("closed.test")
    closed.close()
    outside = [*map(partner.url, ("/", "/short", "/soft", "/members", "/private", "/denied")), closed.url()]
    shy = f"<a rel=nofollow href={partner.url('/shy')}>Shy</a>"
    last = html("/lost.zip", "/data.zip", "http://nowhere.test/", *outside, text=shy)
    site = web.site(routes={"/": html("/last"), "/last": last, "/data.zip": Answer("PK", mime="application/zip")})
    limits = {"DEPTH_LIMIT": 1, "URL_ALLOW": "/last", "URL_DENY": "/denied"}
    assert "is complete" in product.crawl(site.url(), CHECK_LINKS=True, **limits).err
    assert sorted(partner.paths) == ["/", "/gone", "/members", "/short", "/soft"]
    assert sorted(site.paths) == ["/", "/data.zip", "/last", "/lost.zip"]
    gone = {site.url("/lost.zip"), partner.url("/short"), partner.url("/soft"), closed.url(), "http://nowhere.test/"}
    assert broken(product) == gone
    page = product.pages()[partner.url()]
    assert (page.role, page.title, page.depth) == ("checked", "Partner", 2)
    assert "Checked on" in product.run("explain", "test", partner.url()).out


def test_checks_can_be_added_later_are_made_again_when_due_and_give_way_to_a_wider_scope(product, web):
    partner = web.site("partner.test", {"/": html("/further"), "/further": html(text="More")})
    site = web.site(routes={"/": html("/a"), "/a": html(partner.url())})
    product.crawl(site.url())
    assert partner.log == []
    product.crawl(site.url(), CHECK_LINKS=True)
    product.crawl(site.url("/a"), CHECK_LINKS=True)  # which brings the target a click nearer
    assert partner.paths == ["/"]
    product.crawl(site.url(), CHECK_LINKS=True, REVISIT_DAYS=0)
    assert partner.paths == ["/", "/"]
    product.crawl(site.url(), CHECK_LINKS=True, domains="uni.test,partner.test")
    assert partner.paths == ["/", "/", "/", "/further"]
    assert product.pages()[partner.url()].role is None


def test_a_focused_crawl_judges_pdfs_and_checks_files(product, web):
    paper = Answer(
        pdf("Owls hunt at night, and owls nest in trees.", "More owls", links={1: "/b"}), mime="application/pdf"
    )
    site = web.site(routes={"/": html("/owls.pdf", "/lost.zip", text="Owls"), "/owls.pdf": paper, "/b": html(text="B")})
    product.crawl(site.url(), "best_first", topic="owls", READ_PDF=True, CHECK_LINKS=True)
    pages = product.pages()
    assert pages[site.url("/owls.pdf")].relevance > pages[site.url("/b")].relevance
    assert pages[site.url("/lost.zip")].status == 404
