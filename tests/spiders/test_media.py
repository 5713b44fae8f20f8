import hashlib

from tests.support.web import Answer, html, moved


def file(content, mime="image/png", **headers):
    return Answer(content, mime=mime, headers=headers)


def stored(folder):
    return sorted(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_media_are_collected_once_with_their_alt_text_and_source(product, web):
    cdn = web.site("cdn.test", {"/owl": file("owl"), "/linked.png": file("no"), "/page": html(text="<img src=/x.png>")})
    embeds = f"""<img src=/owl.png alt="An owl" srcset="/big.png 2x"><img src=/via alt=Moved>
        <img src="{cdn.url("/page")}"><video><source src=/film></video>"""
    routes = {
        "/": html("/song.mp3", "/a.zip", "/plain", "/second", cdn.url("/linked.png"), text=embeds),
        "/second": html(text="<img src=/owl.png alt=Again>"),
        "/owl.png": file("owl"),
        "/big.png": file("big"),
        "/via": moved(cdn.url("/owl")),
        "/film": file("film", "video/mp4"),
        "/song.mp3": file("song", "application/octet-stream"),
        "/plain": file("unmarked", "image/jpeg"),
    }
    site, folder = web.site(routes=routes), product.folder / "files"
    product.crawl(site.url(), "media", FILES_STORE=folder, DEPTH_LIMIT=1)
    assert stored(folder) == [b"big", b"film", b"owl", b"song", b"unmarked"]
    assert sorted(cdn.paths) == ["/owl", "/page"]
    rows = product.query("select * from media")
    assert {(row.url.removeprefix(site.origin), row.type, row.size, row.alt, row.source) for row in rows} == {
        ("/owl.png", "image/png", 3, "An owl", site.url()),
        ("/owl.png", "image/png", 3, "Again", site.url("/second")),
        ("/big.png", "image/png", 3, "An owl", site.url()),
        (cdn.url("/owl"), "image/png", 3, "Moved", site.url()),
        ("/film", "video/mp4", 4, "", site.url()),
        ("/song.mp3", "audio/mpeg", 4, "to /song.mp3", site.url()),
        ("/plain", "image/jpeg", 8, "to /plain", site.url()),
    }
    for row in rows:
        assert hashlib.sha256((folder / row.path).read_bytes()).hexdigest() == (folder / row.path).stem


def test_noimageindex_is_obeyed_however_the_image_is_reached(product, web):
    shy = html("/b.png", "/unmarked", "/c.wav", head="<meta name=robots content=noimageindex>", text="<img src=/a.png>")
    routes = {"/": html("/shy", "/header.png"), "/shy": shy, "/c.wav": file("sound", "audio/wav"), "*": file("image")}
    site = web.site(routes=routes | {"/header.png": file("image", **{"X-Robots-Tag": "noimageindex"})})
    product.crawl(site.url(), "media", FILES_STORE=product.folder / "files")
    assert stored(product.folder / "files") == [b"sound"]
    assert not {"/a.png", "/b.png"} & set(site.paths)


def test_a_large_file_earns_a_long_rest_and_one_too_large_leaves_nothing(product, web):
    routes = {"/": html("/large.png", "/2"), "/2": html("/huge.png"), "/large.png": file(b"x" * 400_000)}
    site = web.site(routes=routes)
    site.routes["/huge.png"] = file(iter([b"x" * 100_000] * 6))
    product.crawl(site.url(), "media", FILES_STORE=product.folder / "files", DELAY_FACTOR=3, MEDIA_MAXSIZE=500_000)
    assert [pause >= 1.2 for asked, pause in web.pauses(site.address) if asked.path == "/large.png"] == [True]
    assert list(map(len, stored(product.folder / "files"))) == [400_000]
    assert "larger than the limit" in product.pages()[site.url("/huge.png")].error


def test_a_store_that_cannot_be_written_stops_the_crawl_and_the_file_stays_pending(product, web):
    site, folder = web.site(routes={"/": html("/a.png"), "/a.png": file("owl")}), product.folder / "files"
    folder.mkdir()
    (obstacle := folder / hashlib.sha256(b"owl").hexdigest()[:2]).touch()
    assert "Files cannot be written" in product.crawl(site.url(), "media", FILES_STORE=folder, code=1).complaint
    obstacle.unlink()
    product.crawl(site.url(), "media", FILES_STORE=folder)
    assert stored(folder) == [b"owl"]
