"""The private PostgreSQL and the migrations."""

import os
import pwd
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest

import crawlproj
from crawlproj.errors import UserError
from crawlproj.items import ORPHAN_DEPTH
from crawlproj.services import binaries
from crawlproj.services.postgres import Cluster
from crawlproj.store.crawls import ensure_crawl
from crawlproj.store.database import Database, migrations
from crawlproj.store.encoding import TAGS
from crawlproj.store.queries.lookups import add_lookup_indexes
from crawlproj.store.queries.status import Counts, counts
from tests.support.product import Product, wait_until

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="changes user")


def server_pid(home):
    pid_file = Cluster(home).data / "postmaster.pid"
    return int(pid_file.read_text().split()[0]) if pid_file.exists() else None


def test_commands_that_start_together_share_one_server_which_then_stops(home, tmp_path):
    with Product(tmp_path, None, CRAWLPROJ_HOME=home) as product:
        commands = [product.spawn("db", "-c", "select pg_postmaster_start_time(), pg_sleep(1)") for _ in range(3)]
        assert len({command.finish().out for command in commands}) == 1
        assert Cluster(home).folder.stat().st_mode & 0o777 == 0o700
        wait_until(lambda: server_pid(home) is None)
        assert "no crawls yet" in product.run("status").out
        assert "Unix socket" in Cluster(home).supervisor.log.read_text()
        assert "listening on IPv" not in Cluster(home).supervisor.log.read_text()


def test_a_server_that_outlives_its_daemon_is_taken_over_and_stopped(home, tmp_path):
    with Product(tmp_path, None, CRAWLPROJ_HOME=home) as product:
        product.run("db", "--url")
        pid = server_pid(home)
        daemon = subprocess.run(["ps", "-o", "ppid=", "-p", str(pid)], capture_output=True, check=True).stdout
        os.kill(int(daemon), signal.SIGKILL)
        (home / "keep-until").unlink()
        product.run("status")
        assert server_pid(home) == pid
        wait_until(lambda: server_pid(home) is None)


def test_the_printed_url_works_after_the_command_has_ended_even_from_an_awkward_home(home, tmp_path):
    deep = home / ("a long, odd name " * 7)
    with Product(tmp_path, None, CRAWLPROJ_HOME=deep) as product:
        url = product.run("db").out.strip()
    time.sleep(3)
    with Database(url) as database:
        assert database.value("select count(*) from pages") == 0
    (deep / "keep-until").unlink()
    wait_until(lambda: server_pid(deep) is None)


@as_root
def test_an_ordinary_user_gets_a_private_server(home):
    nobody = pwd.getpwnam("nobody")
    os.chown(home, nobody.pw_uid, nobody.pw_gid)
    # The environment's Python may be reached through a link in root's home, so run the real one with its packages.
    python = Path(sys.executable).resolve()
    packages = [str(Path(crawlproj.__file__).parents[1]), sysconfig.get_path("purelib")]
    for path in (python, *packages):
        if subprocess.run(["test", "-x", path], user=nobody.pw_uid, check=False).returncode:
            pytest.skip(f"only root can reach {path}")
    command = [python, "-m", "crawlproj", "status"]
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": os.pathsep.join(packages)}
    environment |= {"HOME": str(home), "CRAWLPROJ_HOME": str(home)}
    result = subprocess.run(command, user=nobody.pw_uid, env=environment, cwd=home, capture_output=True, check=False)
    assert b"no crawls yet" in result.stdout, result.stderr


@as_root
def test_root_is_told_when_postgresql_cannot_reach_the_home(home, tmp_path):
    home.chmod(0o700)
    with Product(tmp_path, None, CRAWLPROJ_HOME=home) as product:
        assert "no other user may enter" in product.run("status", code=1).complaint


def test_the_programs_must_match_the_data_and_are_fetched_otherwise(tmp_path, monkeypatch):
    folder = tmp_path / "postgresql-99" / "bin"
    folder.mkdir(parents=True)
    (folder.parent / "complete").touch()
    for program in ("postgres", "initdb"):
        (folder / program).write_text("#!/bin/sh\necho 'postgres (PostgreSQL) 99.1'")
        (folder / program).chmod(0o755)
    assert binaries.find_binaries(tmp_path, 99) == folder
    monkeypatch.setattr(binaries, "python_module", lambda *_: ["sh", "-c", "echo no network >&2"])
    with pytest.raises(UserError, match=r"PostgreSQL 98 is not on this machine and could not be fetched \(no network"):
        binaries.find_binaries(tmp_path, 98)


def test_a_password_is_left_out_of_the_printed_url(product):
    product.environment["CRAWLPROJ_DATABASE_URL"] += "&password=hunter2"
    url = product.run("db", "--url").out.strip()
    assert "hunter2" not in url
    Database(url).close()


def test_every_migration_is_applied_and_a_newer_database_is_refused(database):
    assert [row.number for row in database.rows("select number from store.migrations order by 1")] == list(migrations())
    database.run("insert into store.migrations values (9999)")
    with pytest.raises(UserError, match="newer crawlproj"):
        Database(database.url)


def test_a_database_from_before_the_tallies_gains_them(database_url, monkeypatch):
    with Database(database_url) as empty:
        empty.run("drop schema store, search, public cascade; create schema public")
    with monkeypatch.context() as patch:
        earlier = {number: sql for number, sql in migrations().items() if number < 8}
        patch.setattr("crawlproj.store.database.migrations", lambda: earlier)
        with Database(database_url) as old:
            old.run("""
                insert into store.urls (id, site_id, crawl_id, outcome, url)
                values (1, 0, 1, 'fetched', 'a'), (2, 0, 1, 'fetched', 'b'),
                    (3, 0, 1, 'pending', 'c'), (4, 0, 1, 'scope', 'd');
                insert into store.pages (id, crawl_id, first_fetched_at, fetched_at, status)
                values (1, 1, now(), now(), 200), (2, 1, now(), now(), 404);
                insert into store.links values (1, 1, '{2, 3, 4}', '{0, 0, 0}', '')""")
    with Database(database_url) as new:
        assert counts(new, 1) == Counts(pages=2, errors=1, links=3, pending=1, skipped={"scope": 1}, rate=0)


def test_the_rate_is_that_of_the_last_minute_or_so(database):
    crawl = ensure_crawl(database, "test", "domain", {})
    database.run("update store.crawls set started_at = now() - interval '1 hour'")
    database.run("insert into store.paces values (%s, now(), 600)", [crawl.id])
    assert counts(database, crawl.id).rate == pytest.approx(10, rel=0.1)
    database.run("update store.paces set counted_at = now() - interval '30 days'")
    assert counts(database, crawl.id).rate == pytest.approx(0)


def test_the_schema_and_the_code_agree_on_their_numbers(database):
    assert tuple(row.tag for row in database.rows("select tag from store.tags order by number")) == TAGS
    assert f"depth < {ORPHAN_DEPTH})" in database.value("select pg_get_viewdef('pages')")


def test_with_the_lookup_indexes_who_links_here_scans_no_table(database):
    database.run("""
        insert into store.crawls (name, spider, version) values ('c', 'domain', '0');
        insert into store.urls (id, site_id, crawl_id, outcome, url)
        select n, 0, 1, 'fetched', 'http://a.test/' || n from generate_series(1, 20000) n;
        insert into store.links select n, 1, array[n % 20000 + 1], '{0}', '' from generate_series(1, 20000) n""")
    for _ in range(2):
        add_lookup_indexes(database)
    question = "select source from links where crawl = 'c' and target = 'http://a.test/7'"
    assert database.value(question) == "http://a.test/6"
    plan = "\n".join(row[0] for row in database.rows(f"explain {question}"))
    assert "links_by_target" in plan
    assert "urls_by_url" in plan
