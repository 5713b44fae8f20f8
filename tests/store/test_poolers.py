"""PostgreSQL behind a real PgBouncer."""

import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from psycopg2.extensions import parse_dsn

from crawlproj.errors import UserError
from crawlproj.services.home import private_folder
from crawlproj.store.crawls import ensure_crawl
from crawlproj.store.database import Database
from tests.support.product import wait_until
from tests.support.random_web import RandomWeb
from tests.support.web import html

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
pytestmark = pytest.mark.skipif(not PGBOUNCER, reason="needs pgbouncer")
CONFIGURATION = """
[databases]
pooled = host={host} dbname={dbname} user={user}
[pgbouncer]
unix_socket_dir = {folder}
auth_type = any
"""


@pytest.fixture
def pooler(cluster, database_url, home):
    """Start PgBouncer with these settings before the test's database, and return the URL that leads through it."""
    folder = home / "pooler"
    private_folder(folder, cluster.run_as.get("user", -1))
    with ExitStack() as stack:

        def start(**settings):
            lines = [CONFIGURATION.format(folder=folder, **parse_dsn(database_url))]
            (folder / "ini").write_text("\n".join(lines + [f"{name} = {value}" for name, value in settings.items()]))
            process = stack.enter_context(subprocess.Popen([PGBOUNCER, "--quiet", folder / "ini"], **cluster.run_as))
            stack.callback(process.kill)
            wait_until((folder / ".s.PGSQL.6432").exists)
            return f"postgresql://anyone@/pooled?host={folder}&port=6432"

        yield start


@pytest.mark.parametrize(
    ("mode", "sessions", "round_robin"),
    [("transaction", 1, 0), ("transaction", 4, 0), ("transaction", 2, 1), ("transaction", 3, 1), ("statement", 1, 0)],
)
def test_shared_sessions_are_refused_in_whatever_order_they_are_handed_out(pooler, mode, sessions, round_robin):
    url = pooler(pool_mode=mode, default_pool_size=sessions, server_round_robin=round_robin)
    with ExitStack() as busy:
        for _ in range(sessions if sessions > 1 else 0):  # opens all of the pool's sessions
            other = busy.enter_context(Database(url))
            busy.enter_context(other.transaction())
            other.run("select")
    with Database(url) as database, pytest.raises(UserError, match="pooler in transaction mode"):
        ensure_crawl(database, "test", "domain", {})


@pytest.mark.parametrize("sessions", [1, 5])
def test_session_mode_is_accepted_even_with_no_session_to_spare(pooler, sessions):
    with Database(pooler(pool_mode="session", default_pool_size=sessions)) as database:
        assert ensure_crawl(database, "test", "domain", {}).name == "test"


def test_in_transaction_mode_a_crawl_can_be_read_but_none_is_run_loaded_or_deleted(product, web, pooler, tmp_path):
    site = web.site(routes={"/": html("/a"), "*": html()})
    product.crawl(site.url())
    asked = len(web.log)
    (tmp_path / "edges.csv").write_text("source,target\na,b\n")
    product.environment["CRAWLPROJ_DATABASE_URL"] = pooler(pool_mode="transaction")
    refusals = [product.crawl(site.url(), crawl="other", code=1)]
    refusals += [product.run(*command.split(), code=1) for command in ("delete test", "ingest edges edges.csv")]
    assert all("pooler in transaction mode" in result.complaint for result in refusals)
    assert len(web.log) == asked
    assert product.query("select name from store.crawls") == [("test",)]
    assert "complete" in product.run("status", "test").out
    assert site.url("/a") in product.run("export", "test", "pages").out


def test_in_session_mode_a_crawl_runs_only_once_and_outlasts_a_lost_session(product, web, pooler, database):
    truth = RandomWeb(web, 10, size=200)
    product.environment["CRAWLPROJ_DATABASE_URL"] = pooler(pool_mode="session")
    crawl = product.start(truth.seed, domains="uni.test", DOWNLOAD_DELAY=0.15)
    wait_until(lambda: web.urls)
    assert "already running" in product.crawl(truth.seed, domains="uni.test", code=1).complaint
    database.run(
        """select pg_terminate_backend(pid) from pg_stat_activity
        where datname = current_database() and pid <> pg_backend_pid()"""
    )
    assert "The database is back" in crawl.finish().err
    truth.check(product)
