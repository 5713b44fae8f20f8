"""Seeds and domains, as people type and save them."""

import pytest

from crawlproj.errors import UserError
from crawlproj.formats.seeds import read_domains, read_seeds, read_urls

TWO = ["https://a.test/", "http://b.test/x"]


@pytest.mark.parametrize(
    ("typed", "urls"),
    [
        ("https://a.test,b.test/x", TWO),
        (" HTTPS://A.test , b.test/x#top, https://a.test/,", TWO),
        ("https://a.test/?ids=1,2,http://b.test/x", ["https://a.test/?ids=1,2", TWO[1]]),
        ("http://a.test/x,y.html", ["http://a.test/x,y.html"]),
        ("localhost:8000,127.0.0.1/a", ["http://localhost:8000/", "http://127.0.0.1/a"]),
        ("bücher.test", ["http://xn--bcher-kva.test/"]),
    ],
)
def test_a_typed_list(typed, urls):
    assert read_urls(typed) == urls


def test_only_a_host_name_without_a_scheme_is_left_open_to_https():
    typed = "a.test,b.test:8443/x,1.test,c.test:80,http://d.test,e.test,http://e.test,localhost:81,127.0.0.1,[::1]/x"
    bare = [seed.url for seed in read_seeds(typed) if seed.bare]
    assert bare == ["http://a.test/", "http://b.test:8443/x", "http://1.test/"]


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("s.txt", "https://a.test\nb.test/x", "utf-8"),
        ("s.txt", "My seeds\r\n\r\n# first\r\n https://a.test  # home\r\n\r\nhttp://b.test/x\r\n", "utf-8-sig"),
        ("s.txt", "https://a.test\rhttp://b.test/x\r", "utf-16"),
        ("s", "https://a.test, http://b.test/x", "utf-8"),
        ("s.csv", "https://a.test,http://b.test/x", "utf-8"),
        ("s.csv", 'url\n"https://a.test"\n"http://b.test/x"\n', "utf-8"),
        ("s.csv", 'Name,URL\n"Université, A",https://a.test\nB,http://b.test/x\n', "cp1252"),
        ("s.CSV", "sep=;\nSeeds of 2027;;\n;;\nNo;Website;Note\n1;https://a.test;x, y\n;;\n2;b.test/x;\n", "utf-8"),
        ("s.txt", "https://a.test\tFirst one\nhttp://b.test/x\tSecond\n", "utf-16"),
        ("s.csv", "logo,seed\nhttp://c.test/1,https://a.test\nhttp://c.test/2,http://b.test/x\n", "utf-8"),
        ("s.csv", "A,https://a.test\nNo site,\nB,http://b.test/x\n", "utf-8"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert read_urls(str(tmp_path / name)) == TWO


@pytest.mark.parametrize("count", [1, 3])
def test_commas_inside_the_urls_of_a_text_file_stay(tmp_path, count):
    urls = [f"http://a.test/map?at={number},2" for number in range(count)]
    (tmp_path / "s.txt").write_text("\n".join(urls))
    assert read_urls(str(tmp_path / "s.txt")) == urls


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"http://a.test\nnot a url\n", "on line 2 of"),
        (b"htp://a.test\nhttp://b.test\n", "on line 1 of"),
        (b"\n# nothing\n", "holds no URL"),
        (b"PK\x03\x04workbook", "save it as CSV"),
        (b"old,new\nhttp://a.test,http://b.test\n", "Several columns"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, words):
    (tmp_path / "s.csv").write_bytes(content)
    with pytest.raises(UserError, match=words):
        read_urls(str(tmp_path / "s.csv"))


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("seeds.txt", "cannot be read"),
        ("lists/seeds", "cannot be read"),
        ("ftp://a.test", "not an http or https URL"),
        ("https://me:pw@a.test", "holds a password"),
        ("", "holds no URL"),
        ("~nobody-at-all/seeds", "cannot be read"),
        ("é" * 200, "not an http or https URL"),
    ],
)
def test_a_bad_list_is_refused_with_the_cause(typed, words):
    with pytest.raises(UserError, match=words):
        read_urls(typed)


def test_domains_as_people_type_them():
    assert read_domains("*.A.test, .edu;https://bücher.test/ a.test.") == ["a.test", "edu", "xn--bcher-kva.test"]
    with pytest.raises(UserError, match="not a domain"):
        read_domains("a.test/physics")
