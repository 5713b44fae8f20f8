"""An analysis's summary, for reading in a terminal."""

import shlex
import textwrap
from dataclasses import asdict
from datetime import datetime
from typing import Any

from crawlproj.analysis.methods import describe_cut, describe_fit, describe_missing, node_noun
from crawlproj.analysis.options import Options, flag
from crawlproj.runtime.terminal import count, moment, printable, table
from crawlproj.store.analysis.names import StoredAnalysis

SHOWN = 5
WIDEST = 100
RANKS = {
    "pagerank": "PageRank",
    "authority": "Authorities",
    "hub": "Hubs",
    "betweenness": "Betweenness",
    "focused_pagerank": "Focused PageRank",
    "double_focused_pagerank": "Double Focused PageRank",
    "centrality": "Landmarks of the co-citation map",
}
RANKS_WITH_MENUS = {
    "content_pagerank": "PageRank by links in the main text",
    "content_authority": "Authorities by links in the main text",
    "content_hub": "Hubs by links in the main text",
    "pagerank": "PageRank by all links, menus and footers included",
} | {rank: title for rank, title in RANKS.items() if rank not in ("pagerank", "authority", "hub")}
CHANGES = {
    "gained": "Gained",
    "lost": "Lost",
    "communities_gained": "Communities that gained",
    "communities_lost": "Communities that lost",
}

Summary = dict[str, Any]


def describe(summary: Summary) -> str:
    options, top = summary["options"], summary["top"]
    noun = node_noun(summary)
    when = f" as of {_date(options['as_of'])}" if options["as_of"] else " so far" if summary["running"] else ""
    name = summary["crawl"] + f" ({summary['analysis']})" * bool(summary["analysis"])
    opening = printable(f"{name}{when}: {count(summary['nodes'], noun)}, {count(summary['edges'], 'link')}")
    sentences = filter(None, [*describe_cut(summary), describe_missing(summary)])
    cut = [(line,) for sentence in sentences for line in textwrap.wrap(sentence, WIDEST, subsequent_indent="  ")]
    if not summary["nodes"] and not any(summary["cut"].values()):
        return (
            f"{opening}. No page was fetched{' by then' if options['as_of'] else ''}, so there is nothing to measure."
        )
    sections: dict[str, Any] = {"The graph": cut, "Distributions": summary["nodes"] and _distributions(summary)}
    if summary["edges"]:
        sections |= {"Shape": _shape(summary), "Distances": _distances(summary)}
        sections["Co-citation"] = _cocitation(summary["cocitation"], options)
        titles = RANKS_WITH_MENUS if summary["cut"]["menu_links"] else RANKS
        titles = titles | ({} if summary["betweenness_exact"] else {"betweenness": "Betweenness (estimated)"})
        for rank in (rank for rank in titles if rank in top):
            sections[titles[rank]] = [(f"{row[rank]:.4g}", row["url"]) for row in top[rank][:SHOWN]]
    sections["Most cited outside"] = [(row["links_in"], row["url"]) for row in top["outside"]]
    sections["Largest communities"] = [
        (row["nodes"], row["label"], row["landmark"] if row["keywords"] else "") for row in top["communities"]
    ]
    sections[f"By year of publication: {count(summary['dated_pages'], 'dated page')}"] = [
        (str(row["year"]), row["pages"], row["keywords"] or "") for row in top["years"]
    ]
    sections["Hosts"] = [(row["pages"], row["host"], row["keywords"] or "") for row in top["hosts"][:SHOWN]]
    sections[f"Broken links: {summary['broken_links']:,}"] = [
        (row["error"] or str(row["status"]), row["target"], f"on {row['source']}")
        for row in top["broken_links"][:SHOWN]
    ]
    for key in (key for key in CHANGES if key in top):
        rows = [(f"{row['change']:+.3g}", row.get("url") or row["label"]) for row in top[key][:SHOWN]]
        sections[f"{CHANGES[key]} PageRank since {_date(options['since'])}"] = rows
    parts = (
        f"{title}\n{table((list(map(_cut, row)) for row in rows), '  ')}" for title, rows in sections.items() if rows
    )
    return "\n\n".join([opening, *parts])


def list_analyses(analyses: list[StoredAnalysis]) -> str:
    rows = [
        (name or "(unnamed)", moment(at), summary["nodes"], summary["edges"], _flags(summary["options"]))
        for name, at, summary in analyses
    ]
    return table([("Analysis", "Made", "Nodes", "Links", "Options"), *rows]) if rows else "No analysis is kept."


def _flags(options: Summary) -> str:
    defaults, words = asdict(Options()), []
    for name, value in options.items():
        for item in (value if isinstance(value, list) else [value]) if value != defaults[name] else ():
            words += [flag(name)] if item is True else [flag(name), str(item)]
    return shlex.join(words)


def _date(text: str) -> str:
    return moment(datetime.fromisoformat(text))


def _cut(cell: object) -> object:
    return f"{cell[: WIDEST - 1]}…" if isinstance(cell, str) and len(cell) > WIDEST else cell


def _distributions(summary: Summary) -> list[tuple[str, str]]:
    rows, digest = [], summary["distributions"]
    names = {
        "size": "Bytes",
        "url_length": "URL length",
        "depth": "Depth",
        "in_degree": "In-degree",
        "out_degree": "Out-degree",
    }
    for key in (key for key in names if key in digest):
        rows.append((names[key], "median {median:,.0f}, mean {mean:,.1f}, most {max:,}".format(**digest[key])))
        if fit := summary.get(f"{key}_fit"):
            rows += [("", sentence) for sentence in describe_fit(fit)]
    for key, name in (("status", "Status"), ("mime", "Type")):
        if digest[key]:
            rows.append((name, ", ".join(f"{value} ({n:,})" for value, n in list(digest[key].items())[:4])))
    return rows


def _shape(summary: Summary) -> list[tuple[str, str]]:
    rows = [
        ("Components", "{strong_components:,} strong, {weak_components:,} weak"),
        (
            "Bow-tie",
            "core {core:,}, in {in:,}, out {out:,}, tubes {tubes:,}, tendrils {tendrils:,}, "
            "disconnected {disconnected:,}",
        ),
        ("Reciprocity", "{reciprocity:.1%} of links are answered"),
        ("Triangles", "{triangles:,} undirected, {directed_triangles:,} directed"),
        ("Clustering", "{transitivity:.4f} global, {mean_clustering:.4f} mean local"),
        ("On a cycle", "{nodes_on_cycles:,}"),
    ]
    rows = [(name, template.format(**summary)) for name, template in rows]
    for cycle in summary["shortest_cycles"][:1]:
        rows += _path(
            "Shortest cycle" if summary["shortest_cycles_exact"] else "Shortest cycle found", [*cycle, cycle[0]]
        )
    return rows


def _path(name: str, nodes: list[str]) -> list[tuple[str, str]]:
    steps = [f"→ {node}" for node in nodes[1:]]
    if len(steps) > 12:
        steps[5:-5] = [f"… {len(steps) - 10:,} more"]
    return [(name, nodes[0]), *(("", step) for step in steps)]


def _distances(summary: Summary) -> list[tuple[str, str]]:
    rows = []
    for key, name, form in (
        ("reachable_share", "Reachable pairs", ".1%"),
        ("mean_distance", "Mean distance", ".2f"),
        ("effective_diameter", "Effective diameter", ".2f"),
    ):
        text = format(summary[key], form)
        if interval := summary["intervals"].get(key):
            text = f"about {text} (estimate; 95% interval {interval[0]:{form}} to {interval[1]:{form}})"
        rows.append((name, text))
    bounds = "" if summary["diameter_exact"] else f" to {summary['diameter_at_most']:,} (bounds; --exact settles it)"
    return [*rows, ("Diameter", f"{summary['diameter']:,}{bounds}"), *_path("Its path", summary["diameter_path"])]


def _cocitation(facts: Summary, options: Summary) -> list[tuple[str, str]]:
    links = {
        "between hosts": "those between hosts",
        "all": "all",
        "all: none crosses hosts": "no link crosses hosts, so the table and the map are drawn from all links",
        "all: no pair between hosts": "those between hosts give no pair, so the map is drawn from all links",
    }
    rows = [("Links", links[facts["map_links"]]), ("Pairs", f"{facts['pairs']:,}")]
    if not facts["complete"]:
        kept = f"the strongest {facts['strongest_per_node']} of each node"
        rows.append(("Stored", f"only {facts['stored']:,}, {kept}; --all-pairs stores them all"))
    if facts["long_urls"]:
        rows.append(("Left out", f"{count(facts['long_urls'], 'URL')} over {options['max_url_length']:,} characters"))
    if facts["crowded"]:
        rows.append(
            (
                "Left out",
                f"links from {count(facts['crowded'], 'node')} with over {options['max_links']:,} (--max-links)",
            )
        )
    return [
        *rows,
        ("Communities", "{communities:,} among {mapped:,} nodes, modularity {modularity:.2f}".format(**facts)),
    ]
