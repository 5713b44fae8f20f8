"""A disk that fills stops the crawl with a sentence, and once there is room the crawl carries on whole."""

import os
import subprocess

import pytest

from crawlproj.services.postgres import Cluster
from tests.conftest import open_folder, stop_and_remove
from tests.support.product import Product, wait_until
from tests.support.random_web import RandomWeb
from tests.support.web import Answer, html


@pytest.fixture
def disk():
    folder = open_folder()
    mount = ["mount", "-t", "tmpfs", "-o", "size=120m,mode=755", "tmpfs", folder]
    if os.geteuid() or subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a small disk")
    (folder / "home").mkdir(0o755)
    yield folder
    stop_and_remove(folder / "home")
    subprocess.run(["umount", "--lazy", folder], check=True)
    folder.rmdir()


def fill(disk):
    with pytest.raises(OSError, match="No space"), (disk / "ballast").open("wb", 0) as ballast:
        while ballast.write(bytes(2**16)):
            pass


def test_under_the_database(disk, web, tmp_path):
    truth = RandomWeb(web, 13, size=400)
    with Product(tmp_path, web, CRAWLPROJ_HOME=disk / "home") as product:
        crawl = product.start(truth.seed, domains="uni.test", DOWNLOAD_DELAY=0.02, DATABASE_PATIENCE=3)
        wait_until(lambda: len(web.urls) > 20)
        fill(disk)
        assert "database" in crawl.finish(code=1).complaint
        (disk / "ballast").unlink()
        product.crawl(truth.seed, domains="uni.test")
        product.run("db", "--url")
        product.environment["CRAWLPROJ_DATABASE_URL"] = Cluster(disk / "home").url
        truth.check(product)


def test_under_the_media_store(disk, web, product):
    site = web.site(routes={"/": html("/a.png"), "/a.png": Answer(b"x" * 1_000_000, mime="image/png")})
    (disk / "files" / ".drafts").mkdir(parents=True)
    fill(disk)
    assert "No space left" in product.crawl(site.url(), "media", FILES_STORE=disk / "files", code=1).complaint
    (disk / "ballast").unlink()
    product.crawl(site.url(), "media", FILES_STORE=disk / "files")
    assert [path.stat().st_size for path in (disk / "files").rglob("*") if path.is_file()] == [1_000_000]
