import os
import shutil
import signal
import tempfile
import uuid
from contextlib import closing
from pathlib import Path

import psycopg2
import pytest
from hypothesis import settings

from crawlproj.services.postgres import Cluster
from crawlproj.store.database import Database
from tests.support.browsing import PROGRAMS, launched
from tests.support.product import WRONG_TALLIES, Product, wait_until
from tests.support.web import Web

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SLOW_FIXTURES = {"cluster", "home", "web", "browser"}  # each runs a server or a browser; most others build on them


def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def open_folder():
    """A scratch folder that PostgreSQL's user can enter when the tests run as root, which pytest's is not."""
    folder = Path(tempfile.mkdtemp(prefix="crawlproj-"))
    folder.chmod(0o755)
    return folder


def stop_and_remove(home):
    (home / "keep-until").unlink(missing_ok=True)
    pid_file = Cluster(home).data / "postmaster.pid"
    if pid_file.exists():
        os.kill(int(pid_file.read_text().split()[0]), signal.SIGQUIT)
        wait_until(lambda: not pid_file.exists())
    shutil.rmtree(home)


@pytest.fixture(scope="session")
def cluster():
    """A real PostgreSQL, whose template database has the schema."""
    cluster = Cluster(open_folder())
    cluster.connect().close()
    Database(cluster.url.replace("/postgres?", "/template1?")).close()
    yield cluster
    stop_and_remove(cluster.home)


@pytest.fixture
def database_url(cluster):
    name = f"test_{uuid.uuid4().hex}"
    with closing(cluster.connect()) as connection:
        connection.autocommit = True
        connection.cursor().execute(f"create database {name}")
        yield cluster.url.replace("/postgres?", f"/{name}?")
        connection.cursor().execute(f"drop database {name} with (force)")


@pytest.fixture
def database(database_url):
    with Database(database_url) as database:
        yield database


@pytest.fixture
def web():
    with Web() as web:
        yield web


@pytest.fixture
def product(database_url, web, tmp_path):
    """The `crawlproj` command, with an empty database."""
    with Product(tmp_path, web, CRAWLPROJ_DATABASE_URL=database_url) as product:
        yield product
    with closing(psycopg2.connect(database_url)) as connection, connection.cursor() as cursor:
        cursor.execute(WRONG_TALLIES)  # whatever the test did
        assert cursor.fetchall() == []


@pytest.fixture
def home():
    """An empty CRAWLPROJ_HOME."""
    home = open_folder()
    yield home
    stop_and_remove(home)


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request):
    with launched(request.param) as browser:
        yield browser
