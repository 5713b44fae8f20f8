"""Time every feature through its command, on a small input and on one ten times the usual size, beside its peers.

    python -m benchmarks [--scale SHARE]

The other modules of this package each look closer at one thing, and say at their top how to run them.
"""

import argparse
import subprocess
import sys

from benchmarks.bench import NO_DELAY, bench, seal
from benchmarks.crawl import peer_rates
from benchmarks.webs import Trees, served

SIZES = {"small": 200, "large": 20_000}  # pages; a site usually has a few thousand
PEER_PAGES = 2_000  # the peers are slow, and no faster on more
TOPIC = {"topic": "teas and nuts"}


def crawl_rate(place, web, name, *arguments, **options):
    seconds = place.crawl(name, web.seeds, *arguments, **NO_DELAY, **options).seconds
    return web.pages_served() / seconds


def time_crawls(place, size, pages):
    with served(Trees(10, pages // 10)) as web:
        yield "crawl domain", crawl_rate(place, web, size)
        yield "crawl domain, a revisit", crawl_rate(place, web, size, REVISIT_DAYS=0)
        yield "crawl domain, 2 workers", crawl_rate(place, web, f"{size}-fleet", WORKERS=2)
        options = {"WARC_STORE": f"{size}-warc", "KEEP_TEXT": True}
        yield "crawl domain, with text and WARC", crawl_rate(place, web, f"{size}-kept", **options)
        for spider, options in (("breadth_first", {}), ("media", {}), ("best_first", TOPIC), ("kids", {})):
            yield f"crawl {spider}", crawl_rate(place, web, f"{size}-{spider}", spider, **options)


def time_commands(place, size):
    url = place.value(f"select max(url) from pages where crawl = '{size}'")
    word = place.value(f"select split_part(max(anchor), ' ', 2) from links where crawl = '{size}'")
    commands = {
        "--help": ["--help"],
        "status": ["status", size],
        "explain": ["explain", size, url],
        "diff": ["diff", size, "--since", "1d"],
        "analyze": ["analyze", size],
        **{f"export {kind}": ["export", size, "links", "-o", f"out.{kind}"] for kind in EXPORTS},
        "report": ["report", size, "-o", "out.html"],
        "search, first": ["search", f"{size}-kept", word],
        "search": ["search", f"{size}-kept", word],
        "ingest WARC": ["ingest", f"{size}-archive", f"{size}-warc"],
        "tofrom": ["tofrom", f"{size}-warc", f"{size}-tofrom", 0, 1],
        "ingest edge list": ["ingest", f"{size}-edges", "out.csv"],
        "delete": ["delete", f"{size}-fleet"],
    }
    for name, arguments in commands.items():
        yield name, place.crawlproj(*arguments).seconds


def time_beside_peers(place, pages):
    webs = {
        "ten hosts": (Trees(10, pages // 10), None),
        "many small hosts": (Trees(pages // 4, 4), None),
        "HTTPS, gzip, 50 ms": (Trees(pages // 20, 20, latency=0.05), place),
    }
    for name, (web, trusting) in webs.items():
        with served(web, trusting) as web:
            ours = crawl_rate(place, web, name)
            ratios = [f"{peer} {rate:.0f} ({ours / rate:.1f}x)" for peer, rate in peer_rates(place, web).items()]
        print(f"{name}: {ours:.0f} pages/s; {', '.join(ratios)}", flush=True)


EXPORTS = ("csv", "tsv", "jsonl", "parquet", "graphml", "gexf")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scale", type=float, default=1, help="of the large inputs")
    scale = parser.parse_args().scale
    seal()
    with bench() as place:
        for size, pages in SIZES.items():
            pages = int(pages * scale) if size == "large" else pages
            print(f"\n{pages:,} pages", flush=True)
            for name, rate in time_crawls(place, size, pages):
                print(f"  {name:34} {rate:7.0f} pages/s", flush=True)
            for name, seconds in time_commands(place, size):
                print(f"  {name:34} {seconds:7.2f} s", flush=True)
        print()
        time_beside_peers(place, int(PEER_PAGES * scale))
    subprocess.run([sys.executable, "-m", "benchmarks.analysis_libraries", "20000"], check=False)
