"""Pages and keywords by year of publication, for the whole graph and for each community."""

import numpy as np
import pyarrow as pa

from crawlproj.analysis.columns import Column
from crawlproj.graph.adjacency import Ints
from crawlproj.graph.keywords import Words, keywords, listed_keywords


def count_years(years: Column, communities: Ints, words: Words) -> pa.Table:
    """Return the table `years`, from each page's year and its community, which is -1 for none.

    A year's keywords set its pages apart from the other dated pages of the same community, or of the whole.
    """
    whole = _by_year(years, np.zeros(len(years), np.int32), words).drop_columns("community")
    return pa.concat_tables([whole, _by_year(years, communities, words)], promote_options="default")


def _by_year(years: Column, sets: Ints, words: Words) -> pa.Table:
    year = years.fill_null(0).to_numpy()
    dated = (year > 0) & (sets >= 0)
    keys, of, sizes = np.unique(
        sets[dated].astype(np.int64) << 16 | year[dated], return_inverse=True, return_counts=True
    )
    groups = np.full(len(year), -1)
    groups[dated] = of
    found = listed_keywords(keywords(words, groups, np.where(dated, sets, -1)), len(keys))
    return pa.table({"community": keys >> 16, "year": keys & 0xFFFF, "pages": sizes, "keywords": found})
