"""Matrices on disk, in blocks, against dense ones."""

import igraph
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlproj.errors import UserError
from crawlproj.graph import betweenness, blocks, disk
from crawlproj.graph.adjacency import Graph
from crawlproj.graph.numbering import Numbering
from tests.support.blocks import tiny_blocks


@settings(max_examples=25)
@given(st.integers(1, 20), st.integers(0, 90), st.sampled_from([np.bool_, np.int32, np.float64]), st.integers(0, 99))
def test_each_operation_agrees_with_a_dense_matrix(tmp_path_factory, size, links, dtype, seed):
    rng, dense = np.random.default_rng(seed), np.zeros((size, size), dtype)
    (rows, columns), values = rng.integers(size, size=(2, links)), rng.integers(1, 5, links).astype(dtype)
    np.add.at(dense, (rows, columns), values)
    groups = rng.integers(-1, 3, size)
    with tiny_blocks(9), disk.files_in(tmp_path_factory.getbasetemp()):
        parts = (blocks.Entries(rows[k::4], columns[k::4], values[k::4]) for k in range(4))
        matrix = blocks.gather(parts, dense.shape, dtype)
        assert (matrix.toarray() == dense).all() and matrix.has_canonical_format
        assert matrix.nnz < 3 or disk.mapping_of(matrix.indices) is not None
        assert (blocks.transposed(matrix).toarray() == dense.T).all()
        assert (blocks.keeping(matrix, np.less).toarray() == np.triu(dense, 1)).all()
        assert (blocks.column_counts(matrix) == (dense != 0).sum(axis=0)).all()
        sums = blocks.merged(matrix, groups, groups + 1, (3, 4), np.float64).toarray()
    assert (sums == (np.eye(4)[groups + 1].T @ dense @ np.eye(4)[groups + 1])[1:]).all()


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    with disk.files_in(tmp_path / "gone"), pytest.raises(UserError, match=r"gone.*CRAWLPROJ_SCRATCH"):
        disk.on_disk(np.zeros(disk.SMALL))


@given(st.lists(st.integers(-(2**63), 2**63 - 1), unique=True))
def test_ids_are_found_at_their_places(ids):
    known = len(ids) // 2
    places = Numbering(np.array(ids[:known], np.int64)).of(np.array(ids, np.int64))
    assert places.tolist() == [*range(known), *[-1] * (len(ids) - known)]


def test_betweenness_finds_again_the_links_that_it_had_no_room_for():
    layers = np.arange(60).reshape(5, 12)
    links = np.array([(v, w) for k in range(5) for v in layers[k] for w in layers[(k + 1) % 5] if (v * w) % 7])
    assert len(links) > 2 * betweenness.KEPT_PER_NODE * 60
    want = igraph.Graph(60, links.tolist(), directed=True).betweenness()
    assert betweenness.betweenness(Graph.from_links(60, *links.T)).values == pytest.approx(want)
