"""The speed and memory of `ingest`, beside plain warcio and lxml scripts. FOLDER holds folders of real HTML.

python -m benchmarks.archives speed FOLDER | memory FOLDER
"""

import os
import sys
from collections import defaultdict
from io import BytesIO
from pathlib import Path
from statistics import median
from urllib.parse import quote

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from benchmarks.bench import BIN, bench

PEER = Path(__file__).with_name("peers") / "warcio_links.py"


def write_archive(path, folder, copies=1):
    """Write each HTML file as warcio does, under a host for each manual and copy. Return the pages and their bytes."""
    files = [file for file in sorted(Path(folder).rglob("*.html")) if file.is_file()]
    with path.open("wb") as output:
        writer = WARCWriter(output, gzip=path.suffix == ".gz")
        for copy in range(copies):
            for file in files:
                manual, *rest = file.relative_to(folder).parts
                url = f"https://{manual}.copy{copy}.example/{quote('/'.join(rest))}"
                headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], "HTTP/1.1")
                body = BytesIO(file.read_bytes())
                writer.write_record(writer.create_warc_record(url, "response", body, http_headers=headers))
    return len(files) * copies, sum(file.stat().st_size for file in files) * copies


def speed(place, folder, runs=3):
    pages, size = write_archive(archive := place.folder / "manuals.warc.gz", folder)
    print(f"{pages:,} pages, {size / 1e6:.0f} MB")
    times = defaultdict(list)
    for run in range(int(runs)):
        commands = {"ingest": [BIN / "crawlproj", "ingest", f"run{run}", archive]}
        commands |= {way: [sys.executable, PEER, archive, "links.tsv", way] for way in ("anchors", "iterlinks")}
        for name, command in commands.items():
            before = sum(os.times()[2:4])
            times[name].append((place.run(*command).seconds, sum(os.times()[2:4]) - before))
    medians = {name: [median(column) for column in zip(*runs, strict=True)] for name, runs in times.items()}
    for name, (seconds, cpu) in medians.items():
        print(f"{name}: {seconds:.1f} s, {cpu:.1f} s of CPU; {seconds / medians['ingest'][0]:.1f} times as long")


def memory(place, folder, copies=4):
    for number in (1, int(copies)):
        pages, size = write_archive(archive := place.folder / f"{number}.warc", folder, number)
        timed = place.crawlproj("ingest", f"copies{number}", archive)
        print(f"{pages:,} pages, {size / 1e6:.0f} MB: {timed.seconds:.1f} s, {timed.megabytes:.0f} MB at the peak")


if __name__ == "__main__":
    with bench() as place:
        {"speed": speed, "memory": memory}[sys.argv[1]](place, *sys.argv[2:])
