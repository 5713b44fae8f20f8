"""Finding a table's separator."""

import pytest

from crawlproj.formats.labels import read_labels
from crawlproj.formats.seeds import read_urls
from crawlproj.formats.separators import MARKS, SEPARATORS, find_separator


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("a,b\nc,d", ","),
        ("a;b,c\nd;e", ";"),
        ("a,b,c\nd,e\nf;g", ","),
        ("a;1|b;1|c\nd;1|e;1|f;g", "|"),
        ("My two links\nNew York,Los Angeles\nRio de Janeiro,San Jose", ","),
        ("1 2 {}\n2 3 {'a': 1, 'b': 2}", " "),
        ("one\ntwo", "\t"),
    ],
)
def test_the_separator_is_the_one_that_splits_most_lines(text, separator):
    assert find_separator(text.splitlines(), SEPARATORS.values(), any) == separator


def test_a_header_outweighs_a_mark_that_every_value_holds():
    lines = ["Title; with a mark", "from,to", "a;1,b", "b;1,c"]
    assert find_separator(lines, MARKS, any) == ";"
    assert find_separator(lines, MARKS, any, lambda row: row == ["from", "to"]) == ","


def test_rows_of_unequal_length_keep_the_marks_in_their_urls(tmp_path):
    (path := tmp_path / "list.csv").write_text("url\tlabel\nhttp://a.test/1;v\t1\tx\nhttp://a.test/2;v\t0\n")
    assert read_urls(str(path)) == ["http://a.test/1;v", "http://a.test/2;v"]
    assert read_labels(path) == {"http://a.test/1;v"}
