import bz2
import gzip
import lzma

import pytest

from crawlproj.errors import UserError
from crawlproj.formats.delimited import Pairs
from crawlproj.formats.edge_lists import EDGES, EdgeList
from crawlproj.formats.prefixes import read_prefixes
from crawlproj.formats.scores import read_score_file

CLEAN = b"1\t2\n2\t3\n3\t1\n"


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (path := tmp_path / "list").write_bytes(data)
        return path

    return save


@pytest.mark.parametrize(
    "data",
    [
        b"# Directed graph\n# FromNodeId\tToNodeId\n" + CLEAN,
        b"% sym\n1  2 0.5\n 2 3 1\n3\t1 2\n",
        b"1 2 {}\n2 3 {'weight': 1, 'a': 2}\n3 1 {}",
        b"\xef\xbb\xbfMy links;;\r\n;;\r\nTARGET;Weight;Source URL\r\n2;0,5;1\r\n\r\n3;1,5;2\r\n1;2,5;3\r\n",
        b'von,nach\r"1", "2"\r2,3\rvon,nach\r3,1\r',
        CLEAN.decode().encode("utf-16"),
        gzip.compress(CLEAN),
        bz2.compress(CLEAN),
        lzma.compress(CLEAN),
    ],
    ids=range(9),
)
def test_a_list_reads_the_same_however_it_was_saved(saved, data):
    assert list(Pairs(saved(data), EDGES)) == [("1", "2"), ("2", "3"), ("3", "1")]


def test_labels_keep_their_spaces_and_commas(saved):
    assert list(Pairs(saved(b"Smith, J\tNew York\nNA\tnull\n"), EDGES)) == [("Smith, J", "New York"), ("NA", "null")]
    assert list(Pairs(saved(b"id,p,q\n1,a,b\n"), EDGES, ("Q", "p"))) == [("b", "a")]


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (CLEAN + b"4\n", "Line 4 .* does not hold a source and a target"),
        (b"Links of my site\na b\nb c\n", "Line 1 .* more than two words"),
        (b"n,p,q\n1,5,6\n2,6,7\n", "--columns"),
        (b'a,b\n"c,d\ne,f\n', "quotes"),
        (b"caf\xe9,b\n", "UTF-8"),
        (gzip.compress(CLEAN)[:-9], "cannot be read"),
        (b"%%MatrixMarket matrix\n3 3 1\n1 2\n", "not a list"),
        (b"1,2\n#N/A,3\n", "Line 2 .* error value"),
    ],
    ids=range(8),
)
def test_a_doubtful_list_is_refused_with_the_cause(saved, data, complaint):
    with pytest.raises(UserError, match=complaint):
        list(Pairs(saved(data), EDGES))


def test_scores_take_a_decimal_comma_unless_it_is_ambiguous(saved):
    assert read_score_file(saved(b"Score;URL\n0,5;a\n2;b\n")).to_pydict() == {"url": ["a", "b"], "score": [0.5, 2]}
    grouped = saved(b"url\tscore\na\t1,200.5\nb\t1.200,5\nc\t1 200,5\n")
    assert read_score_file(grouped)["score"].to_pylist() == [1200.5] * 3
    for data, complaint in {b"a;1,234\n": "two ways", b"a,-1\n": "0 or more", b"a,1\na,2\n": "second score"}.items():
        with pytest.raises(UserError, match=complaint):
            read_score_file(saved(data))


@pytest.mark.parametrize(
    ("data", "columns", "weights"),
    [
        (b"Target;Weight;Source\n2;0,5;1\n3;;2\n", None, [0.5, 1]),
        (b"1 2 0.5\n2 3 4\n", None, [0.5, 4]),
        (b"1 2 {}\n2 3 {'a': 2, 'weight': 3}\n", None, [1, 3]),
        (b"p,q,year,n\na,b,2020,7\n", ("p", "q", "n"), [7]),
        (b"source,target,year\na,b,2020\n", None, None),
        (b"1 2 1600000000\n2 3 1600000001\n", None, None),
    ],
    ids=range(6),
)
def test_weights_are_read_and_other_numbers_are_not(saved, data, columns, weights):
    (edges := EdgeList()).read(saved(data), columns, None)
    assert (edges.weights if edges.weights is None else edges.weights.tolist()) == weights


def test_prefixes_take_the_spelling_of_urls(saved):
    listed = saved("Group\tURL prefix\nCafé\tHTTP://Uni.test:80/café/\nAll\tuni.test\n".encode())
    assert read_prefixes(listed, are_urls=True) == {"uni.test/caf%C3%A9/": "Café", "uni.test/": "All"}
    for data, complaint in {b"/physics/,P\n": "begin it with a host", b"a.test,A\na.test/,B\n": "second group"}.items():
        with pytest.raises(UserError, match=complaint):
            read_prefixes(saved(data), are_urls=True)
