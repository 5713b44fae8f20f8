"""The analysis in blocks on disk and on a Dask cluster gives what it gives in memory."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import duckdb
import numpy as np
import pytest
from distributed import Client
from pytest import approx

from benchmarks.analysis_scale import store_crawl
from crawlproj.analysis import cluster, needs
from crawlproj.api import Study
from crawlproj.errors import UserError
from crawlproj.formats import parquet_folder
from crawlproj.graph.jobs import Threads
from crawlproj.store.analysis import snapshots
from crawlproj.store.analysis.names import AnalysisKey
from crawlproj.store.analysis.shared_arrays import SharedArrays
from crawlproj.store.database import Database
from crawlproj.store.importing.edge_lists import add_edges
from crawlproj.store.queries.tables import RESULTS, open_network
from tests.support.blocks import tiny_blocks
from tests.support.product import wait_until

SHARED = r"select tablename from pg_tables where tablename like 'blocks\_%%'"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.setenv("CRAWLPROJ_SCRATCH", str(folder := tmp_path / "scratch"))
    return folder


@pytest.fixture
def weighted(database, scratch):
    rng = np.random.default_rng(0)
    labels = [f"http://h{n % 7}.test/word{n % 11}/{n}" for n in range(200)]
    add_edges(database, "test", labels, *rng.integers(200, size=(2, 1500)), rng.choice([0.5, 1, 4], 1500))
    return Study("test", database, progress=False)


def results(study, **options):
    measures = {key: value for key, value in study.analyze(**options).items() if isinstance(value, int | float)}
    tables = {name: study.table(name) for name in RESULTS}
    return measures, {
        name: table.sort_by([(column, "ascending") for column in table.column_names[:3]]).to_pydict()
        for name, table in tables.items()
    }


def assert_same(got, want):
    assert got[0] == approx(want[0]) and want[0]["edges"] > 0
    for name, table in want[1].items():
        for column, values in table.items():
            expected = [approx(value, rel=1e-5) if isinstance(value, float) else value for value in values]
            assert got[1][name][column] == expected, (name, column)


@pytest.mark.parametrize("options", [{}, {"by": "folder"}, {"max_pairs": 50, "all_pairs": True, "exclude": "7$"}])
def test_small_blocks_give_the_same_tables_and_leave_no_file(weighted, scratch, options):
    want = results(weighted, **options)
    with tiny_blocks(300):
        assert_same(results(weighted, **options), want)
    assert list(scratch.iterdir()) == []


def test_small_blocks_give_the_same_tables_for_pages_with_menus_and_anchors(database, scratch):
    store_crawl(database, "test", 600)
    want = results(study := Study("test", database, progress=False))
    assert study.summary()["cut"]["menu_links"] and want[0]["broken_links"] and want[1]["keywords"]["keyword"]
    with tiny_blocks(2000):
        assert_same(results(study), want)


def test_what_cannot_fit_is_refused_before_it_starts(weighted, monkeypatch, tmp_path):
    with monkeypatch.context() as patch, pytest.raises(UserError, match=r"GB of disk, and .*scratch has"):
        patch.setattr(needs, "DISK_PER_LINK", 1e15)
        weighted.analyze()
    for module, limit, words in ((needs, "MOST_ENTRIES", "up to 99 links"), (snapshots, "MOST_TEXT", "column url")):
        with monkeypatch.context() as patch, pytest.raises(UserError, match=words):
            patch.setattr(module, limit, 99)
            weighted.analyze()
    monkeypatch.setattr(needs, "CGROUP", tmp_path / "memory.max")
    needs.CGROUP.write_text("100000000\n")
    with pytest.raises(UserError, match=r"MB of memory, and 100 MB is free"):
        weighted.analyze()


def test_fewer_threads_run_where_memory_is_short(monkeypatch):
    begun = []
    for done, _ in enumerate(Threads(1).map(begun.append, range(20)), 1):
        assert len(begun) <= done + (2 if needs.THREADS == 1 else 1)
    monkeypatch.setattr(needs, "THREADS", 8)
    for free, threads in ((64e9, 8), (4e9, 3)):
        monkeypatch.setattr(needs, "free_memory", lambda free=free: free)
        found = needs.Needs.of(13_000_000, 260_000_000)
        assert found.threads == threads and found.memory < free


def test_an_analysis_says_what_it_needs_and_does_not_import_dask(weighted, database_url):
    code = "import sys, crawlproj.api as a; a.Study('test', sys.argv[1]).analyze(); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, database_url], capture_output=True, text=True, check=True)
    assert done.stderr.startswith("The analysis needs about")
    assert {"dask", "distributed", "numba"} & set(done.stdout.split()) == {"numba"}


def test_the_blocks_of_a_killed_analysis_are_dropped_and_those_of_a_live_one_are_not(weighted, database, database_url):
    with Database(database_url) as live:
        kept = SharedArrays(live)
        with Database(database_url) as killed:
            SharedArrays(killed)
        weighted.analyze()
        assert database.column(SHARED) == [f"blocks_{kept.table}"]


@pytest.fixture
def dask(tmp_path, scratch):
    """A scheduler's address, and a function that starts a worker."""
    listing, environment = tmp_path / "scheduler.json", os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
    common = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", listing
    with ExitStack() as stack:

        def start(*arguments):
            process = subprocess.Popen([Path(sys.executable).with_name("dask"), *arguments, *common], env=environment)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        wait_until(lambda: listing.exists() and listing.read_text().endswith("}"), 120)
        yield json.loads(listing.read_text())["address"], lambda: start("worker", "--nthreads", "1", "--no-nanny")


def test_a_cluster_gives_the_same_tables_though_a_worker_dies(weighted, database, dask, scratch, monkeypatch):
    (address, start_worker), options = dask, {"max_pairs": 50, "all_pairs": True}
    with monkeypatch.context() as patch, pytest.raises(UserError, match="has no workers"):
        patch.setattr(cluster, "PATIENCE", 3)
        weighted.analyze(scheduler=address)
    doomed, _ = start_worker(), start_worker()
    want, result, jobs = results(weighted, **options), cluster._result, []

    def killing(future):
        jobs.append(future.key)
        if len(jobs) == 8:
            doomed.kill()
        return result(future)

    monkeypatch.setattr(cluster, "_result", killing)
    with Client(address, set_as_default=False) as client, tiny_blocks(300):
        client.wait_for_workers(2, 120)
        assert_same(results(weighted, scheduler=client, **options), want)
        assert len(jobs) > 30 and len(client.nthreads()) == 1
        assert database.column(SHARED) == []

        def held():
            return len(sys.modules["crawlproj.analysis.cluster_worker"]._arrays)

        wait_until(lambda: not any(client.run(held).values()))


def test_the_graph_is_exported_as_a_folder_that_duckdb_reads(weighted, database, product, tmp_path, monkeypatch):
    folder = tmp_path / "graph"
    product.run("export", "test", "graph", "-o", folder)
    monkeypatch.setattr(parquet_folder, "ROWS_PER_FILE", 90)
    nodes = open_network(database, weighted.crawl, "edges")[0]
    parquet_folder.export_folder(nodes, AnalysisKey(weighted.crawl.id, ""), folder)
    assert len(list(folder.glob("nodes/*"))) == 3 and len(list(folder.glob("edges/*"))) > 10
    joined = f"""select s.url, t.url, weight from '{folder}/edges/*.parquet'
        join '{folder}/nodes/*.parquet' s on s.node = source join '{folder}/nodes/*.parquet' t on t.node = target"""
    urls, matrix = weighted.table("ranks")["url"].to_pylist(), weighted.matrix().todok()
    assert sorted(duckdb.sql(joined).fetchall()) == sorted((urls[s], urls[t], w) for (s, t), w in matrix.items())

    (folder / "nodes/notes.txt").write_text("mine")
    assert "new or empty folder" in product.run("export", "test", "graph", "-o", folder, code=1).complaint
    assert (folder / "nodes/notes.txt").exists()
