"""Time every feature through its command, on a small input and on one ten times the usual size, beside its peers.

    python -m benchmarks [PART ...] [--scale SHARE] [--manuals FOLDER]

It takes half an hour to an hour on two cores. The other modules of this package each look closer at one thing, and say
at their top how to run them.
"""

import argparse
import pkgutil
import subprocess
import sys

import crawlproj.commands
from benchmarks import archives, crawl
from benchmarks.bench import NO_DELAY, bench, seal
from benchmarks.webs import Trees, served

SMALL, USUAL, LARGE = 200, 2_000, 20_000  # pages
SPIDERS = {"domain": {}, "breadth_first": {}, "media": {}, "best_first": {"topic": "teas and nuts"}, "kids": {}}
EXPORTS = ("csv", "tsv", "jsonl", "parquet", "graphml", "gexf")


def crawl_rate(place, web, name, *arguments, **options):
    seconds = place.crawl(name, web.seeds, *arguments, **NO_DELAY, **options).seconds
    return web.pages_served() / seconds


def time_crawls(place, pages):
    with served(Trees(10, pages // 10)) as web:
        for spider, options in SPIDERS.items():
            yield spider, crawl_rate(place, web, spider, spider, **options)
            yield f"{spider}, 2 workers", crawl_rate(place, web, f"{spider}-fleet", spider, WORKERS=2, **options)
        yield "domain, a revisit", crawl_rate(place, web, "domain", REVISIT_DAYS=0)
        yield "domain, with text and WARC", crawl_rate(place, web, "kept", WARC_STORE="warcs", KEEP_TEXT=True)


def time_commands(place):
    url = place.value("select max(url) from pages where crawl = 'domain'")
    word = place.value("select split_part(max(anchor), ' ', 2) from links where crawl = 'domain'")
    commands = {
        "status": ["status", "domain"],
        "explain": ["explain", "domain", url],
        "diff": ["diff", "domain", "--since", "1d"],
        "analyze": ["analyze", "domain"],
        **{f"export {kind}": ["export", "domain", "links", "-o", f"out.{kind}"] for kind in EXPORTS},
        "report": ["report", "domain", "-o", "out.html"],
        "search, first": ["search", "kept", word],
        "search": ["search", "kept", word],
        "ingest WARC": ["ingest", "archive", "warcs"],
        "tofrom": ["tofrom", "warcs", "tofrom", 0, 1],
        "ingest edge list": ["ingest", "edges", "out.csv"],
        "delete": ["delete", "domain-fleet"],
    }
    for name, arguments in commands.items():
        yield name, place.crawlproj(*arguments).seconds


def start_up(options):
    with bench() as place:
        for words in ([], *([found.name] for found in pkgutil.iter_modules(crawlproj.commands.__path__))):
            print(f"  {' '.join([*words, '--help']):34} {place.crawlproj(*words, '--help').seconds:7.2f} s", flush=True)


def features(options):
    for pages in (SMALL, int(LARGE * options.scale)):
        print(f"{pages:,} pages", flush=True)
        with bench() as place:
            for name, rate in time_crawls(place, pages):
                print(f"  {name:34} {rate:7.0f} pages/s", flush=True)
            for name, seconds in time_commands(place):
                print(f"  {name:34} {seconds:7.2f} s", flush=True)


def peers(options):
    for pages in (int(size * options.scale) for size in (USUAL, LARGE)):
        webs = {
            "ten hosts": Trees(10, pages // 10),
            "hosts of four pages": Trees(pages // 4, 4),
            "HTTPS, gzip, 50 ms": Trees(100, pages // 100, latency=0.05),
        }
        for name, web in webs.items():
            with bench() as place, served(web, place if "HTTPS" in name else None) as web:
                ours = crawl_rate(place, web, name)
                ratios = [
                    f"{peer} {rate:.0f} ({ours / rate:.1f}x)" for peer, rate in crawl.peer_rates(place, web).items()
                ]
            print(f"{pages:,} pages, {name}: {ours:.0f} pages/s; {', '.join(ratios)}", flush=True)


def real_pages(options):
    if not options.manuals:
        print("Left out: --manuals names no folder.")
    for job in (crawl.manuals, archives.speed) if options.manuals else ():
        with bench() as place:
            job(place, options.manuals)


def analysis(options):
    subprocess.run([sys.executable, "-m", "benchmarks.analysis_libraries", str(int(LARGE * options.scale))], check=True)


def million(options):
    with bench() as place:
        crawl.million(place, 10**6 * options.scale)


PARTS = {part.__name__: part for part in (start_up, features, peers, real_pages, analysis, million)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="of the large inputs")
    parser.add_argument("--manuals", metavar="FOLDER", help="a folder of real HTML for each site")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part named {min(unknown)}")
    seal()
    for name in options.parts or PARTS:
        print(f"\n== {name}", flush=True)
        PARTS[name](options)
