"""The layout of the index's bytes.

A segment lists its documents as DOCUMENT records. A word's posting in it has three arrays: the documents with the
word, counted from the segment's first; how often each has it, weighted as BM25F does; and the word's positions, counted
through the whole segment. A position is left free between fields, so no phrase runs from one into the next.
"""

import numpy as np

DOCUMENT = np.dtype(
    [
        ("id", "<i8"),
        ("start", "<i8"),  # the segment's first number times 2 ** 32, plus the document's first position
        ("weight", "<f4"),  # its PageRank over the mean
        ("grade", "<f4"),  # NaN if it has none
        ("relevance", "<f4"),
    ]
)
NUMBER, COUNT, POSITION = np.dtype("<u2"), np.dtype("<f2"), np.dtype("<u4")
MOST_DOCUMENTS = 2**16  # in a segment
