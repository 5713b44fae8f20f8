"""What the benchmarks share: a sealed network, a private database, and timed commands."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from crawlproj.services.binaries import find_redis
from crawlproj.services.postgres import Cluster

BIN = Path(sys.executable).parent
NO_DELAY = {"DOWNLOAD_DELAY": 0, "DELAY_FACTOR": 0}


def seal():
    """Start this program again in a network namespace with loopback alone, since real pages link to real hosts."""
    if not os.environ.get("BENCHMARK_SEALED"):
        own_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
        command = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", *sys.orig_argv]
        os.execvpe("unshare", ["unshare", "--net", *own_user, *command], os.environ | {"BENCHMARK_SEALED": "1"})


def cpu_seconds(*roots):
    """Return the CPU time of these processes and their children, living or dead."""
    ticks = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = stat.read_text().rpartition(")")[2].split()
            if {int(stat.parent.name), int(fields[1])}.intersection(roots):
                ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def kill(processes):
    for process in processes:
        process.kill()
        process.wait()


@dataclass
class Timed:
    seconds: float
    megabytes: float  # the peak of the command's own process
    out: str


class Bench:
    def __init__(self, folder):
        self.folder, self.cluster = folder, Cluster(folder / "home")
        self.prefix = []  # what each command is run through
        inherited = {k: v for k, v in os.environ.items() if "proxy" not in k.lower() and "CRAWLPROJ" not in k}
        self.environment = inherited | {"CRAWLPROJ_HOME": str(folder / "home")}

    def start(self, *command):
        output = tempfile.TemporaryFile("w+")  # noqa: SIM115
        command = [str(word) for word in (*self.prefix, *command)]
        process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=output, stderr=output)
        process.output, process.began = output, time.monotonic()
        return process

    def finish(self, process, codes=(0,)):
        peak = 0
        while process.poll() is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))])
            time.sleep(0.01)
        seconds = time.monotonic() - process.began
        with process.output as output:
            output.seek(0)
            text = output.read()
        if process.returncode not in codes:
            sys.exit(f"{' '.join(process.args[:3])} failed:\n{text[-2000:]}")
        return Timed(seconds, peak / 1024, text)

    def run(self, *command, codes=(0,)):
        return self.finish(self.start(*command), codes)

    def crawlproj(self, *arguments):
        return self.run(BIN / "crawlproj", *arguments)

    def start_crawl(self, name, seeds, spider="domain", **options):
        listing = self.folder / f"{name}-{time.monotonic_ns()}.txt"
        listing.write_text("\n".join(seeds))
        options = {"crawl": name, "seeds": listing, **options}
        flags = [word for k, v in options.items() for word in ("-s" if k.isupper() else "-a", f"{k}={v}")]
        return self.start(BIN / "crawlproj", "crawl", spider, *flags)

    def crawl(self, *arguments, **options):
        return self.finish(self.start_crawl(*arguments, **options))

    @property
    def postmaster(self):
        return int((self.cluster.data / "postmaster.pid").read_text().split()[0])

    def postgres_seconds(self):
        return cpu_seconds(self.postmaster)

    def start_redis(self):
        """Start a Redis at redis://127.0.0.1, and at the socket `redis` in the folder."""
        listening = "--bind", "127.0.0.1", "--unixsocket", self.folder / "redis"
        return self.start(find_redis(self.folder / "home"), *listening, "--save", "")

    def value(self, sql):
        text = self.crawlproj("db", "-c", f"copy (select coalesce(to_json(({sql})), 'null')) to stdout").out
        return json.loads(text)


@contextmanager
def bench():
    folder = Path(tempfile.mkdtemp(prefix="crawlproj-benchmark-"))
    folder.chmod(0o755)
    try:
        made = Bench(folder)
        made.crawlproj("db", "--url")  # makes the database, and keeps it up
        yield made
    finally:
        pid_file = folder / "home/database/data/postmaster.pid"
        if pid_file.exists():
            os.kill(int(pid_file.read_text().split()[0]), signal.SIGQUIT)
        while pid_file.exists():
            time.sleep(0.05)
        shutil.rmtree(folder)
