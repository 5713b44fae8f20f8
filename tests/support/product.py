"""Run the `crawlproj` command as a user would."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass

from crawlproj.store.database import Database

NO_DELAY = {"DOWNLOAD_DELAY": 0, "DELAY_FACTOR": 0}
WRONG_TALLIES = """
    select * from (
        select crawl_id, 'urls', outcome, count(*) from store.urls group by 1, 3
        union all
        select crawl_id, 'pages', case when error is not null or status >= 400 then 'error' else 'sound' end, count(*)
        from store.pages group by 1, 3
        union all
        select crawl_id, 'links', 'all', count(*) from store.links, unnest(targets) group by 1
    ) plain (crawl_id, subject, kind, counted) full join (
        select crawl_id, subject, kind, sum(count) as count from store.tallies group by 1, 2, 3
    ) tallies using (crawl_id, subject, kind)
    where coalesce(counted, 0) <> coalesce(count, 0)"""


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came"
        time.sleep(0.02)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def complaint(self):
        """The one sentence of a command that failed."""
        assert self.code != 0
        assert "Traceback" not in self.err
        return self.err.strip().splitlines()[-1]


class Running:
    def __init__(self, command, folder, environment):
        self._out, self._err = (folder / f"{time.monotonic_ns()}.{stream}" for stream in ("out", "err"))
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )

    def kill(self):
        self.process.kill()
        self.process.wait()

    def finish(self, code=0, seconds=120):
        """Wait for the end. The exit status must be `code`, unless that is None."""
        result = Result(self.process.wait(seconds), self._out.read_text(), self._err.read_text())
        assert code is None or result.code == code, result.err
        assert code != 0 or "Traceback" not in result.err, result.err
        return result


class Product:
    def __init__(self, folder, web, **environment):
        self.folder, self.web, self._started = folder, web, []
        self.prefix = []  # what each command is run through
        inherited = {k: v for k, v in os.environ.items() if "proxy" not in k.lower() and "CRAWLPROJ" not in k}
        environment.setdefault("CRAWLPROJ_HOME", folder / "home")
        self.environment = inherited | {name: str(value) for name, value in environment.items()}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for running in self._started:
            running.kill()

    def spawn(self, *arguments):
        command = [*self.prefix, sys.executable, "-m", "crawlproj", *map(str, arguments)]
        self._started.append(Running(command, self.folder, self.environment))
        return self._started[-1]

    def run(self, *arguments, code=0):
        return self.spawn(*arguments).finish(code)

    def start(self, seeds, spider="domain", command="crawl", **options):
        """Start a crawl named `test`. Options in capitals are settings, and the others spider arguments."""
        seeds = ",".join(seeds) if isinstance(seeds, list) else seeds
        # No name but the test web's resolves, so nothing leaves this machine.
        names = json.dumps({"*": [], **self.web.addresses})
        options = {"crawl": "test", "seeds": seeds, "DNS_OVERRIDES": names, **NO_DELAY, **options}
        flags = [("-s" if k.isupper() else "-a", f"{k}={v}") for k, v in options.items() if v is not None]
        return self.spawn(command, spider, *(word for flag in flags for word in flag))

    def crawl(self, seeds, spider="domain", code=0, **options):
        return self.start(seeds, spider, **options).finish(code)

    def query(self, sql, *parameters):
        with Database(self.environment["CRAWLPROJ_DATABASE_URL"]) as database:
            return database.rows(sql, parameters or None)

    def pages(self, crawl="test"):
        return {row.url: row for row in self.query("select * from pages where crawl = %s", crawl)}

    def links(self, crawl="test"):
        return {(row.source, row.target): row for row in self.query("select * from links where crawl = %s", crawl)}

    def outcomes(self, crawl="test"):
        """Each URL's outcome or, if it was skipped, the reason."""
        return {row.url: row.reason or row.outcome for row in self.query("select * from urls where crawl = %s", crawl)}


def whole_database(product):
    """Every row of every table as text, with bytes legible."""
    with Database(product.environment["CRAWLPROJ_DATABASE_URL"]) as database:
        database.run("set bytea_output = 'escape'")
        tables = database.column(
            "select format('%I.%I', schemaname, tablename) from pg_tables where schemaname in ('store', 'search')"
        )
        return "\n".join(f"{name} {row}" for name in tables for row in database.column(f"select t::text from {name} t"))
