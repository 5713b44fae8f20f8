"""Deploy the checkout to a real scrapyd, and run, cancel and resume a job."""

import json
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.apps import application, paths_linked
from tests.support.product import wait_until
from tests.support.random_web import RandomWeb

ROOT, BIN = Path(__file__).parents[2], Path(sys.executable).parent


@pytest.fixture
def scrapyd(product, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "scrapyd.conf").write_text(f"[scrapyd]\nhttp_port = {port}\npoll_interval = 0.1\n")

    def call(action, *fields, get=False):
        query = urlencode([("project", "crawlproj"), *fields])
        url = f"http://127.0.0.1:{port}/{action}.json"
        with build_opener(ProxyHandler({})).open(*([f"{url}?{query}"] if get else [url, query.encode()])) as answer:
            return json.load(answer)

    def answers():
        with suppress(OSError):
            return call("daemonstatus", get=True)

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([BIN / "scrapyd"], cwd=tmp_path, env=product.environment, **quiet) as process:
        try:
            wait_until(answers)
            call.port = port
            yield call
        finally:
            process.terminate()


def test_a_deployed_job_is_cancelled_and_scheduled_again_with_nothing_lost(product, web, scrapyd, tmp_path):
    checkout = tmp_path / "checkout"
    shutil.copytree(ROOT / "crawlproj", checkout / "crawlproj")
    for name in ("setup.py", "pyproject.toml", "requirements.txt", "README.md"):
        shutil.copy(ROOT / name, checkout)
    (checkout / "scrapy.cfg").write_text(
        (ROOT / "scrapy.cfg").read_text().replace("localhost:6800", f"127.0.0.1:{scrapyd.port}")
    )
    with (checkout / "crawlproj" / "settings.py").open("a") as settings:
        settings.write('CONTACT = "the deployed egg"\n')
    subprocess.run([BIN / "scrapyd-deploy"], cwd=checkout, env=product.environment, check=True, capture_output=True)
    assert scrapyd("listspiders", get=True)["spiders"] == product.run("list").out.split()

    truth = RandomWeb(web, 12, size=400)
    settings = {"DOWNLOAD_DELAY": 0.05, "DELAY_FACTOR": 0, "DNS_OVERRIDES": json.dumps({"*": [], **web.addresses})}
    job = [("spider", "domain"), ("seeds", truth.seed), ("domains", "uni.test"), ("crawl", "test")]
    job += [("setting", f"{name}={value}") for name, value in settings.items()]

    def finished(number):
        return len(scrapyd("listjobs", get=True)["finished"]) == number

    first = scrapyd("schedule", *job)["jobid"]
    wait_until(lambda: len(web.urls) > 20)
    scrapyd("cancel", ("job", first))
    wait_until(lambda: finished(1))
    assert set(product.pages()) == set(web.urls) < set(truth.depths())
    second = scrapyd("schedule", *job)["jobid"]
    wait_until(lambda: finished(2))
    truth.check(product)
    assert len(web.urls) == len(set(web.urls))
    assert "the deployed egg" in web.log[0].headers["User-Agent"]
    assert "is complete" in (tmp_path / "logs" / "crawlproj" / "domain" / f"{second}.log").read_text()

    site = web.site("app.uni.test", application({"/": ["/a"], "/a": []}))
    flags = [("setting", "DOWNLOAD_DELAY=0"), ("setting", f"DNS_OVERRIDES={json.dumps({'*': [], **web.addresses})}")]
    scrapyd("schedule", ("spider", "domain"), ("seeds", site.url()), ("crawl", "scripted"), *flags)
    wait_until(lambda: finished(3))
    assert paths_linked(product, site, crawl="scripted") == {"/a"}
