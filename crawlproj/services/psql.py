"""Hand the database to psql or another program, without showing its password."""

import os
import shutil
import signal
import subprocess
from urllib.parse import quote, urlencode

from psycopg2.extensions import parse_dsn

from crawlproj.errors import UserError
from crawlproj.services.postgres import Cluster


def shown_url(url: str) -> str:
    """Return the URL without any password."""
    options = parse_dsn(url)
    if not options.keys() & {"password", "sslpassword"}:
        return url
    public = {name: value for name, value in options.items() if "password" not in name}
    return f"postgresql://?{urlencode(public, quote_via=quote)}"


def run_psql(url: str, cluster: Cluster | None, sql: str | None) -> int:
    """Run psql, and return its exit status. A private server's own psql is preferred, since it has its version."""
    psql = shutil.which("psql", path=cluster.binaries() if cluster else None) or shutil.which("psql")
    if not psql:
        raise UserError("psql is not installed: install PostgreSQL's client, or use `crawlproj db --url`.")
    password = parse_dsn(url).get("password")
    environment = {**os.environ, **({"PGPASSWORD": password} if password else {})}
    command = [psql, f"--dbname={shown_url(url)}", "--set=ON_ERROR_STOP=1", *([f"--command={sql}"] if sql else [])]
    with subprocess.Popen(command, env=environment) as child:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is psql's, to cancel a query
        return child.wait()
